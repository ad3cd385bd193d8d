"""Liu's tracker as printed: a Kalman filter, greedy matching in a fixed gate, instant births, and a fixed memory."""

import math
from copy import copy
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rgbdgpu.core.blocks import DetectionBlock, TrackBlock
from rgbdgpu.core.frames import Detections, Person, TrackedFrame
from rgbdgpu.core.schema import Array, Schema
from rgbdgpu.track.settings import PaperTrackerSettings

_SUMMED_AXES = {"joint": (), "color": (0,), "height": (1,)}
_POSITION = np.eye(4)[::2]


@dataclass
class PaperTrack:
    id: int
    origin_m: Array
    seen_s: float
    mean: Array
    """x, vx, y, vy."""
    covariance: Array
    appearance: Array | None = None
    static: bool = True


class PaperState(Schema):
    method: Literal["paper"] = "paper"
    tracks: tuple[PaperTrack, ...] = ()
    ids_given: int = 0
    latest_s: float | None = None
    present: tuple[Person, ...] = ()


class PaperTracker:
    def __init__(self, settings: PaperTrackerSettings, state: PaperState) -> None:
        # filterpy takes a second to import, which the other tracker should not pay.
        from filterpy import common, kalman

        self._settings, self._kalman, self._process_noise = settings, kalman, common.Q_continuous_white_noise
        self._tracks, self._ids_given = list(map(copy, state.tracks)), state.ids_given
        self._latest_s, self._present = state.latest_s, list(state.present)

    def update(self, found: DetectionBlock) -> TrackBlock:
        return TrackBlock.of([self._advance(detections) for detections in found])

    def finish(self) -> TrackBlock:
        return TrackBlock.of([])

    def present(self) -> list[Person]:
        return self._present

    def state(self) -> PaperState:
        tracks, present = tuple(map(copy, self._tracks)), tuple(self._present)
        return PaperState(tracks=tracks, ids_given=self._ids_given, latest_s=self._latest_s, present=present)

    def _advance(self, detections: Detections) -> TrackedFrame:
        settings, time_s = self._settings, detections.time_s
        if self._latest_s is not None and time_s <= self._latest_s:
            raise ValueError(f"frame {detections.frame} at {time_s} s is not later than the one before it")
        found, self._latest_s = detections.where(detections.score > settings.min_score), time_s
        looks = [self._histogram(found, index) for index in range(len(found))]
        self._tracks = [track for track in self._tracks if time_s - track.seen_s <= settings.max_gap_s]
        owners = self._match(found, looks)
        people = []
        for index, xy_m in enumerate(found.xy_m):
            track = self._correct(owners[index], time_s, xy_m) if index in owners else self._start(time_s, xy_m)
            if looks[index] is not None:
                track.appearance = looks[index]
            x_m, y_m = track.mean[::2].tolist()
            track.static &= math.dist((x_m, y_m), track.origin_m) <= settings.static_radius_m
            people.append(Person(track.id, x_m, y_m, float(found.height_m[index]), True, track.static))
        self._present = sorted(people)
        return TrackedFrame(detections.frame, time_s, self._present)

    def _histogram(self, found: Detections, index: int) -> np.ndarray | None:
        if found.appearance is None or not found.appearance[index].any():
            return None
        return found.appearance[index].sum(axis=_SUMMED_AXES[self._settings.histogram])

    def _match(self, found: Detections, looks: list[np.ndarray | None]) -> dict[int, PaperTrack]:
        """Each detection's track; the most similar pair goes first."""
        settings, tracks, pairs = self._settings, self._tracks, []
        for row, track in enumerate(tracks):
            predicted_m = track.mean[::2] + (found.time_s - track.seen_s) * track.mean[1::2]
            for index, distance_m in enumerate(np.linalg.norm(found.xy_m - predicted_m, axis=1).tolist()):
                if distance_m <= settings.gate_m:
                    pairs.append((-similarity(track.appearance, looks[index], distance_m, settings), row, index))
        owners: dict[int, int] = {}
        for _, row, index in sorted(pairs):
            if index not in owners and row not in owners.values():
                owners[index] = row
        return {index: tracks[row] for index, row in owners.items()}

    def _start(self, time_s: float, xy_m: np.ndarray) -> PaperTrack:
        variances = [self._settings.position_noise_m**2, self._settings.speed_m_s**2] * 2
        self._ids_given += 1
        self._tracks.append(PaperTrack(self._ids_given, xy_m, time_s, xy_m @ _POSITION, np.diag(variances)))
        return self._tracks[-1]

    def _correct(self, track: PaperTrack, time_s: float, xy_m: np.ndarray) -> PaperTrack:
        step_s, settings = time_s - track.seen_s, self._settings
        transition = np.eye(4) + np.diag([step_s, 0, step_s], 1)
        noise = self._process_noise(2, step_s, settings.acceleration_density_m2_s3, block_size=2)
        predicted = self._kalman.predict(track.mean, track.covariance, transition, noise)
        measurement_noise = settings.position_noise_m**2 * np.eye(2)
        track.mean, track.covariance = self._kalman.update(*predicted, xy_m, measurement_noise, _POSITION)
        track.seen_s = time_s
        return track


def similarity(a: np.ndarray | None, b: np.ndarray | None, distance_m: float, settings: PaperTrackerSettings) -> float:
    """The paper's zeta. Without colour only the distance speaks."""
    rho = 0.0 if a is None or b is None else math.exp(-settings.mu * (1 - np.sqrt(a * b).sum()) ** 2)
    phi = math.exp(-settings.nu_per_cm * 100 * distance_m)
    return settings.gamma * rho + (1 - settings.gamma) * phi
