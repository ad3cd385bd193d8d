"""Every place where the floor could be, and how much each behaves like one.

Candidates are the planes that bound the room, and floors that would be out of sight. Their scores add up like
log-odds, and do not depend on roll.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rgbdgpu.calibrate.floor.cloud import Cloud, slack_m
from rgbdgpu.calibrate.floor.planes import Plane

_PARALLEL_COS = np.cos(np.radians(20))
_SQUARE_COS = np.cos(np.radians(80))
_LEAST_SHARE = 0.01  # a smaller patch may be a reflection, and its tilt is mostly noise
_SAME_LEVEL_M = 0.3  # lower than any seat or bed
_PLUMB_STEPS_M = np.array([0.15, 0.3, 0.5])
_OPEN_AIR_M = 0.5  # the camera must see this far past a place, so that the far side of a body does not count
_LEVEL_COS = np.cos(np.radians(25))
_SIDE_COS = np.cos(np.radians(45))
_LEAST_MOVING_SHARE = 0.01  # of one frame; far less is flicker
_MOST_PLUMBED = 500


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
    for axis in room_axes([candidate.plane for candidate in found]):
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


def room_axes(planes: Sequence[Plane]) -> list[np.ndarray]:
    """The directions in which the room is built, from its planes, largest first. One of them is vertical."""
    first = planes[0].normal
    # Where all planes are parallel, an edge of the image stands in for the second direction.
    image_edge = np.eye(3)[np.argmin(np.abs(first[:2]))]
    second = next((plane.normal for plane in planes if abs(plane.normal @ first) < _SQUARE_COS), image_edge)
    third = np.cross(first, second) / np.linalg.norm(np.cross(first, second))
    return [first, np.cross(third, first), third]


def floor_score(candidate: Candidate, room: Cloud, contents: np.ndarray, movers: Sequence[Cloud]) -> float:
    """`contents` marks the room's points that are not walls, ceiling or floor."""
    plane = candidate.plane
    in_view = 4 * np.sqrt(candidate.share)  # the camera is aimed at where people walk
    return float(
        in_view + _mounting(plane) + _headroom(plane, room) + _furniture(plane, room, contents) + _people(plane, movers)
    )


def _mounting(plane: Plane) -> float:
    """Cameras that watch people hang 2 to 4 m up and do not look up. A lower one must look level to see heads."""
    height_m, sin_down = plane.distance_m, -plane.normal[2]
    too_low = np.interp(height_m, (0.5, 1, 2.2), (2, 1, 0)) * (2 + 6 * max(sin_down, 0))
    too_high = np.interp(height_m, (4, 6.5), (0, 6))
    return -too_low - too_high - 40 * max(-sin_down - 0.05, 0)


def _headroom(plane: Plane, room: Cloud) -> float:
    """A room is high enough to walk in, and less high than it is long."""
    heights_m, weights = plane.heights_m(room.points_m), _weights(room)
    low_ceiling = weights @ ((room.normals @ plane.normal < -_LEVEL_COS) & (heights_m < 2.2))
    return -4 * np.sqrt(low_ceiling) - 3 * weights @ np.interp(heights_m, (3.5, 4.5), (0, 1))


def _furniture(plane: Plane, room: Cloud, contents: np.ndarray) -> float:
    """Things stay within reach, their tops are at working height, and they have more air over them than under."""
    contents = contents & ~plane.touches(room.points_m)
    weights = _weights(room)[contents]
    weights /= weights.sum() + 0.02  # a few stray points say little
    points_m, facing = room.points_m[contents], room.normals[contents] @ plane.normal
    heights_m = plane.heights_m(points_m)
    within_reach = weights @ np.interp(heights_m, (0.9, 1.5, 1.9, 2.4), (3, 0, 0, -12))
    high_tops = weights @ ((facing > _LEVEL_COS) & (heights_m > 1.6))
    sides = np.abs(facing) < _SIDE_COS
    over, under = (weights[sides] @ _air(room, points_m[sides], way) for way in (plane.normal, -plane.normal))
    return within_reach - 6 * np.sqrt(high_tops) + 3 * (over - under) / (over + under + 0.05)


def _people(plane: Plane, movers: Sequence[Cloud]) -> float:
    """What moves reaches from the floor to head height, and has no air under it."""
    heights_m = np.concatenate([plane.heights_m(mover.points_m) for mover in movers])
    if not len(heights_m):
        return 0.0
    lowest_m, highest_m = np.quantile(heights_m, (0.03, 0.97))
    feet, heads = np.interp(lowest_m, (0.4, 1), (1, 0)), np.interp(highest_m, (1, 1.4, 2, 2.4), (0, 1, 1, 0))
    stride = 1 + len(heights_m) // (_MOST_PLUMBED * len(movers))
    floating = np.concatenate([_air(mover, mover.points_m[::stride], -plane.normal) for mover in movers]).mean()
    trust = len(heights_m) / (len(heights_m) + _LEAST_MOVING_SHARE * movers[0].chosen.size)
    return trust * (3 * feet + 5 * heads - 12 * floating)


def _air(cloud: Cloud, points_m: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """For each point, the share of a short line from it in `direction` that the camera sees to be empty."""
    places_m = np.ascontiguousarray(points_m.T)[:, None] + np.outer(direction, _PLUMB_STEPS_M)[..., None]
    return (cloud.clearance_m(places_m) > _OPEN_AIR_M).mean(axis=0)


def _weights(room: Cloud) -> np.ndarray:
    """By range: between counting pixels, which favours the near, and area, which favours the far and noisy."""
    return room.points_m[:, 2] / room.points_m[:, 2].sum()
