"""Every call to cuML."""

from typing import Any

import numpy as np

from rgbdgpu.compute.backend import DeviceArray, Lane
from rgbdgpu.errors import UserError


def linear_svc(**parameters: Any) -> Any:
    try:
        from cuml.svm import LinearSVC
    except Exception as error:  # Importing it also loads libraries and meets the driver, which fail in many ways.
        raise UserError(f"cuML cannot be loaded ({error}); install the extra cuml12 or cuml13") from None
    return LinearSVC(**parameters)


class CumlScorer:
    """cuML's `decision_function` on stored weights, queued on a CUDA lane."""

    def __init__(self, lane: Lane, weights: np.ndarray, bias: float) -> None:
        self._stream: Any = getattr(lane, "stream", None)
        if self._stream is None:
            raise UserError("classifier=cuml needs the CUDA backend; on a CPU use classifier=kernel")
        self._svm = linear_svc(output_type="cupy")
        self._svm.coef_ = lane.array(weights.astype(np.float32)[None])
        self._svm.intercept_ = lane.array(np.array([bias], np.float32))
        self._svm.classes_ = np.array([0, 1])
        self._svm.n_features_in_ = len(weights)

    def decision_function(self, features: DeviceArray) -> DeviceArray:
        from sklearn import config_context

        # cuML's search for NaN would make the host wait for the device.
        with self._stream, config_context(assume_finite=True):
            return self._svm.decision_function(features)
