"""Samples to learn from: the detector's own candidates and features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from rgbdgpu.detect.model import Model
from rgbdgpu.train.network import Inputs


@dataclass(frozen=True)
class Samples:
    features: sparse.csr_array
    is_person: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        return Samples(self.features[rows], self.is_person[rows])

    def repeated(self, times: int | np.ndarray) -> "Samples":
        """As weights, which every solver takes alike."""
        return self[np.arange(len(self.is_person)).repeat(times)]

    def scores(self, model: Model) -> np.ndarray:
        scores = self.features @ np.array(model.weights) + model.bias
        if model.network:
            return model.network.rescore(scores, *Inputs.of(self.features, model.features.views))
        return scores

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        features = sparse.vstack([part.features for part in parts], format="csr")
        return cls(features, np.concatenate([part.is_person for part in parts]))


class Recorded(NamedTuple):
    """A recording's samples. A trial model learns from its first part, and is judged on its last."""

    first: Samples
    last: Samples
