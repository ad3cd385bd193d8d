"""Pairing tallied crossings with counted ones, and what the pairs say about accuracy."""

import math

import numpy as np

_Z_95 = 1.959964
_TICK_S = 1e-3


def match(tallied_s: np.ndarray, counted_s: np.ndarray, tolerance_s: float) -> np.ndarray:
    """For each tallied time, the index of its counted one, or -1. Both rise.

    As many pairs are made as can be, and among those ways the one with the least squared differences. Such pairs keep
    their order, so this aligns two sequences by dynamic programming, within the band that the tolerance leaves.
    """
    partners, reach_s = np.full(len(tallied_s), -1), tolerance_s + _TICK_S
    firsts, ends = counted_s.searchsorted(tallied_s - reach_s), counted_s.searchsorted(tallied_s + reach_s, "right")
    best, reached, steps = np.zeros(len(counted_s) + 1), 0, []  # The score with the first so many counted ones.
    for row in np.flatnonzero(ends > firsts):
        first, end = firsts[row], ends[row]
        best[reached : end + 1], reached = best[reached], end
        paired = best[first:end] + len(tallied_s) + 1 - ((tallied_s[row] - counted_s[first:end]) / reach_s) ** 2
        without = best[first + 1 : end + 1].copy()
        best[first + 1 : end + 1] = now = np.maximum.accumulate(np.maximum(paired, without))
        steps.append((row, first, now > without, now == paired))
    free = len(counted_s)
    for row, first, gains, pairs in reversed(steps):
        if (count := min(free - first, len(gains))) > 0 and gains[count - 1]:
            partners[row] = free = first + np.flatnonzero(pairs[:count])[-1]
    return partners


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% confidence interval of a share."""
    middle, half = hits + _Z_95**2 / 2, _Z_95 * math.sqrt(hits * (trials - hits) / trials + _Z_95**2 / 4)
    return max((middle - half) / (trials + _Z_95**2), 0), min((middle + half) / (trials + _Z_95**2), 1)
