"""Liu's tracker as printed: greedy matching in a fixed gate, instant births, and a fixed memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.motion import ConstantVelocity, State
from rgbdgpu.track.people import Person, TrackedFrame
from rgbdgpu.track.settings import PaperTrackerSettings

_SUMMED_AXES = {"joint": (), "color": (0,), "height": (1,)}


@dataclass
class _Track:
    id: int
    origin_m: np.ndarray
    state: State
    appearance: np.ndarray | None = None
    static: bool = True


class PaperTracker:
    def __init__(self, settings: PaperTrackerSettings) -> None:
        self._settings, self._motion = settings, ConstantVelocity(settings)
        self._tracks: list[_Track] = []
        self._ids = count(1)

    def track(self, frames: Iterable[Detections]) -> Iterator[TrackedFrame]:
        return (TrackedFrame(detections, self._update(detections)) for detections in frames)

    def _update(self, detections: Detections) -> list[Person]:
        settings, time_s = self._settings, detections.time_s
        found = detections.where(detections.score > settings.min_score)
        looks = [self._histogram(found, index) for index in range(len(found))]
        self._tracks = [track for track in self._tracks if time_s - track.state.time_s <= settings.max_gap_s]
        predictions = [self._motion.predict(track.state, time_s) for track in self._tracks]
        owners = self._match(predictions, found, looks)
        people = []
        for index, xy_m in enumerate(found.xy_m):
            if index in owners:
                track = self._tracks[owners[index]]
                track.state = self._motion.correct(predictions[owners[index]], xy_m)
            else:
                track = _Track(next(self._ids), xy_m, self._motion.start(time_s, xy_m))
                self._tracks.append(track)
            if looks[index] is not None:
                track.appearance = looks[index]
            x_m, y_m = track.state.xy_m.tolist()
            track.static &= math.dist((x_m, y_m), track.origin_m) <= settings.static_radius_m
            people.append(Person(track.id, x_m, y_m, float(found.height_m[index]), True, track.static))
        return sorted(people)

    def _histogram(self, found: Detections, index: int) -> np.ndarray | None:
        if found.appearance is None or not found.appearance[index].any():
            return None
        return found.appearance[index].sum(axis=_SUMMED_AXES[self._settings.histogram])

    def _match(self, predictions: list[State], found: Detections, looks: list[np.ndarray | None]) -> dict[int, int]:
        """Each detection's track; the most similar pair goes first."""
        pairs = []
        for owner, (track, predicted) in enumerate(zip(self._tracks, predictions, strict=True)):
            for index, distance_m in enumerate(np.linalg.norm(found.xy_m - predicted.xy_m, axis=1)):
                if distance_m <= self._settings.gate_m:
                    pairs.append(
                        (-similarity(track.appearance, looks[index], distance_m, self._settings), owner, index)
                    )
        owners: dict[int, int] = {}
        for _, owner, index in sorted(pairs):
            if index not in owners and owner not in owners.values():
                owners[index] = owner
        return owners


def similarity(a: np.ndarray | None, b: np.ndarray | None, distance_m: float, settings: PaperTrackerSettings) -> float:
    """The paper's zeta. Without colour only the distance speaks."""
    rho = 0.0 if a is None or b is None else math.exp(-settings.mu * (1 - np.sqrt(a * b).sum()) ** 2)
    phi = math.exp(-settings.nu_per_cm * 100 * distance_m)
    return settings.gamma * rho + (1 - settings.gamma) * phi
