"""Train in rounds. After the first, only the non-people that the model nearly takes are kept: the others lie
beyond the SVM's margin and would not change it. The network, if one is wanted, then learns from the same kind of
samples, and from more shots than the SVM can use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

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
from rgbdgpu.train.network import Inputs, fit_network, joined
from rgbdgpu.train.samples import Recorded, Samples
from rgbdgpu.train.settings import TrainSettings
from rgbdgpu.train.svm import choose_solver, fit_svm

_HARD_SCORE = -1.1
_GROWTH = 4
_NETWORK_FROM_SHOTS, _SVM_SHOTS_BESIDE_NETWORK = 1000, 6000
_DECOY_SHARE = 0.2  # of the shots that only the network sees
_SHOTS_A_JOB = 12
_ENOUGH_HEAD = 0.4
_DOUBT_M = 0.35
_COLORLESS_EVERY = 7  # so that a model that uses colour also knows frames without
_FEWEST_PEOPLE, _FEWEST_OTHERS = 20, 100


def untrained(detector: DetectorSettings) -> Model:
    """It has the features to train, and scores everything 0."""
    features = features_to_train(detector)
    return Model(training={}, features=features, bias=0, weights=(0,) * (features.views * features.length))


def train(
    detector: DetectorSettings,
    settings: TrainSettings,
    backend: Backend,
    recorded: Recorded | None = None,
    progress: Callable[[int], object] = int,
    say: Callable[[str], object] = print,
) -> tuple[Model, Model]:
    """A trial model, which has not seen the recordings' last parts, and the final one, which has.

    `progress` is told how many more shots are done.
    """
    if not settings.shots:
        _require_enough(recorded)
    model, solver = untrained(detector), choose_solver(settings.solver, backend)
    data = " and ".join(name for name, used in (("simulated", settings.shots), ("recorded", recorded)) if used)

    def fit(samples: Samples) -> Model:
        nonlocal solver
        if len(set(samples.is_person)) < 2:
            raise UserError("these settings give no candidates on people, or none elsewhere; check detector.crowns")
        solve = partial(fit_svm, samples.features, samples.is_person, settings.c)
        try:
            weights, bias = solve(solver)
        except OutOfMemory as error:
            if settings.solver != "auto":
                raise UserError(f"{error}; use train.solver=sklearn, or fewer train.shots") from None
            say(f"{error}; scikit-learn takes over")
            weights, bias = solve(solver := "sklearn")
        people = int(samples.is_person.sum())
        facts = {"data": data, **settings.model_dump(exclude={"recorded_frames", "recorded_weight"}), "solver": solver}
        facts |= {"people": people, "others": len(samples.is_person) - people}
        return model.replace(training=facts, bias=round(bias, 5), weights=tuple(weights.round(5)))

    def mined(shots: range, decoys: bool = False) -> Iterator[Samples]:
        jobs = [shots[first : first + _SHOTS_A_JOB] for first in range(0, len(shots), _SHOTS_A_JOB)]
        mine = partial(_mine, detector=detector, settings=settings, backend=backend, model=model, decoys=decoys)
        for job, part in zip(jobs, ordered_map(mine, jobs, backend.lanes), strict=True):
            progress(len(job))
            yield part

    size = model.features.network if settings.shots >= _NETWORK_FROM_SHOTS else None
    svm_shots = min(settings.shots, _SVM_SHOTS_BESIDE_NETWORK) if size else settings.shots
    parts: list[Samples] = []
    done, waiting = 0, recorded.first if recorded else None
    times = settings.recorded_weight if settings.shots else 1
    for rounds_left in reversed(range(settings.rounds)):
        step = _GROWTH**rounds_left
        shots = range(done, min(max(svm_shots // step, _SHOTS_A_JOB), svm_shots))
        parts += mined(shots)
        if waiting:
            due = waiting.is_person | (np.arange(len(waiting.is_person)) % step == 0)
            parts.append(_telling(waiting[due], model).repeated(times))
            waiting = waiting[~due]
        parts, done = [Samples.join(parts)], shots.stop
        model = fit(parts[0])
    last = [_telling(recorded.last, model).repeated(times)] if recorded else []
    final = fit(Samples.join([*parts, *last])) if recorded else model
    if not size:
        return model, final

    lessons: list[tuple[Inputs, np.ndarray]] = []

    def with_network(svm: Model, more: Iterable[Samples]) -> Model:
        lessons.extend((Inputs.of(part.features, svm.features.views), part.is_person) for part in more)
        inputs, is_person = Inputs.join([own for own, _ in lessons]), np.concatenate([own for _, own in lessons])
        network = fit_network(inputs, is_person, svm.features, size, _HARD_SCORE, settings.seed)
        counts = {"people": int(is_person.sum()), "others": int((~is_person).sum())}
        return joined(svm, network).replace(training=svm.training | counts)

    further = range(svm_shots, settings.shots)
    plain = round(len(further) * (1 - _DECOY_SHARE))
    trial = with_network(model, chain(parts, mined(further[:plain]), mined(further[plain:], decoys=True)))
    return trial, with_network(final, last) if recorded else trial


def _require_enough(recorded: Recorded | None) -> None:
    if not recorded:
        raise UserError("train.shots=0 learns from your recordings alone; give at least one, or raise train.shots")
    is_person = np.concatenate([part.is_person for part in recorded])
    people, others = is_person.sum(), (~is_person).sum()
    if people < _FEWEST_PEOPLE or others < _FEWEST_OTHERS:
        raise UserError(
            f"the recordings give {people} samples of people and {others} of other things, but train.shots=0 needs "
            f"at least {_FEWEST_PEOPLE} and {_FEWEST_OTHERS}; give more footage, or raise train.shots"
        )


def _telling(samples: Samples, model: Model) -> Samples:
    """The people, and the others that the model nearly takes."""
    return samples[samples.is_person | (samples.scores(model) > _HARD_SCORE)]


def _mine(
    shots: range, detector: DetectorSettings, settings: TrainSettings, backend: Backend, model: Model, decoys: bool
) -> Samples:
    parts = []
    for index in shots:
        shot, colored = training_shot(settings.seed, index, backend, decoys), index % _COLORLESS_EVERY > 0
        frame = shot.frame if colored else replace(shot.frame, load_color=no_color)
        heads = Detector(shot.camera, shot.pose, detector, frame_by_frame(backend), model=model)
        places_m, features = heads.candidates(frame)
        marks = [Mark(p.x_m, p.y_m, p.crown_m, p.head_visible >= _ENOUGH_HEAD) for p in shot.people]
        labels = label(places_m, marks, _DOUBT_M)
        # Without colour the paper's features are weak, and so heavy a clutter would leave them nobody to find.
        times = np.select([labels == PERSON, labels == OTHER], [1, settings.clutter_weight if colored else 1])
        samples = Samples(sparse.csr_array(features), labels == PERSON)
        parts.append(_telling(samples.repeated(times), model))
    return Samples.join(parts)
