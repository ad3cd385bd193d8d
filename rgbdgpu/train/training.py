"""Train in rounds. After the first, only the non-people that the model nearly takes are kept: the others lie
beyond the SVM's margin and would not change it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from rgbdgpu.compute import Backend, frame_by_frame
from rgbdgpu.compute.cuml_svm import OutOfMemory
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import no_color
from rgbdgpu.core.parallel import ordered_map
from rgbdgpu.detect import Detector, DetectorSettings
from rgbdgpu.detect.model import Model, features_to_train
from rgbdgpu.simulate import training_shot
from rgbdgpu.train.labels import OTHER, PERSON, Mark, label
from rgbdgpu.train.samples import Samples
from rgbdgpu.train.settings import TrainSettings
from rgbdgpu.train.svm import choose_solver, fit_svm

_HARD_SCORE = -1.1
_GROWTH = 4
_SHOTS_A_JOB = 12
_ENOUGH_HEAD = 0.4
_DOUBT_M = 0.35
_COLORLESS_EVERY = 7  # so that a model that uses colour also knows frames without


def train(
    detector: DetectorSettings,
    settings: TrainSettings,
    backend: Backend,
    recorded: Sequence[Samples] = (),
    progress: Callable[[int], object] = int,
    say: Callable[[str], object] = print,
) -> Model:
    """On simulated shots and any `recorded` samples. `progress` is told how many more shots are done."""
    solver, features = choose_solver(settings.solver, backend), features_to_train(detector)
    weights, bias = np.zeros(features.views * features.length), 0.0
    untrained = Model(training={}, features=features, bias=0, weights=tuple(weights))
    new_detector = partial(Detector, settings=detector, backend=frame_by_frame(backend), model=untrained)
    parts, done = list(recorded), 0
    for rounds_left in reversed(range(settings.rounds)):
        shots = range(done, max(settings.shots // _GROWTH**rounds_left, _SHOTS_A_JOB))
        jobs = [shots[first : first + _SHOTS_A_JOB] for first in range(0, len(shots), _SHOTS_A_JOB)]
        mine = partial(
            _mine, seed=settings.seed, new_detector=new_detector, backend=backend, weights=weights, bias=bias
        )
        for job, part in zip(jobs, ordered_map(mine, jobs, backend.lanes), strict=True):
            parts.append(part)
            progress(len(job))
        parts, done = [samples := Samples.join(parts)], shots.stop
        if len(set(samples.is_person)) < 2:
            raise UserError("these settings give no candidates on people, or none elsewhere; check detector.crowns")
        fit = partial(fit_svm, samples.features, samples.is_person, settings.c)
        try:
            weights, bias = fit(solver)
        except OutOfMemory as error:
            if settings.solver != "auto":
                raise UserError(f"{error}; use train.solver=sklearn, or fewer train.shots") from None
            say(f"{error}; scikit-learn takes over")
            weights, bias = fit(solver := "sklearn")
    people = int(samples.is_person.sum())
    facts = {
        "data": "simulated and recorded" if recorded else "simulated",
        **settings.model_dump(exclude={"recorded_frames"}),
        "solver": solver,
    }
    facts |= {"people": people, "others": len(samples.is_person) - people}
    return Model(training=facts, features=features, bias=round(bias, 5), weights=tuple(weights.round(5)))


def _mine(
    shots: range, seed: int, new_detector: Callable[..., Detector], backend: Backend, weights: np.ndarray, bias: float
) -> Samples:
    parts = []
    for index in shots:
        shot = training_shot(seed, index, backend)
        frame = shot.frame if index % _COLORLESS_EVERY else replace(shot.frame, load_color=no_color)
        places_m, features = new_detector(shot.camera, shot.pose).candidates(frame)
        marks = [Mark(p.x_m, p.y_m, p.crown_m, p.head_visible >= _ENOUGH_HEAD) for p in shot.people]
        labels, rows = label(places_m, marks, _DOUBT_M), sparse.csr_array(features)
        kept = (labels == PERSON) | ((labels == OTHER) & (rows @ weights + bias > _HARD_SCORE))
        parts.append(Samples(rows[np.flatnonzero(kept)], labels[kept] == PERSON))
    return Samples.join(parts)
