"""The two ways to apply a model's weights on the device."""

from typing import Literal, Protocol

import numpy as np

from rgbdgpu.compute import DeviceArray
from rgbdgpu.compute.cuml_svm import CumlScorer
from rgbdgpu.detect.candidates import Candidates
from rgbdgpu.detect.model import Model

ClassifierName = Literal["kernel", "cuml"]


class Classifier(Protocol):
    def __init__(self, candidates: Candidates, model: Model) -> None: ...

    def score(self) -> DeviceArray:
        """The SVM's decision value for each candidate, float32 (frames, capacity)."""


class KernelClassifier:
    def __init__(self, candidates: Candidates, model: Model) -> None:
        lane = candidates.ensemble.lane
        self._candidates, self._bias = candidates, model.bias
        self._weights = lane.array(np.array(model.weights, np.float32))
        self._scores = lane.empty(candidates.feature_shape[:2], np.float32)

    def score(self) -> DeviceArray:
        self._candidates.apply("svm_score", weights=self._weights, bias=self._bias, scores=self._scores)
        return self._scores


class CumlClassifier:
    def __init__(self, candidates: Candidates, model: Model) -> None:
        lane = candidates.ensemble.lane
        self._candidates = candidates
        self._scorer = CumlScorer(lane, np.array(model.weights), model.bias)
        self._features = lane.empty(candidates.feature_shape, np.float32)

    def score(self) -> DeviceArray:
        self._candidates.write_features(self._features)
        rows = self._features[: self._candidates.ensemble.frames]
        return self._scorer.decision_function(rows.reshape(-1, rows.shape[-1]))


def make_classifier(name: ClassifierName, candidates: Candidates, model: Model) -> Classifier:
    return KernelClassifier(candidates, model) if name == "kernel" else CumlClassifier(candidates, model)
