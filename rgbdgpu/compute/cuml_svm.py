"""Every call to cuML."""

import re
from typing import Any

import numpy as np

from rgbdgpu.compute.backend import DeviceArray, Lane
from rgbdgpu.core.errors import UserError

_LACK_OF_MEMORY = re.compile(r"out.of.memory|bad_alloc|MemoryAllocation|ALLOC_FAILED", re.IGNORECASE)


def linear_svc(**parameters: Any) -> Any:
    try:
        from cuml.svm import LinearSVC
    except Exception as error:  # Importing it also loads libraries and meets the driver, which fail in many ways.
        raise UserError(f"cuML cannot be loaded ({error}); install the extra cuml12 or cuml13") from None
    return LinearSVC(**parameters)


class OutOfMemory(UserError):
    """The samples do not fit."""


def fit_linear_svc(features: Any, labels: np.ndarray, **parameters: Any) -> Any:
    """`features` is sparse, but cuML takes only a dense array."""
    try:
        return linear_svc(**parameters).fit(features.toarray(order="F"), labels)
    except (MemoryError, RuntimeError) as error:  # RMM and CuPy raise the first, and cuML's C++ the second.
        if isinstance(error, RuntimeError) and not _LACK_OF_MEMORY.search(str(error)):
            raise
        samples, length = features.shape
        size_gb = samples * length * features.dtype.itemsize / 1e9
        raise OutOfMemory(
            f"cuML ran out of memory: it needs over {size_gb:.2g} GB on the GPU, and in the computer, for "
            f"{samples:,} samples"
        ) from None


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
