"""Occupancy over made-up days, at a door that misses some crossings."""

from collections.abc import Iterator

import numpy as np

from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.occupancy import reconciled
from rgbdgpu.analytics.pairing import Doors, paired
from scripts.measure.page import Row

_DAY_S, _CLOSING_S, _DAYS = 10 * 3600, 1200, 20
_HEIGHT_ERROR_M = 0.03


def rows(first_seed: int = 100) -> list[Row]:
    """The rule was chosen on seeds below 100."""
    table: list[Row] = []
    for visitors, visit_s in ((100, 120), (200, 600), (2000, 600)):
        for missed in ((0, 0), (0.005, 0.005), (0, 0.02), (0.02, 0.02)):
            days = [list(_day(seed, visitors, visit_s, missed)) for seed in range(first_seed, first_seed + _DAYS)]
            plain, close, off, visit = np.mean(days, axis=0)
            table.append(
                {
                    "visitors, and their mean visit": f"{visitors:,}, {visit_s // 60} min",
                    "missed: in, out": f"{missed[0]:.1%}, {missed[1]:.1%}",
                }
                | {"minutes within 1 person or 5%": f"{close:.0%}", "without reconciling": f"{plain:.0%}"}
                | {"mean error, people": f"{off:.1f}", "mean error of a visit's length": f"{visit:.1%}"}
            )
    return table


def _day(seed: int, visitors: int, visit_s: float, missed: tuple[float, float]) -> Iterator[float]:
    random = np.random.default_rng(seed)
    came_s = random.beta(2, 1.8, visitors) * (_DAY_S - _CLOSING_S)
    left_s = np.minimum(came_s + random.gamma(2, visit_s / 2, visitors), _DAY_S - 1)
    times_s, changes = np.r_[came_s, left_s], np.repeat([1, -1], visitors)
    kept = np.flatnonzero(random.random(2 * visitors) >= np.repeat(missed, visitors))
    kept = kept[times_s[kept].argsort()]
    heights_m = np.tile(random.normal(1.7, 0.09, visitors), 2) + random.normal(0, _HEIGHT_ERROR_M, 2 * visitors)
    seen = Observed(np.array([(0.0, _DAY_S, 1)]))
    day = reconciled(times_s[kept], changes[kept], 0, _DAY_S, seen)
    assert day
    doors = Doors(times_s[kept], changes[kept], heights_m[kept], np.full(len(kept), np.nan))
    day = paired(day, doors, _DAY_S, seen.holds)
    minutes_s = np.arange(30, _DAY_S, 60)
    true, plain = (changes[own] @ (times_s[own, None] <= minutes_s) for own in (slice(None), kept))
    found = day.inside[day.times_s.searchsorted(minutes_s, "right") - 1]
    yield from (np.mean(np.abs(own - true) <= np.maximum(1, 0.05 * true)) for own in (plain, found))
    yield np.abs(found - true).mean()
    yield abs(day.visit_s / np.mean(left_s - came_s) - 1)
