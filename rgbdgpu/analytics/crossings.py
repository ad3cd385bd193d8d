"""The rule of `lines.py` on whole tracks at once. A test holds the two equal."""

import numpy as np
import pandas as pd

from rgbdgpu.analytics.lines import Line
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.tracks import Tracks


def crossings(tracks: Tracks, line: Line, settings: AnalyticsSettings) -> pd.DataFrame:
    along_m, left_m = line.locate(tracks.x_m, tracks.y_m)
    fresh = tracks.step_s > settings.longest_hole_s
    stay = np.cumsum(fresh)

    steps = np.flatnonzero(((left_m > 0) != np.roll(left_m > 0, 1)) & ~fresh)
    passes = steps[line.passes((along_m[steps - 1], left_m[steps - 1]), (along_m[steps], left_m[steps]))]
    inward, outward = passes[left_m[passes] > 0], passes[left_m[passes] <= 0]

    past_an_end = line.is_past_an_end(along_m, settings.line_margin_m)
    settled = np.flatnonzero(_has_a_side(tracks, np.abs(left_m), past_an_end, fresh, settings))
    before, after = settled[:-1], settled[1:]
    changed = ((left_m[before] > 0) != (left_m[after] > 0)) & (stay[before] == stay[after])
    before, after = before[changed], after[changed]

    ins, outs = (np.searchsorted(rows, [before, after], "right") for rows in (inward, outward))
    balance, going_in = (ins[1] - ins[0]) - (outs[1] - outs[0]), left_m[after] > 0
    rows = np.concatenate(
        [inward[ins[1, going_in & (balance > 0)] - 1], outward[outs[1, ~going_in & (balance < 0)] - 1]]
    )
    direction = np.where(left_m[rows] > 0, "in", "out")
    return pd.DataFrame(
        {"line": line.name, "track_id": tracks.track_id[rows], "time_s": tracks.time_s[rows], "direction": direction}
    )


def _has_a_side(
    tracks: Tracks, off_m: np.ndarray, past_an_end: np.ndarray, fresh: np.ndarray, settings: AnalyticsSettings
) -> np.ndarray:
    """The rows that are clear of the line, and those where somebody appears or vanishes without loitering on it."""
    sided = off_m >= settings.line_margin_m
    clear, beside = np.flatnonzero(sided), off_m >= settings.walker_margin_m
    appearing = np.flatnonzero(fresh & beside)
    vanishing = np.flatnonzero(np.roll(tracks.step_s > settings.stride_s, -1) & beside)
    for rows in (appearing, vanishing):
        sided[rows[past_an_end[rows]]] = True
    if not len(clear):
        return sided
    stay = np.cumsum(fresh)
    next_clear = clear[np.searchsorted(clear, appearing).clip(max=len(clear) - 1)]
    last_clear = clear[(np.searchsorted(clear, vanishing, "right") - 1).clip(0)]
    for rows, earlier, later in ((appearing, appearing, next_clear), (vanishing, last_clear, vanishing)):
        soon = (earlier <= later) & (tracks.time_s[later] - tracks.time_s[earlier] <= settings.stride_s)
        sided[rows[soon & (stay[earlier] == stay[later])]] = True
    return sided
