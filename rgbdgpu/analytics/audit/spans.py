"""When a line was both tallied and observed. Only there can the tracker be right or wrong.

Spans are arrays (n, 2) of from and until, in order and apart.
"""

import numpy as np
import pandas as pd

from rgbdgpu.analytics.observed import Observed

_NEAR_AN_END_S = 60.0
_SHORTEST_BREAK_S, _BREAK_IN_WAITS = 600.0, 10
_SHORTEST_GAP_S = 0.5


def within(spans: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    return spans[:, 0].searchsorted(times_s, "right") > spans[:, 1].searchsorted(times_s)


def tallied_spans(rows: pd.DataFrame, marks: pd.DataFrame, line: str, end_s: float, tolerance_s: float) -> np.ndarray:
    """As the marks say; else from the tally's first crossing to its last, less its breaks.

    They do not depend on what was counted, so a tracker cannot choose the time that it is judged on.
    """
    for name in (line, ""):
        if len(own := marks[marks["line"] == name]):
            return own["time_s"].to_numpy().reshape(-1, 2)
    all_s, own_s = np.sort(rows["time_s"]), np.sort(rows.loc[rows["line"] == line, "time_s"])
    first_s, last_s = all_s[0] - tolerance_s, all_s[-1] + tolerance_s
    if last_s - first_s > end_s / 2:  # Who counts most of a recording does not leave out a few seconds.
        first_s = min(first_s, 0) if first_s <= _NEAR_AN_END_S else first_s
        last_s = max(last_s, end_s) if last_s >= end_s - _NEAR_AN_END_S else last_s
    spans = [(first_s, last_s)]
    for times_s in (all_s, own_s):  # One line may be counted after another.
        waits_s = np.diff(times_s)
        usual_s = np.quantile(waits_s, 0.9, method="lower") if len(waits_s) else np.inf
        edges_s = np.r_[first_s - tolerance_s, times_s, last_s + tolerance_s]
        for at in np.flatnonzero(np.diff(edges_s) > max(_SHORTEST_BREAK_S, _BREAK_IN_WAITS * usual_s)):
            from_s, until_s = edges_s[at] + tolerance_s, edges_s[at + 1] - tolerance_s
            spans = [
                (a, b)
                for start, end in spans
                for a, b in ((start, min(end, from_s)), (max(start, until_s), end))
                if b - a > 1e-6
            ]
    return np.array(spans).reshape(-1, 2)


def unobserved(observed: Observed, times_s: np.ndarray, margin_s: float) -> np.ndarray:
    """Before or after the runs, or in a gap or within `margin_s` of one. A few dropped frames are no excuse."""
    gaps = observed.off()
    gaps = gaps[gaps[:, 1] - gaps[:, 0] >= _SHORTEST_GAP_S] + (-margin_s, margin_s)
    return (times_s < 0) | (times_s > observed.end_s) | within(gaps, times_s)


def unobserved_s(observed: Observed, from_s: np.ndarray, until_s: np.ndarray) -> np.ndarray:
    """How much of each period was before or after the runs, or in a gap."""
    gaps = observed.off()
    lost = [(*gap, -1) for gap in gaps[gaps[:, 1] - gaps[:, 0] >= _SHORTEST_GAP_S]]
    return Observed(np.array([(0, observed.end_s, 1), *lost], float)).lost(from_s, until_s)
