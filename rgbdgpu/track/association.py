"""Who is who. A pair's gain is the log of how much likelier it is one person than a track and a stranger."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from rgbdgpu.track.settings import DefaultTrackerSettings

_HEIGHT_SPREAD_M = 0.5  # of strangers
_POSTURE_CHANGE = 0.1  # the chance that a height has changed for real: bending, sitting, a head half seen


def position_gain(offset_m: np.ndarray, spread_m2: np.ndarray, others_per_m2: float) -> np.ndarray:
    return -np.log(2 * np.pi * spread_m2 * others_per_m2) - (offset_m**2).sum(axis=-1) / (2 * spread_m2)


def height_gain(change_m: np.ndarray, settings: DefaultTrackerSettings) -> np.ndarray:
    noise_m = settings.height_noise_m
    alike = np.exp(-0.5 * (change_m / noise_m) ** 2) * _HEIGHT_SPREAD_M / (noise_m * np.sqrt(2 * np.pi))
    return np.log((1 - _POSTURE_CHANGE) * alike + _POSTURE_CHANGE)


def appearance_gain(
    known: Sequence[np.ndarray | None], seen: Sequence[np.ndarray | None], settings: DefaultTrackerSettings
) -> np.ndarray | float:
    """By the Bhattacharyya coefficient of JHCHs, over the heights that both show, so hidden legs cost nothing.

    It is 0 where either has no colour.
    """
    first, second = _stacked(known), _stacked(seen)
    if first is None or second is None:
        return 0.0
    joint = np.einsum("ils,jls->ij", np.sqrt(first), np.sqrt(second))
    shared = np.sqrt(first.sum(axis=2)) @ np.sqrt(second.sum(axis=2)).T
    likeness = np.divide(joint, shared, out=np.full_like(joint, settings.appearance_neutral), where=shared > 0)
    return settings.appearance_weight * (likeness - settings.appearance_neutral)


def best_pairs(gain: np.ndarray) -> list[tuple[int, int]]:
    """The one-to-one pairs with the greatest sum of gains; a pair must gain something."""
    rows, columns = linear_sum_assignment(np.maximum(gain, 0), maximize=True)
    return [(row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if gain[row, column] > 0]


def _stacked(histograms: Sequence[np.ndarray | None]) -> np.ndarray | None:
    sample = next((histogram for histogram in histograms if histogram is not None), None)
    if sample is None:
        return None
    return np.array([np.zeros_like(sample) if histogram is None else histogram for histogram in histograms])
