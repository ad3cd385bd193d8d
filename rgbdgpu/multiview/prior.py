"""The multi-target prior, from the people of the last frame and the births expected; and the birth proposal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rgbdgpu.core.schema import Array
from rgbdgpu.multiview.chain import CELL, Estimate
from rgbdgpu.multiview.ground import Ground
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.settings import PriorSettings

_VELOCITY_MEMORY_S = 0.3
_COASTING_S = 2.0
_SHAPE_MEMORY_S = 3.0
_SHAPE_SD = 0.6  # of the spread among newcomers
_JITTER_M, _LEAP_M = 0.06, 0.3
_NEW_SPEED_M_S, _RUNNING_M_S = 1.0, 3.0
_WALKED_M, _TIME_TO_WALK_S = 0.6, 1.0
_FRESH_S = 0.4  # Frames that are closer than this repeat each other's evidence.
_LEAVING_NATS = -1.0
_IMPOSSIBLE = -1e9
_BLIND_SHARE = 0.1
_LEAST_GAIN, _EXPLAINED_GAIN = 0.1, 0.2  # in whole silhouettes


@dataclass(frozen=True)
class MultiTargetPrior:
    """The people of the last frame, and what they lead us to expect of the next."""

    bodies: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """(n, 4): x and y as last estimated; height and radius as averaged over time."""
    velocity_m_s: Array = field(default_factory=lambda: np.zeros((0, 2)))
    spread_m2: Array = field(default_factory=lambda: np.zeros(0))
    log_odds: Array = field(default_factory=lambda: np.zeros(0))
    """That each is a person. Evidence raises it, and it fades in somebody who is hidden."""
    age_s: Array = field(default_factory=lambda: np.zeros(0))
    origin_m: Array = field(default_factory=lambda: np.zeros((0, 2)))
    """Where each was first seen; infinite once they have walked away from there."""

    @property
    def stationary(self) -> np.ndarray:
        """Who has been there for a while, and has never walked."""
        return np.isfinite(self.origin_m[:, 0]) & (self.age_s > _TIME_TO_WALK_S)

    def predicted(self, step_s: float) -> np.ndarray:
        bodies = self.bodies.copy()
        bodies[:, :2] += self.velocity_m_s * _COASTING_S * -math.expm1(-step_s / _COASTING_S)
        return bodies

    def beliefs(self, step_s: float, leaving: np.ndarray, prior: PriorSettings) -> np.ndarray:
        """(n, 9), as the kernel's `Belief`. Who is `leaving` stays only for as long as they are seen."""
        swerve_m_s = np.hypot(prior.swerve_m_s, _NEW_SPEED_M_S * np.exp(-self.age_s / _VELOCITY_MEMORY_S))
        place_sd_m = np.sqrt(self.spread_m2 + _JITTER_M**2 + (swerve_m_s * step_s) ** 2)
        shape_sd_m = np.full((len(leaving), 3), (prior.taller_sd_m, prior.taller_sd_m, prior.radius_sd_m)) * _SHAPE_SD
        log_odds = np.where(
            leaving, np.minimum(self.log_odds, _LEAVING_NATS), self.log_odds - prior.fading_nats_s * step_s
        )
        return np.column_stack([self.predicted(step_s), place_sd_m, shape_sd_m, log_odds]).astype(np.float32)

    def after(self, estimate: Estimate, step_s: float, prior: PriorSettings) -> Self:
        """Those of the estimate, in its order."""
        old = estimate.slots[estimate.slots < len(self.bodies)]
        known, bodies = slice(len(old)), estimate.bodies.astype(float)
        velocity_m_s, log_odds, age_s = np.zeros((len(bodies), 2)), np.zeros(len(bodies)), np.zeros(len(bodies))
        if len(old):
            age_s[known] = self.age_s[old] + step_s
            trust = np.maximum(-math.expm1(-step_s / _VELOCITY_MEMORY_S), step_s / age_s[known])[:, None]
            stride_m_s = (bodies[known, :2] - self.bodies[old, :2]) / step_s
            leapt = np.hypot(*stride_m_s.T) > _RUNNING_M_S + _LEAP_M / step_s  # That only puts a mistake right.
            stride_m_s[leapt] = 0
            velocity_m_s[known] = (1 - trust) * self.velocity_m_s[old] + trust * stride_m_s
            log_odds[known] = self.log_odds[old] - prior.fading_nats_s * step_s
            fresh = np.maximum(-math.expm1(-step_s / _SHAPE_MEMORY_S), step_s / (age_s[known] + step_s))[:, None]
            bodies[known, 2:] = (1 - fresh) * self.bodies[old, 2:] + fresh * bodies[known, 2:]
        # Without this pull a body's width would drift, until it covered two people or fitted some scrap of foreground.
        usual_m = prior.radius_m * bodies[:, 2] / prior.height_m
        bodies[:, 3] -= math.expm1(-step_s / _SHAPE_MEMORY_S) * (usual_m - bodies[:, 3])
        log_odds = np.minimum(log_odds + estimate.log_ratio_nats * min(step_s / _FRESH_S, 1), prior.staying_nats)
        origin_m = np.concatenate([self.origin_m[old], bodies[len(old) :, :2]])
        origin_m[np.hypot(*(bodies[:, :2] - origin_m).T) > _WALKED_M] = np.inf
        return type(self)(bodies, velocity_m_s, estimate.spread_m2.astype(float), log_odds, age_s, origin_m)


def prior_cells(ground: Ground, prior: PriorSettings, step_s: float) -> np.ndarray:
    """The kernel's `Cell`s. With no step from an earlier frame, people may be anywhere."""
    rates = np.where(ground.entrance, prior.arrivals_per_m2_s, prior.emergers_per_m2_s)
    cells = np.zeros(ground.possible.shape, CELL)
    cells["floor_nats"] = np.where(ground.possible, -prior.furniture_nats * ground.furnished, _IMPOSSIBLE)
    cells["log_arrivals"] = np.log(ground.cell_m**2 * (rates * step_s if step_s else prior.present_per_m2))
    return cells


def birth_proposal(layout: Layout, evidence: Sequence[np.ndarray], free: Sequence[np.ndarray]) -> np.ndarray:
    """Some in every cell, and most where the views agree on foreground that nobody explains yet."""
    possible = layout.ground.possible.ravel()
    gain, fresh = np.zeros((2, possible.size), np.float32)
    for model, image, unexplained in zip(layout.view_models, evidence, free, strict=True):
        gain[model.cells] += model.box_sums(image)
        fresh[model.cells] += model.box_sums(image * unexplained)
    guided = np.minimum(gain, _EXPLAINED_GAIN + fresh.clip(0)) ** 2 * (gain > _LEAST_GAIN)
    return guided + possible * (_BLIND_SHARE * guided.sum() + 1e-6) / possible.sum()
