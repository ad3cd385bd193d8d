"""People who enter and move together."""

import numpy as np

from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.tracks import WALKING_M_S, Tracks

_STEP_S, _STEPS = 0.5, 40
"""People are compared for their first 20 s in view."""
_LEAST_S, _LEAST_SHARE = 1.0, 0.6
_ENTRY_STEPS, _CLOSE_SHARE = 4, 2 / 3
"""Two who are within this share of the distance for their first 2 s need to stay near for only half as long."""


def first_steps_m(tracks: Tracks) -> np.ndarray:
    """(tracks, steps): each one's places, as x + iy, at the whole steps of time from its start. NaN past its end."""
    first_s, last_s = tracks.time_s[tracks.starts], tracks.time_s[tracks.last]
    after_s = _STEP_S * (_first_step(first_s)[:, None] + np.arange(_STEPS)) - first_s[:, None]
    # Laid end to end, all tracks are interpolated at once.
    offsets_s = np.cumsum(last_s - first_s + 1) - (last_s - first_s + 1)
    axis_s, wanted_s = tracks.time_s + (offsets_s - first_s)[tracks.number], offsets_s[:, None] + after_s
    x_m, y_m = (np.interp(wanted_s, axis_s, own) if len(own) else wanted_s for own in (tracks.x_m, tracks.y_m))
    return np.where(after_s <= (last_s - first_s)[:, None], x_m + 1j * y_m, np.nan).astype(np.complex64)


def groups(first_s: np.ndarray, steps_m: np.ndarray, settings: AnalyticsSettings) -> np.ndarray:
    """A number for each person, which is the same for those who are linked by pairs. `first_s` rises."""
    group = np.arange(len(first_s))
    pairs = []
    for apart in range(1, len(first_s)):
        one = np.flatnonzero(first_s[apart:] - first_s[:-apart] <= settings.group_gap_s)
        if not len(one):
            break
        one = one[_are_together(first_s, steps_m, one, one + apart, settings.group_distance_m)]
        pairs.append(np.c_[one, one + apart])
    linked = np.concatenate([np.empty((0, 2), int), *pairs])
    while (group[linked[:, 0]] != group[linked[:, 1]]).any():
        np.minimum.at(group, linked, group[linked].min(axis=1, keepdims=True))
    return np.unique(group, return_inverse=True)[1]


def _first_step(first_s: np.ndarray) -> np.ndarray:
    return np.ceil(first_s / _STEP_S).astype(int)


def _are_together(
    first_s: np.ndarray, steps_m: np.ndarray, earlier: np.ndarray, later: np.ndarray, within_m: float
) -> np.ndarray:
    """Only time in which one of them walks counts, because strangers stand close in a queue."""
    steps = np.arange(_STEPS) + (_first_step(first_s[later]) - _first_step(first_s[earlier]))[:, None]
    one_m = np.where(steps < _STEPS, steps_m[earlier[:, None], steps.clip(max=_STEPS - 1)], np.nan)
    other_m = steps_m[later]
    speeds_m_s = np.abs(np.diff([one_m, other_m])) / _STEP_S
    walking = speeds_m_s.max(axis=0) >= WALKING_M_S
    apart_m = np.abs(one_m - other_m)[:, 1:]
    near_steps = (walking & (apart_m <= within_m)).sum(axis=1)
    came_close = ~(apart_m[:, :_ENTRY_STEPS] > _CLOSE_SHARE * within_m).any(axis=1)
    share = np.where(came_close, _LEAST_SHARE / 2, _LEAST_SHARE)
    return near_steps >= np.maximum(share * walking.sum(axis=1), _LEAST_S / _STEP_S)
