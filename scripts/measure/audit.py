"""The table of docs/audit.md: how often the search for a clock offset finds a true one, and how often a false one."""

from pathlib import Path

import numpy as np

from rgbdgpu import load_settings
from rgbdgpu.analytics.audit.offset import Stream, search_offset
from rgbdgpu.analytics.observed import Observed
from scripts.measure.page import ROOT, Row, write_tables

_SEEDS = range(2000, 2100)
_CASES = ((60, 5), (120, 10), (300, 30), (3600, 300), (600, 600))
"""Seconds, and the people who come in them."""
_TIMING_S, _RECALL = 0.4, 0.9
_SETTINGS = load_settings().audit


def traffic(random: np.random.Generator, duration_s: float, people: int) -> list[np.ndarray]:
    """Crossings in and out of a door. People come in groups, and in waves of five minutes."""
    sizes = random.choice([1, 2, 3, 4], people, p=[0.55, 0.3, 0.1, 0.05])
    moments_s = np.arange(0, duration_s, 0.1)
    wave = 1.2 + np.sin(2 * np.pi * moments_s / 300)
    group = np.arange(people).repeat(sizes)[:people]
    times_s = random.choice(moments_s, people, p=wave / wave.sum())[group] + random.normal(0, 0.6, people)
    goes_in = (random.random(people) < 0.5)[group]
    return [np.sort(times_s[goes_in]), np.sort(times_s[~goes_in])]


def found_s(seed: int, duration_s: float, people: int, offset_s: float | None) -> float | None:
    """Without an `offset_s`, the tally is of another day with the same waves."""
    random, settings = np.random.default_rng(seed), _SETTINGS
    observed, passed = Observed(np.array([(0, duration_s, 1.0)])), traffic(random, duration_s, people)
    tallied = traffic(random, duration_s, people) if offset_s is None else [own + offset_s for own in passed]
    streams = [
        Stream(np.sort(random.normal(theirs, _TIMING_S)), ours[random.random(len(ours)) < _RECALL], observed)
        for theirs, ours in zip(tallied, passed, strict=True)
    ]
    search = search_offset(streams, settings.tolerance_s, settings.max_offset_s)
    return search.best_s if search.is_found else None


def offsets(work: Path) -> list[Row]:
    rows: list[Row] = []
    for duration_s, people in _CASES:
        true_s = {seed: np.random.default_rng(seed + 1).choice([-1, 1]) * (5 + seed % 56) for seed in _SEEDS}
        errors_s = [own - true_s[seed] for seed in _SEEDS if (own := found_s(seed, duration_s, people, true_s[seed]))]
        right = sum(abs(error_s) <= 1 for error_s in errors_s)
        rows.append(
            {"tally": f"{people} crossings in {duration_s // 60} min", "true offset found": right}
            | {"wrong offset found": len(errors_s) - right}
            | {"offset found in an unrelated tally": sum(bool(found_s(s, duration_s, people, None)) for s in _SEEDS)}
        )
    return rows


if __name__ == "__main__":
    write_tables(ROOT / "docs" / "audit.md", {"offsets": offsets}, __doc__)
