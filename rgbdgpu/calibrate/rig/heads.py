"""What one depth camera contributes to placing a rig: the heads that it saw and its room, in its own floor frame.

Places and velocities on the floor are complex numbers, x + iy.
"""

import cmath
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from rgbdgpu.calibrate.floor.cloud import Cloud
from rgbdgpu.core.blocks import DetectionBlock
from rgbdgpu.geometry.pose import Pose, transform

_FASTEST_M_S, _JITTER_M, _LONGEST_STEP_S = 2.0, 0.15, 1.6
_PLACE_M, _VISIT_S, _FIXTURE_SHARE = 0.3, 3.0, 0.6
_SURE_RANGE_M, _EDGE_M = 5.5, 0.2
ALIKE_M = 0.15
"""Two sightings of one head differ in height by less."""
_UPRIGHT, _WALLS_M = 0.35, (0.2, 2.2)


class Planar(NamedTuple):
    """Takes one camera's places and times to another's, or to the rig's: a turn, then a shift, and a later clock."""

    shift_m: complex = 0j
    turn_rad: float = 0.0
    lag_s: float = 0.0

    def __call__(self, places_m: Any) -> Any:
        return self.turn * places_m + self.shift_m

    def __matmul__(self, first: "Planar") -> "Planar":
        return Planar(self(first.shift_m), self.turn_rad + first.turn_rad, self.lag_s + first.lag_s)

    @property
    def turn(self) -> complex:
        return cmath.exp(1j * self.turn_rad)

    @property
    def inverse(self) -> "Planar":
        return Planar(-self.shift_m / self.turn, -self.turn_rad, -self.lag_s)


@dataclass(frozen=True)
class Heads:
    pose: Pose
    room: Cloud
    step_s: float
    """From one frame to the next, where they follow each other."""
    frames_s: np.ndarray
    """The times of the frames that were looked at, by the clock that the rig file states."""
    frame: np.ndarray
    """This and the next two have a row for each head, in order of time."""
    place_m: np.ndarray
    height_m: np.ndarray

    @classmethod
    def of(cls, found: DetectionBlock, pose: Pose, room: Cloud, step_s: float) -> Self:
        """Without what is nearly always there, such as a mannequin."""
        frame, sure = np.repeat(np.arange(len(found)), np.diff(found.start)), found.score > 0
        tree = KDTree(found.xy_m[sure])
        sure[sure] = tree.query_ball_point(tree.data, _PLACE_M / 2, return_length=True) < _FIXTURE_SHARE * len(found)
        return cls(pose, room, step_s, found.time_s, frame[sure], found.xy_m[sure] @ (1, 1j), found.height_m[sure])

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def time_s(self) -> np.ndarray:
        return self.frames_s[self.frame]

    @cached_property
    def votes(self) -> np.ndarray:
        """The heads of one visit to a place share a vote, so that a walk counts by its length and not by its time."""
        tree = KDTree(np.column_stack([self.place_m.real, self.place_m.imag, self.time_s * _PLACE_M / _VISIT_S]))
        return 1 / tree.query_ball_point(tree.data, _PLACE_M, return_length=True)

    @cached_property
    def velocity_m_s(self) -> np.ndarray:
        """From the nearest heads in the frames before and after; 0 where there are none."""
        one, later = self.in_frames(np.arange(len(self)), self.frame + 1)
        step_m, step_s = self.place_m[later] - self.place_m[one], self.time_s[later] - self.time_s[one]
        near = (np.abs(step_m) < _JITTER_M + _FASTEST_M_S * step_s) & (step_s < _LONGEST_STEP_S)
        near &= np.abs(self.height_m[later] - self.height_m[one]) < ALIKE_M
        linked = mutually_nearest(one, later, np.where(near, np.abs(step_m), np.inf))
        way_m, way_s = np.zeros(len(self), complex), np.zeros(len(self))
        for end in (one[linked], later[linked]):
            way_m[end] += step_m[linked]
            way_s[end] += step_s[linked]
        return way_m / np.maximum(way_s, 1e-3)

    @cached_property
    def noise_m(self) -> np.ndarray:
        """Of each place. A head that the image's edge cuts is found too far in."""
        lens, round_m = self.room.lens, self._round_m(self.place_m, self.height_m)
        columns, rows = lens.project_rays(*round_m[:2] / round_m[2])
        is_whole = ((columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)).all(axis=1)
        return np.where(is_whole, 0.02, 0.12) + 0.0005 * np.abs(self.place_m) ** 2

    @cached_property
    def walls(self) -> tuple[KDTree, np.ndarray]:
        """The points of the room's upright surfaces, and their normals on the floor plan."""
        matrix = self.pose.world_from_camera
        points_m, normals = transform(matrix, self.room.points_m), self.room.normals @ matrix[:3, :3].T
        upright = normals.any(axis=1) & (np.abs(normals[:, 2]) < _UPRIGHT)
        upright &= (_WALLS_M[0] < points_m[:, 2]) & (points_m[:, 2] < _WALLS_M[1])
        return KDTree(points_m[upright]), np.exp(1j * np.arctan2(normals[upright, 1], normals[upright, 0]))

    def frames_at(self, times_s: np.ndarray) -> np.ndarray:
        """The nearest frame to each time, or -1 if none is near."""
        if not len(self.frames_s):
            return np.full(len(times_s), -1)
        nearest = np.searchsorted((self.frames_s[1:] + self.frames_s[:-1]) / 2, times_s)
        return np.where(np.abs(self.frames_s[nearest] - times_s) <= 0.6 * self.step_s, nearest, -1)

    def in_frames(self, keys: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key, repeated for every head in its frame; and those heads."""
        first, end = self.frame.searchsorted(frames), self.frame.searchsorted(frames, "right")
        counts = end - first
        return np.repeat(keys, counts), np.repeat(end - counts.cumsum(), counts) + np.arange(counts.sum())

    def clearance_m(self, places_m: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
        """How far beyond each point it sees the room: negative where the point is hidden, NaN out of view."""
        return self.room.clearance_m(self._seen_m(places_m, heights_m))

    def sees(self, places_m: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
        """Which of these heads would be in plain view: near, well inside the image, and hidden by no fixture."""
        round_m = self._round_m(places_m, heights_m)
        return ((self.room.clearance_m(round_m) > _EDGE_M) & (round_m[2] < _SURE_RANGE_M)).all(axis=1)

    def _seen_m(self, places_m: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
        """(3, n), in the camera frame."""
        return transform(self.pose.camera_from_world, np.column_stack([places_m.real, places_m.imag, heights_m])).T

    def _round_m(self, places_m: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
        """(3, n, 4): to the left, to the right, above and below the middle of each head, in the camera frame."""
        steps_m = _EDGE_M * np.array([(1, -1, 0, 0), (0, 0, 1, -1), (0, 0, 0, 0)])
        return self._seen_m(places_m, heights_m - _EDGE_M / 2)[..., None] + steps_m[:, None]


def mutually_nearest(one: np.ndarray, other: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """Which pairs of indices are the nearest for both of their members. None that is infinitely far apart is."""
    order = np.argsort(apart, kind="stable")
    of_one, of_other = (order[np.unique(own[order], return_index=True)[1]] for own in (one, other))
    best = np.intersect1d(of_one, of_other)
    return best[np.isfinite(apart[best])]
