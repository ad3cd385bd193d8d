"""Where the people are in some frames of a recording: by a truth file, or by the tracker's own best work."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from rgbdgpu.core.frames import Detections, Person, TrackedFrame
from rgbdgpu.core.timeline import Step
from rgbdgpu.geometry.visibility import CROWN_TO_MIDDLE_M
from rgbdgpu.train.labels import Mark, in_static_room

_LONG_S, _LONG_M = 2.0, 1.5
# A static track may be a person who sits still, unless it looks little like one and the recording is long.
_PERSON_SCORE, _LONGEST_STILL_S = 0.7, 60.0


@dataclass(frozen=True)
class Marks:
    by_frame: dict[int, list[Mark]]
    from_truth: bool


@dataclass
class _Life:
    first: Person
    first_s: float
    length_s: float = 0.0
    reach_m: float = 0.0
    score_sum: float = 0.0
    sightings: int = 0
    static: bool = True


def spread(frames: np.ndarray, most: int) -> list[int]:
    return frames[np.linspace(0, len(frames) - 1, min(most, len(frames))).round().astype(int)].tolist()


def marks_from_truth(truth: pd.DataFrame, most_frames: int) -> Marks:
    by_frame: dict[int, list[Mark]] = {frame: [] for frame in spread(np.unique(truth["frame"]), most_frames)}
    people = truth[truth["frame"].isin(by_frame)].dropna(subset=["x_m", "y_m"])
    crowns_m = pd.to_numeric(people.reindex(columns=["head_z_m"])["head_z_m"], errors="coerce") + CROWN_TO_MIDDLE_M
    columns = people["frame"], people["x_m"], people["y_m"], crowns_m, people["scored"]
    for frame, x_m, y_m, crown_m, scored in zip(*columns, strict=True):
        by_frame[frame].append(Mark(x_m, y_m, crown_m, bool(scored)))
    return Marks(by_frame, from_truth=True)


def marks_from_tracks(steps: Iterable[Step], wanted: Iterable[int]) -> Marks:
    """Long, moving tracks are people for sure. Most other tracks are left in doubt.

    So is every detection, however weak, that is no part of the static room: it may be somebody who was never tracked.
    """
    lives: dict[int, _Life] = {}
    people: dict[int, list[Person]] = {}
    detected_m: list[np.ndarray] = []
    chosen, duration_s = set(wanted), 0.0
    for frame, found in _with_detections(steps):
        duration_s = frame.time_s
        for person in frame.people:
            _extend(lives.setdefault(person.track_id, _Life(person, frame.time_s)), person, found)
        if frame.frame in chosen:
            people[frame.frame] = frame.people
            detected_m.append(np.column_stack([found.xy_m, found.height_m]))

    def is_furniture(life: _Life) -> bool:
        return life.static and duration_s >= _LONGEST_STILL_S and life.score_sum < _PERSON_SCORE * life.sightings

    def mark(person: Person, life: _Life) -> Mark:
        walked = life.length_s >= _LONG_S and life.reach_m >= _LONG_M
        return Mark(person.x_m, person.y_m, person.height_m, walked and person.observed)

    by_frame = {
        frame: [mark(p, lives[p.track_id]) for p in present if not is_furniture(lives[p.track_id])]
        for frame, present in people.items()
    }
    for marks, places_m, static in zip(by_frame.values(), detected_m, in_static_room(detected_m), strict=True):
        marks += [Mark(x_m, y_m, crown_m, sure=False) for x_m, y_m, crown_m in places_m[~static].tolist()]
    return Marks(by_frame, from_truth=False)


def _with_detections(steps: Iterable[Step]) -> Iterator[tuple[TrackedFrame, Detections]]:
    waiting: deque[Detections] = deque()
    for step in steps:
        waiting += step.found.without_appearance()
        for frame in chain.from_iterable(step.final):
            yield frame, waiting.popleft()


def _extend(life: _Life, person: Person, found: Detections) -> None:
    life.length_s, life.static = found.time_s - life.first_s, person.static
    life.reach_m = max(life.reach_m, float(np.hypot(person.x_m - life.first.x_m, person.y_m - life.first.y_m)))
    if person.observed:
        life.score_sum += found.score[np.linalg.norm(found.xy_m - (person.x_m, person.y_m), axis=1).argmin()]
        life.sightings += 1
