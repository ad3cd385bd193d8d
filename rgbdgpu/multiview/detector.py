"""Images from several cameras in, people on the floor out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rgbdgpu.compute import Lane
from rgbdgpu.core.frames import Detections
from rgbdgpu.multiview.appearance import appearances
from rgbdgpu.multiview.chain import Chains, Estimate
from rgbdgpu.multiview.foreground import Background, Foreground, is_blank
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.prior import MultiTargetPrior, birth_proposal, prior_cells
from rgbdgpu.multiview.settings import MultiviewSettings

Images = Sequence[np.ndarray | None]
"""BGR, one for each view, shrunk as the layout asks; None where a camera gave none."""

_OUTAGE_S = 2.0
_SURROUND = np.array([1, 1, 1.15, 1.7])  # A body this much larger takes in arms, legs and a bag.
_GHOSTLY = 1.3


@dataclass
class MultiviewState:
    """All that the detector knows between two frames."""

    backgrounds: list[Background | None]
    """None for a view that has given no image yet."""
    targets: MultiTargetPrior = field(default_factory=MultiTargetPrior)
    time_s: float | None = None


class MultiviewResult(NamedTuple):
    detections: Detections | None
    """None if fewer than two views could be used."""
    lost_views: list[int]
    """The views that no longer show their background: knocked, covered or dark."""


def _lit(images: Images) -> dict[int, np.ndarray]:
    return {view: image for view, image in enumerate(images) if image is not None and not is_blank(image)}


def initial_state(layout: Layout, samples: Sequence[Images]) -> MultiviewState:
    """From frames in order of time, best far apart."""
    lit = list(map(_lit, samples))
    by_view = (
        [model.undistorted(image) for images in lit if (image := images.get(view)) is not None]
        for view, model in enumerate(layout.view_models)
    )
    return MultiviewState([Background.at_start(images) if images else None for images in by_view])


class MultiviewDetector:
    """For one rig's frames, in order of time. It changes `state`, from which another could carry on exactly."""

    def __init__(self, layout: Layout, settings: MultiviewSettings, lane: Lane, state: MultiviewState) -> None:
        self._layout, self._settings, self.state = layout, settings, state
        self._chains = Chains(layout, settings, lane)

    def detect(self, frame: int, time_s: float, images: Images) -> MultiviewResult:
        state, layout, prior = self.state, self._layout, self._settings.prior
        step_s = 0.0 if state.time_s is None or time_s - state.time_s > _OUTAGE_S else time_s - state.time_s
        targets = state.targets if step_s else MultiTargetPrior()
        predicted = targets.predicted(step_s)
        free = [owners < 0 for owners in self._chains.paint(predicted * _SURROUND)]
        given = {view: self._foreground(view, image, free[view]) for view, image in _lit(images).items()}
        seen = {view: foreground for view, foreground in given.items() if foreground.aligned}
        lost_views = [view for view, image in enumerate(images) if image is not None and view not in seen]
        if len(seen) < 2:
            return MultiviewResult(None, lost_views)
        evidence = [
            model.weights * (seen[view].evidence if view in seen else 0)
            for view, model in enumerate(layout.view_models)
        ]
        estimate = self._chains.run(
            evidence,
            targets.beliefs(step_s, layout.ground.at(layout.ground.entrance, predicted[:, :2]), prior),
            prior_cells(layout.ground, prior, step_s),
            birth_proposal(layout, evidence, free),
            seed=(self._settings.seed * 0x9E3779B1 + frame) % 2**32,
        )
        state.targets, state.time_s = targets.after(estimate, step_s, prior), time_s
        appearance = appearances(layout.view_models, seen, self._chains.paint(estimate.bodies), estimate.bodies)
        self._update_backgrounds(seen, estimate.bodies, step_s)
        return MultiviewResult(self._detections(frame, time_s, estimate, appearance), lost_views)

    def _foreground(self, view: int, image: np.ndarray, free: np.ndarray) -> Foreground:
        picture = self._layout.view_models[view].undistorted(image)
        background = self.state.backgrounds[view] = self.state.backgrounds[view] or Background.of([picture])
        return Foreground(picture, background, free, self._settings.background)

    def _update_backgrounds(self, seen: dict[int, Foreground], bodies: np.ndarray, step_s: float) -> None:
        """Who stood in the first background leaves a ghost, whose outline is in the background and not in the image."""
        owners, ghosts = self._chains.paint(bodies * _SURROUND), self.state.targets.stationary
        if ghosts.any():
            outlines = np.sum([seen[view].outlines(owners[view], len(bodies)) for view in seen], axis=0)
            ghosts = ghosts & (outlines[1] > _GHOSTLY * outlines[0])
        for view, foreground in seen.items():
            stale = np.append(ghosts, False)[owners[view]] if ghosts.any() else np.array(False)
            foreground.update_background(owners[view] < 0, stale, step_s)

    def _detections(self, frame: int, time_s: float, estimate: Estimate, appearance: np.ndarray) -> Detections:
        bodies, settings = estimate.bodies, self._settings
        score = (estimate.log_ratio_nats - settings.least_nats) / (settings.sure_nats - settings.least_nats)
        found, order = (
            Detections(frame, time_s, bodies[:, :2], bodies[:, 2], score, appearance),
            np.argsort(-score, stable=True),
        )
        return found.where(order[self._layout.ground.reports(bodies[order, :2])])
