"""Images from several cameras in, people on the floor out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rgbdgpu.compute import Lane
from rgbdgpu.detect import Detections
from rgbdgpu.multiview.arrivals import prior_cells, promise
from rgbdgpu.multiview.background import Background, Comparison
from rgbdgpu.multiview.chain import Chains, Estimate
from rgbdgpu.multiview.crowd import Crowd
from rgbdgpu.multiview.health import is_blank
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.looks import appearances
from rgbdgpu.multiview.memory import MultiviewMemory
from rgbdgpu.multiview.settings import MultiviewSettings

Images = Sequence[np.ndarray | None]
"""BGR, one for each view, shrunk as the layout asks; None where a camera gave none."""

_OUTAGE_S = 2.0
_SURROUND = np.array([1, 1, 1.15, 1.7])  # A body this much larger takes in arms, legs and a bag.
_GHOSTLY = 1.3


class Sighted(NamedTuple):
    detections: Detections | None
    """None if fewer than two views could be used."""
    astray: list[int]
    """The views that no longer show their background: knocked, covered or dark."""
    log_density: float = 0.0
    """Of the chain's samples, against that of an empty floor."""


def _lit(images: Images) -> dict[int, np.ndarray]:
    return {view: image for view, image in enumerate(images) if image is not None and not is_blank(image)}


def first_memory(layout: Layout, samples: Sequence[Images]) -> MultiviewMemory:
    """From frames in order of time, best far apart."""
    lit = list(map(_lit, samples))
    by_view = (
        [lookout.straightened(image) for images in lit if (image := images.get(view)) is not None]
        for view, lookout in enumerate(layout.lookouts)
    )
    return MultiviewMemory([Background.at_start(images) if images else None for images in by_view])


class MultiviewDetector:
    """For one rig's frames, in order of time. It changes `memory`, from which another could carry on exactly."""

    def __init__(self, layout: Layout, settings: MultiviewSettings, lane: Lane, memory: MultiviewMemory) -> None:
        self._layout, self._settings, self.memory = layout, settings, memory
        self._chains = Chains(layout, settings, lane)

    def detect(self, frame: int, time_s: float, images: Images) -> Sighted:
        memory, layout, prior = self.memory, self._layout, self._settings.prior
        step_s = 0.0 if memory.time_s is None or time_s - memory.time_s > _OUTAGE_S else time_s - memory.time_s
        crowd = memory.crowd if step_s else Crowd()
        predicted = crowd.predicted(step_s)
        free = [owners < 0 for owners in self._chains.paint(predicted * _SURROUND)]
        given = {view: self._compare(view, image, free[view]) for view, image in _lit(images).items()}
        seen = {view: comparison for view, comparison in given.items() if comparison.aligned}
        astray = [view for view, image in enumerate(images) if image is not None and view not in seen]
        if len(seen) < 2:
            return Sighted(None, astray)
        evidence = [
            lookout.weights * (seen[view].evidence if view in seen else 0)
            for view, lookout in enumerate(layout.lookouts)
        ]
        estimate = self._chains.run(
            evidence,
            crowd.beliefs(step_s, layout.ground.at(layout.ground.entrance, predicted[:, :2]), prior),
            prior_cells(layout.ground, prior, step_s),
            promise(layout, evidence, free),
            seed=(self._settings.seed * 0x9E3779B1 + frame) % 2**32,
        )
        memory.crowd, memory.time_s = crowd.after(estimate, step_s, prior), time_s
        looks = appearances(layout.lookouts, seen, self._chains.paint(estimate.bodies), estimate.bodies)
        self._learn(seen, estimate.bodies, step_s)
        return Sighted(self._detections(frame, time_s, estimate, looks), astray, estimate.log_density)

    def _compare(self, view: int, image: np.ndarray, free: np.ndarray) -> Comparison:
        picture = self._layout.lookouts[view].straightened(image)
        background = self.memory.backgrounds[view] = self.memory.backgrounds[view] or Background.of([picture])
        return Comparison(picture, background, free, self._settings.background)

    def _learn(self, seen: dict[int, Comparison], bodies: np.ndarray, step_s: float) -> None:
        """Who stood in the first background leaves a ghost, whose outline is in the background and not in the image."""
        owners, ghosts = self._chains.paint(bodies * _SURROUND), self.memory.crowd.rooted
        if ghosts.any():
            outlines = np.sum([seen[view].outlines(owners[view], len(bodies)) for view in seen], axis=0)
            ghosts = ghosts & (outlines[1] > _GHOSTLY * outlines[0])
        for view, comparison in seen.items():
            stale = np.append(ghosts, False)[owners[view]] if ghosts.any() else np.array(False)
            comparison.learn(owners[view] < 0, stale, step_s)

    def _detections(self, frame: int, time_s: float, estimate: Estimate, looks: np.ndarray) -> Detections:
        bodies, settings = estimate.bodies, self._settings
        score = (estimate.gain_nats - settings.least_nats) / (settings.sure_nats - settings.least_nats)
        found, order = (
            Detections(frame, time_s, bodies[:, :2], bodies[:, 2], score, looks),
            np.argsort(-score, stable=True),
        )
        return found.where(order[self._layout.ground.reports(bodies[order, :2])])
