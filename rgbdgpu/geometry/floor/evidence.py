"""How much a candidate behaves like a floor, in points that add up like log-odds. Nothing here depends on roll."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.geometry.floor.candidates import Candidate
from rgbdgpu.geometry.floor.cloud import Cloud
from rgbdgpu.geometry.floor.planes import Plane

_PLUMB_STEPS_M = np.array([0.15, 0.3, 0.5])
_OPEN_AIR_M = 0.5  # the camera must see this far past a place, so that the far side of a body does not count
_LEVEL_COS = np.cos(np.radians(25))
_SIDE_COS = np.cos(np.radians(45))
_LEAST_MOVING_SHARE = 0.01  # of one frame; far less is flicker
_MOST_PLUMBED = 500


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
    return (cloud.clearance_m(points_m + _PLUMB_STEPS_M[:, None, None] * direction) > _OPEN_AIR_M).mean(axis=0)


def _weights(room: Cloud) -> np.ndarray:
    """By range: between counting pixels, which favours the near, and area, which favours the far and noisy."""
    return room.points_m[:, 2] / room.points_m[:, 2].sum()
