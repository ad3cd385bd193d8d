"""Both uses of cuML. It sums floats in its own order, so these compare within a tolerance."""

from importlib.util import find_spec

import numpy as np
from scipy import sparse

from rgbdgpu.train.svm import Solver, fit_svm
from scripts.gpu_check.rig import DETECTORS, Failed, Rig, Skipped, permissive

C = 0.004
SCORE_TOLERANCE = 1e-3


def fit(rig: Rig) -> str:
    """cuML's gradient of the squared hinge may be half the true one, which acts as C / 2. Worse than that fails."""
    _require_cuml()
    random, (count, length) = np.random.default_rng(0), (500, 20) if rig.small else (20_000, 500)
    features = random.random((count, length), np.float32) * (random.random((count, length)) < 0.3)
    merit = features @ random.normal(size=length) + random.normal(size=count)
    is_person = merit > np.quantile(merit, 0.8)

    def objective(solver: Solver, c: float) -> float:
        weights, bias = fit_svm(sparse.csr_array(features), is_person, c, solver)
        short = np.maximum(1 - np.where(is_person, 1, -1) * (features @ weights + bias), 0)
        return float((weights @ weights + bias**2) / 2 + C * short @ short)

    best = objective("sklearn", C)
    excess, halved = objective("cuml", C) / best - 1, objective("sklearn", C / 2) / best - 1
    report = f"the objective is {excess:+.2%} from scikit-learn's; a fit with C / 2 would be {halved:+.2%}"
    if not excess <= halved + 0.01:
        raise Failed(report)
    return report


def scores(rig: Rig) -> str:
    _require_cuml()
    clip, errors = rig.clip(), []
    for name in DETECTORS:
        settings = permissive(name, "detector.min_separation_m=0")
        found, expected = clip.detect(settings, rig.cuda, "cuml"), clip.detect(settings, rig.cuda)
        for ours, theirs in zip(found, expected, strict=True):
            if sorted(ours.xy_m.tolist()) != sorted(theirs.xy_m.tolist()):
                raise Failed(f"detector={name}, frame {ours.frame}: cuML and the kernel keep different candidates")
            errors += list(np.abs(ours.score - theirs.score))
    report = f"{len(errors)} scores differ from the kernel's by at most {np.max(errors):.1e}"
    if not np.max(errors) <= SCORE_TOLERANCE:
        raise Failed(report)
    return report


def _require_cuml() -> None:
    """One that is installed but cannot be loaded is a failure."""
    if not find_spec("cuml"):
        raise Skipped("cuML is not installed; the extras cuml12 and cuml13 have it")
