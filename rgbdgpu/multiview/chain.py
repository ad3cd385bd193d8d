"""The launches of the Markov chain, and of the painter of its estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rgbdgpu.compute import Lane, Mirror
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.multiview.ground import Ground
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.settings import MultiviewSettings

_BELIEF, CELL, _PRIOR, _VIEW_MODEL, _BODY, _SLOT = (
    struct_dtype("run_chains.cu", name) for name in ("Belief", "Cell", "Prior", "ViewModel", "Body", "Slot")
)
DRAWS, _RUN = 4096, 16  # As in the kernel.
_UNITS_PER_VIEW = 2**17  # Of evidence, for a typical person in one view.
_NEWCOMERS = 32  # In one frame; any others are found in the next.
_HEIGHTS_M, _RADII_M = (0.9, 2.3), (0.12, 0.42)
_IDLE_PEOPLE = 2  # The moves are counted as if so many more were there, for those who are not found yet.


@dataclass(frozen=True)
class Estimate:
    """The people who were there in most of the best chain's samples."""

    slots: np.ndarray
    """Each one's place among the beliefs; a newcomer's lies beyond them."""
    bodies: np.ndarray
    """(n, 4): the means of x, y, height and radius, in metres."""
    spread_m2: np.ndarray
    """The variance of the position along an axis."""
    log_ratio_nats: np.ndarray
    """The log-likelihood ratio of each: the evidence that nobody else explains."""
    cardinality: np.ndarray
    """(chains, samples): how many people there were in each sample."""


