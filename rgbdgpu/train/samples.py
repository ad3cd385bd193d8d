"""Samples to learn from: the detector's own candidates and features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rgbdgpu.compute import Lane
from rgbdgpu.detect import DetectorSettings
from rgbdgpu.detect.candidates import Candidates
from rgbdgpu.detect.colors import Colors
from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.detect.view import View
from rgbdgpu.sources.frame import Frame


@dataclass(frozen=True)
class Samples:
    features: sparse.csr_array
    is_person: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        features = sparse.vstack([part.features for part in parts], format="csr")
        return cls(features, np.concatenate([part.is_person for part in parts]))


class Describer:
    """Gives every candidate of a frame with its features, one frame at a time."""

    def __init__(self, lane: Lane, view: View, settings: DetectorSettings) -> None:
        self._lane, self._settings = lane, settings
        self._ensemble = Ensemble(lane, view, settings.points, 1)
        self._colors = Colors(self._ensemble)

    def describe(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Each head's x, y and top in metres (n, 3), and its features (n, m), in a fixed order."""
        lane, ensemble, whole = self._lane, self._ensemble, slice(1)
        ensemble.upload([frame])
        ensemble.sample()
        ensemble.index()
        self._colors.upload([frame], [self._settings.features.head_jhch is not None])
        candidates = self._find(256)
        candidates.describe(self._colors)
        features = lane.mirror(candidates.feature_shape, np.float32)
        candidates.write_features(features.device)
        for mirror in (candidates.heads, candidates.head_count, features):
            lane.download(mirror, whole)
        lane.wait()
        heads = candidates.heads.host[0, : candidates.head_count.host[0]]
        order = np.argsort(heads["crown"])
        places_m = np.column_stack([heads[name][order] for name in ("x_mm", "y_mm", "top_mm")]) / 1000
        return places_m, features.host[0, order]

    def _find(self, capacity: int) -> Candidates:
        candidates = Candidates(self._ensemble, self._settings.crowns, self._settings.features, capacity)
        candidates.find()
        self._lane.download(candidates.crown_count, slice(1))
        self._lane.wait()
        needed = int(candidates.crown_count.host[0])
        return candidates if needed <= capacity else self._find(needed)
