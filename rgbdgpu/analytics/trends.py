"""Each day against the same weekday of the week before, and each week against the one before."""

import numpy as np
import pandas as pd

from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.periods import Periods

_DAY_S, _WEEK_S = 86_400, 7 * 86_400
COLUMNS = {"span": str, "date": str, "compared_s": float, "count": int, "count_before": int, "change": float}


def trends(times_s: np.ndarray, observed: Observed, periods: Periods) -> pd.DataFrame:
    """Of events, over the local times of day that were observed in both weeks. A week's `date` is its Monday."""
    if periods.zone is None or observed.end_s <= _WEEK_S - _DAY_S:
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    # Between these edges the clocks do not change, and all or none of the time is observed.
    edges_s = np.union1d(periods.edges_s, np.r_[0, observed.breaks().ravel(), observed.end_s])
    from_s, length_s = edges_s[:-1], np.diff(edges_s)
    local_s = periods.times(from_s).tz_localize(None).as_unit("ms").to_numpy().astype(np.int64) / 1000
    repeated = local_s + length_s / 2 < np.r_[-np.inf, np.maximum.accumulate(local_s + length_s)[:-1]]
    kept = observed.holds(from_s + length_s / 2) & ~repeated
    piece = np.searchsorted(edges_s, times_s, "right").clip(1, len(from_s)) - 1
    events_s = np.sort((times_s + (local_s - from_s)[piece])[kept[piece]])

    seen_s = np.c_[local_s, local_s + length_s][kept].round(3).ravel()
    knots_s = np.union1d(seen_s, seen_s + _WEEK_S)
    middles_s = (knots_s[:-1] + knots_s[1:]) / 2
    both = np.all([np.searchsorted(np.sort(seen_s), middles_s - ago_s) % 2 for ago_s in (0, _WEEK_S)], axis=0)
    now, before = (np.diff(np.searchsorted(events_s, knots_s - ago_s)) for ago_s in (0, _WEEK_S))
    rows = pd.DataFrame({"compared_s": np.diff(knots_s), "count": now, "count_before": before})[both]
    day = (middles_s[both] // _DAY_S).astype("datetime64[D]")
    monday = np.busday_offset(day, 0, "backward", weekmask="Mon")
    table = pd.concat(
        rows.groupby(date.astype(str)).sum().rename_axis("date").reset_index().assign(span=span)
        for span, date in (("day", day), ("week", monday))
    )
    table["change"] = table["count"] / table["count_before"].where(table["count_before"] > 0) - 1
    return table[list(COLUMNS)].astype(COLUMNS).reset_index(drop=True)