class Chains:
    def __init__(self, layout: Layout, settings: MultiviewSettings, lane: Lane) -> None:
        view_models, ground = layout.view_models, layout.ground
        self._lane, self._settings, self._shapes = lane, settings.chain, [model.shape for model in view_models]
        self._firsts = np.cumsum([0, *(height * width for height, width in self._shapes)])
        self._pixels = pixels = int(self._firsts[-1])
        described = [
            (model.projection.ravel(), *model.view.position_m[:2], *model.shape[::-1], first)
            for model, first in zip(view_models, self._firsts, strict=False)
        ]
        occluder_cm = np.concatenate([*(model.occluder_cm.ravel() for model in view_models), np.zeros(_RUN, np.int16)])
        self._scene = {
            "view_models": lane.array(np.array(described, _VIEW_MODEL)),
            "occluder_cm": lane.array(occluder_cm),
        }
        self._fixed = {
            "normals": lane.array(np.array([NormalDist().inv_cdf((i + 0.5) / DRAWS) for i in range(DRAWS)], "f4")),
            "logs": lane.array(np.log(np.arange(DRAWS + 1).clip(1)).astype("f4")),
            "prior_parameters": lane.array(_prior_parameters(ground, settings)),
            "bodies": lane.empty((settings.chain.chains, pixels + _RUN), np.int16),
        }
        self._inputs = {
            "evidence": lane.mirror((pixels + _RUN,), np.int16),
            "cells": lane.mirror((ground.possible.size,), CELL),
            "birth_cells": lane.mirror((DRAWS,), np.int32),
            "log_births": lane.mirror((ground.possible.size,), np.float32),
        }
        self._inputs["evidence"].host[:] = 0
        self._outputs = {
            "cardinality": lane.mirror((settings.chain.chains, settings.chain.samples), np.int32),
            "log_posteriors": lane.mirror((settings.chain.chains,), np.float32),
        }
        self._owners, self._nearest_cm = lane.mirror((pixels,), np.int16), lane.empty((pixels,), np.int16)
        self._reserve(2 * _NEWCOMERS)

    def run(
        self,
        evidence: Sequence[np.ndarray],
        beliefs: np.ndarray,
        cells: np.ndarray,
        birth_proposal: np.ndarray,
        seed: int,
    ) -> Estimate:
        """`evidence` is weighted, for each view. Newcomers are tried in cells in proportion to `birth_proposal`."""
        lane, settings, known = self._lane, self._settings, len(beliefs)
        if (capacity := known + _NEWCOMERS) > len(self._beliefs.host):
            self._reserve(2 * capacity)
        for image, target in zip(evidence, self._images(self._inputs["evidence"]), strict=True):
            target[:] = (image * _UNITS_PER_VIEW).clip(-30000, 30000)
        share = np.cumsum(birth_proposal.ravel(), dtype=float)
        birth_cells = share.searchsorted((np.arange(DRAWS) + np.random.default_rng(seed).random()) * share[-1] / DRAWS)
        offered = np.bincount(birth_cells, minlength=birth_proposal.size) / DRAWS
        self._inputs["birth_cells"].host[:], self._inputs["cells"].host[:] = birth_cells, cells.ravel()
        self._inputs["log_births"].host[:] = np.log(offered, out=np.full_like(offered, -1e9), where=offered > 0)
        self._beliefs.host.view(np.float32)[: beliefs.size] = beliefs.ravel()
        inputs, outputs = self._inputs | {"beliefs": self._beliefs}, self._outputs | {"all_slots": self._slots}
        for mirror in inputs.values():
            lane.upload(mirror, slice(None))
        buffers = {name: mirror.device for name, mirror in (inputs | outputs).items()}
        counts = {"views": len(evidence), "pixels": self._pixels, "known": known, "capacity": capacity}
        lengths = {"chains": settings.chains, "burn_in": settings.burn_in, "samples": settings.samples}
        moves = settings.moves_per_person * (known + _IDLE_PEOPLE)
        arguments = self._scene | self._fixed | buffers | counts | lengths | {"moves": moves, "seed": seed}
        lane.launch("run_chains", 1, settings.chains, **arguments)
        for mirror in outputs.values():
            lane.download(mirror, slice(None))
        lane.wait()
        slots = self._slots.host[self._outputs["log_posteriors"].host.argmax() * capacity :][:capacity]
        there = slots[(chosen := np.flatnonzero(slots["there"]))]
        bodies = np.ascontiguousarray(there["body"]).view(np.float32).reshape(-1, 4)
        spread_m2 = there["sum_m2"] / (2 * there["samples"])
        return Estimate(chosen, bodies, spread_m2, there["log_ratio_nats"], self._outputs["cardinality"].host.copy())

    def paint(self, bodies: np.ndarray) -> list[np.ndarray]:
        """For each view, which of the bodies (n, 4) each pixel shows, or -1."""
        lane, views = self._lane, len(self._shapes)
        self._people.host.view(np.float32)[: bodies.size] = bodies.ravel()
        lane.upload(self._people, slice(None))
        buffers = {"people": self._people.device, "nearest_cm": self._nearest_cm, "owners": self._owners.device}
        lane.launch("paint_people", 1, views, **self._scene, **buffers, views=views, count=len(bodies))
        lane.download(self._owners, slice(None))
        lane.wait()
        return [image.copy() for image in self._images(self._owners)]

    def _reserve(self, people: int) -> None:
        self._beliefs, self._people = (self._lane.mirror((people,), kind) for kind in (_BELIEF, _BODY))
        self._slots = self._lane.mirror((self._settings.chains * people,), _SLOT)

    def _images(self, flat: Mirror) -> list[np.ndarray]:
        spans = zip(self._firsts, self._firsts[1:], self._shapes, strict=False)
        return [flat.host[first:end].reshape(shape) for first, end, shape in spans]


def _prior_parameters(ground: Ground, settings: MultiviewSettings) -> np.ndarray:
    prior, (rows, columns) = settings.prior, ground.possible.shape
    newcomer = (0, 0, prior.height_m, prior.radius_m), 1, prior.shorter_sd_m, prior.taller_sd_m, prior.radius_sd_m, 0
    penalties = prior.crowding_nats, prior.leap_nats, settings.chain.view_nats / _UNITS_PER_VIEW
    grid = *ground.corner_m, ground.cell_m, columns, rows
    return np.array([(newcomer, *_HEIGHTS_M, *_RADII_M, *penalties, *grid)], _PRIOR)
