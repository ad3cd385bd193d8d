"""Newcomers: where the prior expects them, and where the images suggest trying them."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.multiview.chain import CELL
from rgbdgpu.multiview.ground import Ground
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.settings import PriorSettings

_IMPOSSIBLE = -1e9
_BLIND_SHARE = 0.1
_LEAST_GAIN, _EXPLAINED_GAIN = 0.1, 0.2  # in whole silhouettes


def prior_cells(ground: Ground, prior: PriorSettings, step_s: float) -> np.ndarray:
    """The kernel's `Cell`s. With no step from an earlier frame, people may be anywhere."""
    rates = np.where(ground.entrance, prior.arrivals_per_m2_s, prior.emergers_per_m2_s)
    cells = np.zeros(ground.possible.shape, CELL)
    cells["floor_nats"] = np.where(ground.possible, -prior.furniture_nats * ground.furnished, _IMPOSSIBLE)
    cells["log_arrivals"] = np.log(ground.cell_m**2 * (rates * step_s if step_s else prior.present_per_m2))
    return cells


def promise(layout: Layout, evidence: Sequence[np.ndarray], free: Sequence[np.ndarray]) -> np.ndarray:
    """Some in every cell, and most where the views agree on foreground that nobody explains yet."""
    possible = layout.ground.possible.ravel()
    gain, fresh = np.zeros((2, possible.size), np.float32)
    for lookout, image, unexplained in zip(layout.lookouts, evidence, free, strict=True):
        gain[lookout.cells] += lookout.box_sums(image)
        fresh[lookout.cells] += lookout.box_sums(image * unexplained)
    guided = np.minimum(gain, _EXPLAINED_GAIN + fresh.clip(0)) ** 2 * (gain > _LEAST_GAIN)
    return guided + possible * (_BLIND_SHARE * guided.sum() + 1e-6) / possible.sum()
