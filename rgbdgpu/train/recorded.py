"""Samples from the user's own recording: its first part to learn from, and its last to judge the result on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rgbdgpu.compute import Backend, frame_by_frame
from rgbdgpu.core.errors import UserError
from rgbdgpu.detect import Detector, DetectorSettings
from rgbdgpu.detect.model import Model
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import Site
from rgbdgpu.sources import Recording
from rgbdgpu.train.labels import PERSON, UNSURE, label
from rgbdgpu.train.marks import Marks
from rgbdgpu.train.samples import Recorded, Samples
from rgbdgpu.train.training import untrained

_DOUBT_M = 0.5  # as far as evaluation lets a result lie from the truth
_HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Verdict:
    """Of a model on labelled candidates, by shape alone."""

    people: int
    misses: int
    false_alarms: int
    break_even: float


def judge(model: Model, samples: Samples) -> Verdict:
    scores, is_person = samples.scores(model), samples.is_person
    people = int(is_person.sum())
    best = is_person[np.argsort(-scores, kind="stable")[:people]]
    misses, false_alarms = int((scores[is_person] <= 0).sum()), int((scores[~is_person] > 0).sum())
    return Verdict(people, misses, false_alarms, float(best.mean()))


def recorded_samples(
    recording: Recording,
    mount: Mount,
    site: Site,
    marks: Marks,
    detector: DetectorSettings,
    backend: Backend,
) -> Recorded:
    heads = Detector(recording.camera, mount.pose, detector, frame_by_frame(backend), model=untrained(detector))
    parts = []
    for frame in (frame for frame in recording if frame.index in marks.by_frame):
        places_m, features = heads.candidates(frame)
        places_m = np.column_stack([mount.to_world(places_m[:, :2]), places_m[:, 2:]])
        labels = label(places_m, marks.by_frame[frame.index], _DOUBT_M)
        known = site.covers(places_m[:, :2]) & (labels != UNSURE)
        parts.append(Samples(sparse.csr_array(features[known]), labels[known] == PERSON))
    people_so_far = np.cumsum([part.is_person.sum() for part in parts])
    if not people_so_far.any():
        cause = "the truth marks no head that the camera sees" if marks.from_truth else "nobody walks through it"
        raise UserError(f"{recording.path}: there is nobody to learn from: {cause}")

    # The cut follows the people, so that both parts hold some however unevenly they come.
    cut = int(np.searchsorted(people_so_far, (1 - _HELD_OUT_SHARE) * people_so_far[-1], "right"))
    if cut == 0:
        raise UserError(f"{recording.path}: people are in too few frames to learn from some and judge on others")
    return Recorded(Samples.join(parts[:cut]), Samples.join(parts[cut:]))
