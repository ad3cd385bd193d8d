"""A stand-in for `cuml.svm` 26.10, on the stand-in for CuPy."""

import numpy as np
import sklearn
from scipy.optimize import minimize

from tests.compute import fake_cupy


class LinearSVC:
    def __init__(
        self, *, penalty="l2", loss="squared_hinge", C=1.0, fit_intercept=True, penalized_intercept=False,
        class_weight=None, tol=1e-4, max_iter=1000, linesearch_max_iter=100, lbfgs_memory=5, n_streams=1,
        multi_class="ovr", verbose=False, output_type=None,
    ):  # fmt: skip
        assert (penalty, loss, fit_intercept, class_weight) == ("l2", "squared_hinge", True, None)
        self._c, self._penalized_intercept, self._output_type = C, penalized_intercept, output_type

    def fit(self, X, y, sample_weight=None):
        """The exact minimum of the objective that cuML states: the mean loss, and a penalty of 1 / (C n)."""
        assert isinstance(X, np.ndarray) and X.dtype.kind == "f" and sample_weight is None
        assert self._output_type == "numpy"
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        signed = np.column_stack([X, np.ones(len(X))]) * np.where(y == self.classes_[1], 1, -1)[:, None]
        penalty = np.append(np.ones(X.shape[1]), self._penalized_intercept) / (self._c * len(X))

        def objective(w):
            short = np.maximum(1 - signed @ w, 0)
            return np.mean(short**2) + penalty @ w**2 / 2, -2 * short @ signed / len(X) + penalty * w

        w = minimize(objective, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", tol=1e-12).x.astype(X.dtype)
        self.coef_, self.intercept_ = w[None, :-1], w[-1:]
        return self

    def decision_function(self, X):
        assert X.shape[1:] == (self.n_features_in_,) and self._output_type == "cupy"
        assert sklearn.get_config()["assume_finite"], "the search for NaN would make the host wait"
        scores = fake_cupy.empty(X.shape[:1], self.coef_.dtype)

        def multiply():
            scores._memory[:] = (X._memory @ self.coef_._memory.T + self.intercept_._memory).reshape(-1)

        fake_cupy._stream()._put(multiply)
        return scores
