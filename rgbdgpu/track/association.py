"""Who is who. A pair's gain is the log of how much likelier it is one person than a track and a stranger."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from rgbdgpu.track.settings import DefaultTrackerSettings

Pair = tuple[int, int]
_HEIGHT_SPREAD_M = 0.5  # of strangers
_POSTURE_CHANGE = 0.1  # the chance that a height has changed for real: bending, sitting, a head half seen


def position_gain(apart_m2: float, spread_m2: float, others_per_m2: float) -> float:
    return -math.log(math.tau * others_per_m2 * spread_m2) - apart_m2 / (2 * spread_m2)


def height_gain(change_m: float, noise_m: float) -> float:
    alike = math.exp(-0.5 * (change_m / noise_m) ** 2) * _HEIGHT_SPREAD_M / (noise_m * math.sqrt(math.tau))
    return math.log((1 - _POSTURE_CHANGE) * alike + _POSTURE_CHANGE)


def appearance_gain(known: np.ndarray | None, seen: np.ndarray | None, settings: DefaultTrackerSettings) -> float:
    """By the Bhattacharyya coefficient of JHCHs, over the heights that both show, so hidden legs cost nothing.

    It is 0 where either has no colour.
    """
    if known is None or seen is None or not (shared := np.sqrt(known.sum(axis=1) * seen.sum(axis=1)).sum()):
        return 0.0
    return settings.appearance_weight * (float(np.sqrt(known * seen).sum() / shared) - settings.appearance_neutral)


def rivalled(pairs: Mapping[Pair, float]) -> set[Pair]:
    """The pairs that share a member with another."""
    if len({row for row, _ in pairs}) == len(pairs) == len({column for _, column in pairs}):
        return set()
    rows, columns = map(Counter, zip(*pairs, strict=True))
    return {(row, column) for row, column in pairs if rows[row] + columns[column] > 2}


def best_pairs(gains: Mapping[Pair, float]) -> list[Pair]:
    """The one-to-one pairs with the greatest sum of gains; a pair must gain something."""
    gaining = {pair: gain for pair, gain in gains.items() if gain > 0}
    if not rivalled(gaining):
        return list(gaining)
    # Slow to import, and many recordings never need it.
    from scipy.optimize import linear_sum_assignment

    rows, columns = zip(*gaining, strict=True)
    table = np.zeros((max(rows) + 1, max(columns) + 1))
    table[rows, columns] = list(gaining.values())
    chosen = (side.tolist() for side in linear_sum_assignment(table, maximize=True))
    return [(row, column) for row, column in zip(*chosen, strict=True) if (row, column) in gaining]
