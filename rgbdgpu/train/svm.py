"""Fit a linear SVM. Both solvers are asked to minimise (|w|² + b²) / 2 + C · Σ max(0, 1 - y (w·x + b))²."""

from typing import Literal

import numpy as np
from scipy import sparse

from rgbdgpu.compute import Backend
from rgbdgpu.compute.cuml_svm import fit_linear_svc, linear_svc
from rgbdgpu.core.errors import UserError

Solver = Literal["cuml", "sklearn"]


def choose_solver(wanted: Solver | Literal["auto"], backend: Backend) -> Solver:
    if wanted == "cuml":
        if backend.name != "cuda":
            raise UserError("train.solver=cuml needs the CUDA backend; on a CPU use train.solver=sklearn")
        linear_svc()
    if wanted != "auto":
        return wanted
    try:
        return choose_solver("cuml", backend)
    except UserError:
        return "sklearn"


def fit_svm(features: sparse.csr_array, is_person: np.ndarray, c: float, solver: Solver) -> tuple[np.ndarray, float]:
    """The weights and the bias."""
    objective = {"penalty": "l2", "loss": "squared_hinge", "C": c, "fit_intercept": True}
    labels = is_person.astype(np.int32)
    if solver == "cuml":
        # cuML leaves the bias out of the penalty unless told, and its `tol` bounds the square of a mean gradient.
        own = {"penalized_intercept": True, "tol": 1e-9, "max_iter": 10_000, "output_type": "numpy"}
        svm = fit_linear_svc(features, labels, **objective, **own)
    else:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(**objective, dual=True, tol=1e-2, max_iter=10_000, random_state=0).fit(features, labels)
    return svm.coef_[0].astype(float), float(svm.intercept_[0])
