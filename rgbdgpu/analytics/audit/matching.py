"""Pairing tallied crossings with counted ones, and what the pairs say about accuracy."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

_Z_95 = 1.959964
_TICK_S = 1e-3


def match(tallied_s: np.ndarray, counted_s: np.ndarray, tolerance_s: float) -> np.ndarray:
    """For each tallied time, the index of its counted one, or -1. Both rise.

    As many pairs are made as can be, and among those ways the one with the least squared differences.
    """
    partners, reach_s = np.full(len(tallied_s), -1), tolerance_s + _TICK_S
    firsts, ends = counted_s.searchsorted(tallied_s - reach_s), counted_s.searchsorted(tallied_s + reach_s, "right")
    # Only those that could take each other's partners are solved together.
    for rivals in np.split(np.arange(len(tallied_s)), np.flatnonzero(firsts[1:] >= ends[:-1]) + 1):
        if len(rivals):
            first, end = firsts[rivals[0]], ends[rivals[-1]]
            costs = ((tallied_s[rivals, None] - counted_s[first:end]) / reach_s) ** 2
            rows, columns = linear_sum_assignment(np.where(costs <= 1, costs, len(rivals) + 1))
            near = costs[rows, columns] <= 1
            partners[rivals[rows[near]]] = first + columns[near]
    return partners


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% confidence interval of a share."""
    middle, half = hits + _Z_95**2 / 2, _Z_95 * math.sqrt(hits * (trials - hits) / trials + _Z_95**2 / 4)
    return max((middle - half) / (trials + _Z_95**2), 0), min((middle + half) / (trials + _Z_95**2), 1)
