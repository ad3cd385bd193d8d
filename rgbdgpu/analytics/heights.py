"""How tall people are when they stand upright."""

import numpy as np

from rgbdgpu.analytics.tracks import Tracks

_UPRIGHT_SHARE, _HELD_S, _STOOP_M = 0.75, 2.0, 0.2
_TALLEST_M = 4.0


def standing_heights_m(tracks: Tracks, child_m: float) -> np.ndarray:
    """For each track: the upper quartile of its heights while it walks, since nobody walks sitting down.

    A height that is held for 2 s replaces that if it is 20 cm more, as for somebody who walked bent over. Without a
    walk it stands only if it is an adult's, since a lower head may be a child's or a seated adult's.
    """
    usable = tracks.observed & np.isfinite(tracks.height_m)
    heights_m, first, count = _sorted(tracks, usable & ~tracks.standing)
    walks = count * tracks.period_s >= _HELD_S / 2
    walking_m = np.where(walks, heights_m[first + (_UPRIGHT_SHARE * count).astype(int)], np.nan)
    heights_m, first, count = _sorted(tracks, usable)
    below = np.maximum(count - round(_HELD_S / tracks.period_s), count // 2)
    held_m = np.where(count > 0, heights_m[first + below], np.nan)
    return np.where(np.where(walks, held_m > walking_m + _STOOP_M, held_m >= child_m), held_m, walking_m)


def _sorted(tracks: Tracks, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """These rows' heights, rising within each track; where each track's begin; and how many it has."""
    number = tracks.number[rows]
    count = np.bincount(number, minlength=len(tracks.starts))
    heights_m = np.sort(2 * _TALLEST_M * number + tracks.height_m[rows].clip(0, _TALLEST_M)) - 2 * _TALLEST_M * number
    return np.append(heights_m, np.nan), count.cumsum() - count, count
