"""Who is who. A pair's gain is the log of how much likelier it is one person than a track and a stranger."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from rgbdgpu.track.settings import DefaultTrackerSettings

_HEIGHT_SPREAD_M = 0.5  # of strangers
_POSTURE_CHANGE = 0.1  # the chance that a height has changed for real: bending, sitting, a head half seen


def position_gain(apart_m2: np.ndarray, spread_m2: np.ndarray, others_per_m2: float) -> np.ndarray:
    return -np.log(2 * math.pi * others_per_m2 * spread_m2) - apart_m2 * (0.5 / spread_m2)


def height_gain(change_m: np.ndarray, settings: DefaultTrackerSettings) -> np.ndarray:
    noise_m = settings.height_noise_m
    peak = (1 - _POSTURE_CHANGE) * _HEIGHT_SPREAD_M / (noise_m * math.sqrt(2 * math.pi))
    return np.log(peak * np.exp(change_m * change_m * (-0.5 / noise_m**2)) + _POSTURE_CHANGE)


def appearance_gain(
    known: np.ndarray | None, seen: np.ndarray | None, settings: DefaultTrackerSettings
) -> np.ndarray | float:
    """By the Bhattacharyya coefficient of JHCHs, over the heights that both show, so hidden legs cost nothing.

    It is 0 where either has no colour.
    """
    if known is None or seen is None:
        return 0.0
    joint = np.sqrt(known.reshape(len(known), -1)) @ np.sqrt(seen.reshape(len(seen), -1)).T
    shared = np.sqrt(np.einsum("ils->il", known)) @ np.sqrt(np.einsum("ils->li", seen))
    return settings.appearance_weight * (joint - settings.appearance_neutral * shared) / (shared + 1e-9)


def stacked(histograms: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """With zeros for those that are missing; None if all are."""
    sample = next((histogram for histogram in histograms if histogram is not None), None)
    if sample is None:
        return None
    return np.array([np.zeros_like(sample) if histogram is None else histogram for histogram in histograms])


def best_pairs(gain: np.ndarray) -> list[tuple[int, int]]:
    """The one-to-one pairs with the greatest sum of gains; a pair must gain something."""
    rows, columns = linear_sum_assignment(np.maximum(gain, 0), maximize=True)
    gaining = gain[rows, columns] > 0
    return list(zip(rows[gaining].tolist(), columns[gaining].tolist(), strict=True))
