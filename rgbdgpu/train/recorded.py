"""Samples from the user's own recording: its first part to learn from, and its last to judge the result on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rgbdgpu.compute import Backend, frame_by_frame
from rgbdgpu.core.errors import UserError
from rgbdgpu.detect import Detector, DetectorSettings
from rgbdgpu.detect.model import Model
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.sources import Recording
from rgbdgpu.train.labels import OTHER, PERSON, UNSURE, in_static_room, label
from rgbdgpu.train.marks import Marks
from rgbdgpu.train.samples import Samples

_DOUBT_M = 0.5  # as far as evaluation lets a result lie from the truth
_HELD_OUT_SHARE = 0.25
_EASY_SCORE = -1.5


@dataclass(frozen=True)
class Verdict:
    """Of a model on labelled candidates, by shape alone."""

    people: int
    misses: int
    false_alarms: int
    break_even: float


def judge(model: Model, samples: Samples) -> Verdict:
    scores, is_person = samples.features @ np.array(model.weights) + model.bias, samples.is_person
    people = int(is_person.sum())
    best = is_person[np.argsort(-scores, kind="stable")[:people]]
    misses, false_alarms = int((scores[is_person] <= 0).sum()), int((scores[~is_person] > 0).sum())
    return Verdict(people, misses, false_alarms, float(best.mean()))


def recorded_samples(
    recording: Recording,
    pose: Pose,
    site: Site,
    marks: Marks,
    detector: DetectorSettings,
    model: Model,
    backend: Backend,
) -> tuple[Samples, Samples]:
    """Those to learn from, less the non-people that `model` already finds easy, and those held out."""
    weights, heads = (
        np.array(model.weights),
        Detector(recording.camera, pose, detector, frame_by_frame(backend), model=model),
    )
    places_m, features, labels = [], [], []
    for frame in (frame for frame in recording if frame.index in marks.by_frame):
        found_m, rows = heads.candidates(frame)
        covered = site.covers(found_m[:, :2])
        places_m.append(found_m[covered])
        features.append(sparse.csr_array(rows[covered]))
        labels.append(label(found_m[covered], marks.by_frame[frame.index], _DOUBT_M))
    if not any((part == PERSON).any() for part in labels):
        source = "the truth marks no head that the camera sees" if marks.complete else "nobody walks through it"
        raise UserError(f"{recording.path}: there is nobody to learn from: {source}")
    if not marks.complete:
        for part, static in zip(labels, in_static_room(places_m), strict=True):
            part[(part == OTHER) & ~static] = UNSURE

    # The cut follows the people, so that both parts hold some however unevenly they come.
    people_so_far = np.cumsum([(part == PERSON).sum() for part in labels])
    cut = int(np.searchsorted(people_so_far, (1 - _HELD_OUT_SHARE) * people_so_far[-1], "right"))
    if cut == 0:
        raise UserError(f"{recording.path}: people are in too few frames to learn from some and judge on others")
    parts = []
    for index, (rows, part) in enumerate(zip(features, labels, strict=True)):
        worthwhile = (rows @ weights + model.bias > _EASY_SCORE) | (index >= cut)
        kept = np.flatnonzero((part == PERSON) | ((part == OTHER) & worthwhile))
        parts.append(Samples(rows[kept], part[kept] == PERSON))
    return Samples.join(parts[:cut]), Samples.join(parts[cut:])
