"""The planes of a cloud, by 3D Hough vote and least-squares refit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pydantic import ValidationError

from rgbdgpu.calibrate.floor.cloud import slack_m
from rgbdgpu.geometry.pose import Pose

_DIRECTIONS = 800  # about 7 degrees apart
_DISTANCE_BINS = 160
_BIN_RATIO = 1.06  # distance bins grow with distance, as the noise does
_NEAREST_M = 0.02
_VOTE_COS = np.cos(np.radians(14))
_MEMBER_COS = np.cos(np.radians(30))
_VOTERS_AT_ONCE = 100  # so that their cosines stay in the cache
_MOST_PEAKS = 20
_LEAST_POINTS = 25
_REFITS = 6


class Points(Protocol):
    """Round an origin in open air, with their normals towards it, and how far each may stray from its plane."""

    @property
    def points_m(self) -> np.ndarray: ...

    @property
    def normals(self) -> np.ndarray: ...

    @property
    def slacks_m(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Plane:
    normal: np.ndarray
    """Towards the camera."""
    distance_m: float

    @classmethod
    def below(cls, pose: Pose) -> "Plane":
        return cls(pose.up, pose.height_m)

    @property
    def pose(self) -> Pose | None:
        """Of a camera over this floor, unless that is absurd."""
        try:
            return Pose.from_up(self.normal, self.distance_m)
        except ValidationError:
            return None

    @property
    def angles_deg(self) -> tuple[float, float]:
        """Down and roll, as in a `Pose`, even of an absurd one."""
        x, y, z = self.normal
        return np.degrees(np.arctan2(-z, np.hypot(x, y))), np.degrees(np.arctan2(x, -y))

    def as_yaml(self) -> str:
        return "{{height_m: {:.2f}, down_deg: {:z.1f}, roll_deg: {:z.1f}}}".format(self.distance_m, *self.angles_deg)

    def apart_deg(self, other: "Plane") -> float:
        return float(np.degrees(np.arccos(np.clip(self.normal @ other.normal, -1, 1))))

    def heights_m(self, points_m: np.ndarray) -> np.ndarray:
        return points_m @ self.normal + self.distance_m

    def stretched(self, stretch: np.ndarray) -> "Plane":
        """The plane through its points, once their x, y and z are that much longer."""
        length = float(np.linalg.norm(self.normal / stretch))
        return Plane(self.normal / stretch / length, self.distance_m / length)

    def touches(self, points_m: np.ndarray) -> np.ndarray:
        return np.abs(self.heights_m(points_m)) < slack_m(points_m[..., 2])

    def hides(self, points_m: np.ndarray) -> np.ndarray:
        """Which points lie so far beyond the plane that they could not be seen if it were solid."""
        return self.heights_m(points_m) < -3 * slack_m(points_m[..., 2])

    def members(self, cloud: Points) -> np.ndarray:
        """Which points lie on the plane and face as it does; the foot of a wall only lies on it."""
        return (np.abs(self.heights_m(cloud.points_m)) < cloud.slacks_m) & (cloud.normals @ self.normal > _MEMBER_COS)


def find_planes(cloud: Points) -> list[Plane]:
    """Take the accumulator's peak, refit it, withdraw its points' votes, and repeat."""
    directions = _sphere(_DIRECTIONS)
    voters, cells = _votes(cloud, directions)
    free = np.ones(len(cloud.points_m), bool)
    explained = ~free
    planes = []
    for _ in range(_MOST_PEAKS):
        peak = int(np.bincount(cells, minlength=1).argmax())
        seeds = voters[cells == peak]
        if len(seeds) < _LEAST_POINTS:
            break
        normal = directions[peak // _DISTANCE_BINS]
        plane = _refit(Plane(normal, -float(np.median(cloud.points_m[seeds] @ normal))), cloud, free)
        members = plane.members(cloud) & free
        # The blurred crease between two planes looks like a third, whose points all lie close to those two.
        if members.sum() >= _LEAST_POINTS and explained[members].mean() < 0.8:
            planes.append(plane)
            explained |= np.abs(plane.heights_m(cloud.points_m)) < 2 * cloud.slacks_m
        free[members] = free[seeds] = False
        left = free[voters]
        voters, cells = voters[left], cells[left]
    return planes


def _sphere(count: int) -> np.ndarray:
    """Evenly spread unit vectors: a Fibonacci lattice."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z], axis=-1)


def _votes(cloud: Points, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each flat point votes for the planes through it that face roughly as it does: (point, accumulator cell)."""
    flat, across = np.flatnonzero(cloud.normals.any(axis=1)), directions.T.astype(np.float32, "C")
    alike = np.empty((len(flat), len(directions)), bool)
    for first in range(0, len(flat), _VOTERS_AT_ONCE):
        some = slice(first, first + _VOTERS_AT_ONCE)
        np.greater(cloud.normals[flat[some]].astype(np.float32) @ across, np.float32(_VOTE_COS), out=alike[some])
    voter, direction = np.divmod(np.flatnonzero(alike), len(directions))
    voters = flat[voter]
    distances_m = -np.einsum("ij,ij->i", cloud.points_m.take(voters, axis=0), directions.take(direction, axis=0))
    bins = np.log(np.maximum(distances_m / _NEAREST_M, 1)) / np.log(_BIN_RATIO)
    return voters, direction * _DISTANCE_BINS + np.minimum(bins.astype(int), _DISTANCE_BINS - 1)


def _refit(plane: Plane, cloud: Points, free: np.ndarray) -> Plane:
    """Total least squares, reweighted by Tukey's biweight so that rugs and plinths do not pull."""
    facing = free & (cloud.normals @ plane.normal > _MEMBER_COS)
    points_m, slacks_m = cloud.points_m[facing], cloud.slacks_m[facing]
    for _ in range(_REFITS):
        weights = np.maximum(1 - (plane.heights_m(points_m) / (1.5 * slacks_m)) ** 2, 0) ** 2
        if np.count_nonzero(weights) < _LEAST_POINTS:
            break
        centre_m = weights @ points_m / weights.sum()
        offsets_m = points_m - centre_m
        normal = np.linalg.eigh(offsets_m.T * weights @ offsets_m).eigenvectors[:, 0]
        plane = Plane(-np.copysign(1, normal @ centre_m) * normal, abs(float(normal @ centre_m)))
    return plane
