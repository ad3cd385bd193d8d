"""Every place where the floor could be: planes that bound the room, and floors that would be out of sight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.floor.cloud import Cloud, slack_m
from rgbdgpu.geometry.floor.planes import Plane

_PARALLEL_COS = np.cos(np.radians(20))
_SQUARE_COS = np.cos(np.radians(80))
_LEAST_SHARE = 0.01  # a smaller patch may be a reflection, and its tilt is mostly noise
_SAME_LEVEL_M = 0.3  # lower than any seat or bed


@dataclass(frozen=True)
class Candidate:
    plane: Plane
    share: float
    """Of the room's points, on the plane; 0 for a floor out of sight."""


def list_candidates(planes: Sequence[Plane], room: Cloud) -> list[Candidate]:
    """Floors out of sight are never accepted. They compete so that a wall cannot win for want of a rival."""
    found = sorted((Candidate(plane, float(plane.members(room).mean())) for plane in planes), key=lambda c: -c.share)
    candidates: list[Candidate] = []
    for candidate in found:
        # Only reflections lie beyond a floor, and more of them where more floor is in view.
        bounding = candidate.plane.hides(room.points_m).mean() < 0.04 + 0.1 * candidate.share
        if (
            bounding
            and candidate.share >= _LEAST_SHARE
            and not any(_same(candidate.plane, other.plane) for other in candidates)
        ):
            candidates.append(candidate)
    for axis in _axes([candidate.plane for candidate in found]):
        for up in (axis, -axis):
            if all(up @ other.plane.normal < _PARALLEL_COS for other in candidates):
                lowest_m = float(np.quantile(room.points_m @ up, 0.005))
                candidates.append(Candidate(Plane(up, -lowest_m), 0.0))
    return candidates


def contents(planes: Sequence[Plane], room: Cloud) -> np.ndarray:
    """Which points are furniture, goods or still people: those in front of every wall, ceiling and floor."""
    inside = np.ones(len(room.points_m), bool)
    for plane in planes:
        # A wall has doors and windows, but more of it is seen than is seen through it.
        if plane.hides(room.points_m).mean() < 0.03 + 0.5 * plane.members(room).mean():
            inside &= plane.heights_m(room.points_m) > 2 * slack_m(room.points_m[:, 2])
    return inside


def is_beneath(plane: Plane, other: Plane, room: Cloud) -> bool:
    """Whether `plane` is a lower storey of `other`: level with it, and well beyond it."""
    members = plane.members(room)
    if plane.normal @ other.normal < _PARALLEL_COS or members.mean() < _LEAST_SHARE:
        return False
    return bool(np.median(other.heights_m(room.points_m[members])) < -_SAME_LEVEL_M)


def _same(one: Plane, other: Plane) -> bool:
    return bool(one.normal @ other.normal > _PARALLEL_COS) and abs(one.distance_m - other.distance_m) < _SAME_LEVEL_M


def _axes(planes: Sequence[Plane]) -> list[np.ndarray]:
    """The directions in which the room is built, from its planes, largest first. One of them is vertical."""
    first = planes[0].normal
    # Where all planes are parallel, an edge of the image stands in for the second direction.
    image_edge = np.eye(3)[np.argmin(np.abs(first[:2]))]
    second = next((plane.normal for plane in planes if abs(plane.normal @ first) < _SQUARE_COS), image_edge)
    third = np.cross(first, second) / np.linalg.norm(np.cross(first, second))
    return [first, np.cross(third, first), third]
