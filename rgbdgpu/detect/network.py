"""The second scorer: a small network that looks again at the candidates that the SVM nearly takes, or better."""

from base64 import b64decode
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema

LEVELS_PER_UNIT, TOP_LEVEL, MAX_UNITS = 20, 63, 256  # as in kernels/network_score.cu
# Keeps the scoring kernels' sums far from overflow; trained weights are a few units at most.
Weight = Annotated[float, Field(ge=-100, le=100)]


class NetworkSettings(Schema):
    first_units: int = Field(ge=1, le=MAX_UNITS)
    second_units: int = Field(ge=1, le=MAX_UNITS)


class Network(Schema):
    """Its inputs are the SVM's histograms, as whole `levels`. Matrices are stored row by row."""

    gate: float
    """A candidate whose SVM score is no higher keeps that score."""
    svm_share: Weight
    """The others get this share of it, and the network's output."""
    first_weights: str
    """(histograms' length, first units) of int8, in Base64."""
    first_scales: tuple[Weight, ...] = Field(min_length=1, max_length=MAX_UNITS)
    first_biases: tuple[Weight, ...]
    """(views, first units); they are blended as the SVM's weights are."""
    second_weights: tuple[Weight, ...]
    """(first units, second units)."""
    second_biases: tuple[Weight, ...] = Field(min_length=1, max_length=MAX_UNITS)
    last_weights: tuple[Weight, ...]
    bias: Weight

    @model_validator(mode="after")
    def _layers_fit(self) -> Self:
        first, second = len(self.first_scales), len(self.second_biases)
        if (len(self.second_weights), len(self.last_weights)) != (first * second, second):
            raise ValueError("its layers do not fit each other")
        return self

    def fits(self, length: int, views: int) -> bool:
        units = len(self.first_scales)
        return (len(self.arrays()["first_weights"]), len(self.first_biases)) == (length * units, views * units)

    def arrays(self) -> dict[str, np.ndarray]:
        """Flat, and named as the kernel takes them."""
        floats = {name: np.array(value, np.float32) for name, value in self if isinstance(value, tuple)}
        return floats | {"first_weights": np.frombuffer(b64decode(self.first_weights), np.int8).astype(np.int16)}

    def rescore(self, svm_scores: np.ndarray, levels: np.ndarray, view_shares: np.ndarray) -> np.ndarray:
        """What the kernel gives, but for rounding."""
        own, units = self.arrays(), len(self.first_scales)
        first = levels @ (own["first_weights"].reshape(-1, units) * own["first_scales"])
        first = np.maximum(first + view_shares @ own["first_biases"].reshape(-1, units), 0)
        second = np.maximum(first @ own["second_weights"].reshape(units, -1) + own["second_biases"], 0)
        scores = self.svm_share * svm_scores + second @ own["last_weights"] + self.bias
        return np.where(svm_scores > self.gate, scores, svm_scores)


def levels_of(features: np.ndarray) -> np.ndarray:
    return np.minimum(features * LEVELS_PER_UNIT + 0.5, TOP_LEVEL).astype(np.uint8)
