"""The floor that people stand on, from their axes, feet and heads together with the room's planes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rgbdgpu.calibrate.floor.candidates import list_candidates, room_axes
from rgbdgpu.calibrate.floor.cloud import Cloud
from rgbdgpu.calibrate.floor.planes import Plane
from rgbdgpu.calibrate.walkers.bodies import Bodies
from rgbdgpu.calibrate.walkers.shapes import ADULT_M, LEAST_PEOPLE, full_length, shapes_over, standing

_SAME_COS, _LEVEL_COS = np.cos(np.radians(25)), np.cos(np.radians(30))
_AS_MANY, _RIVAL = 0.6, 0.6
_MOST_SUNKEN_SHARE, _LEAST_SHARE, _LEAST_STANDING_SHARE = 0.1, 0.01, 0.15
_MOST_BODIES, _REFITS, _LEAST_HEIGHT_M = 120, 6, 0.4


class WalkedFloor(NamedTuple):
    plane: Plane
    people: int
    """How many bodies stand on it."""
    residual_m: float | None
    """Of the feet and the floor in view. With neither, it is only guessed to lie an adult's stature below the heads."""

    @property
    def is_seen(self) -> bool:
        return self.residual_m is not None


def walked_floor(bodies: Bodies, room: Cloud, planes: Sequence[Plane]) -> WalkedFloor | None:
    """The one on which most bodies stand, unless they are too few or another direction does nearly as well."""
    few = bodies.some(_MOST_BODIES)
    in_view = [own.plane for own in list_candidates(planes, room) if own.share] if planes else []
    floors = [*in_view, *(own for own in _unseen_floors(few, room, planes) if _bounds(own, room))]
    # Without a plane to go by, a shoulder or a trolley could pass for somebody's head.
    counts = np.array([standing(floor, few).sum() for floor in in_view], int)
    counts = np.r_[counts, [(standing(own, few) & full_length(own, few)).sum() for own in floors[len(in_view) :]]]
    if counts.max(initial=0) < LEAST_PEOPLE:
        return None
    level = np.array([floor.normal @ floors[counts.argmax()].normal > _SAME_COS for floor in floors])
    if counts[~level].max(initial=0) > _RIVAL * counts.max():
        return None
    shown = (level & (counts >= _AS_MANY * counts.max()))[: len(in_view)]
    floor = in_view[shown.argmax()] if shown.any() else floors[counts.argmax()]
    floor, residual_m = _refit(floor, bodies, room, planes)
    if residual_m is None and floor.distance_m < _LEAST_HEIGHT_M:  # Upside down, hanging clothes look like people.
        return None
    people = standing(floor, bodies)
    return WalkedFloor(floor, int(people.sum()), residual_m) if _are_walkers(floor, bodies, people) else None


def _are_walkers(floor: Plane, bodies: Bodies, people: np.ndarray) -> bool:
    """From above, an arm or somebody who bends can look like a person from the side. Those are few, and stay put."""
    if people.sum() < max(LEAST_PEOPLE, _LEAST_STANDING_SHARE * len(bodies)):
        return False
    shapes, is_from_above = shapes_over(floor, bodies).where(people), floor.angles_deg[0] > 45
    # Rows of goods that roll by can look like people on a wall. Those rise or sink as much as they travel.
    travel_m = np.linalg.norm(shapes.place_m.std(axis=0))
    travels = travel_m > max(0.2 * shapes.stature_m.mean(), 1.5 * np.ptp(np.quantile(shapes.stature_m, (0.25, 0.75))))
    return bool(travels and (is_from_above or (people & full_length(floor, bodies)).sum() >= LEAST_PEOPLE / 2))


def _unseen_floors(bodies: Bodies, room: Cloud, planes: Sequence[Plane]) -> Iterator[Plane]:
    """Either way along the bodies and each of the room's axes: at the feet, or where the heads are an adult's."""
    for axis in (_long_axis(bodies), *(room_axes(planes) if planes else ())):
        for up in (axis, -axis):
            feet_m = -float(np.quantile(bodies.farthest_m(-up) @ up, 0.1))
            heads_m = ADULT_M - float(np.median(bodies.farthest_m(up) @ up))
            yield from (Plane(up, height_m) for height_m in (feet_m, max(heads_m, feet_m + 0.2)) if height_m > 0)


def _long_axis(bodies: Bodies) -> np.ndarray:
    offsets_m = bodies.points_m - bodies.each(bodies.mean(bodies.points_m))
    spreads = bodies.mean((offsets_m[:, :, None] * offsets_m[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    axes = np.linalg.eigh(spreads).eigenvectors[:, :, -1]
    return np.linalg.eigh(axes.T @ axes).eigenvectors[:, -1]


def _bounds(floor: Plane, room: Cloud) -> bool:
    """Whether little of the room lies beneath it, allowing for a tilt of some degrees."""
    sunken = floor.heights_m(room.points_m) < -0.12 * np.linalg.norm(room.points_m, axis=1)
    return bool(sunken.sum() <= _MOST_SUNKEN_SHARE * room.chosen.size)


def _refit(floor: Plane, bodies: Bodies, room: Cloud, planes: Sequence[Plane]) -> tuple[Plane, float | None]:
    """Robust least squares in the camera's two tilts and its height, and in the people's stature."""
    people = standing(floor, bodies)
    shapes = shapes_over(floor, bodies).where(people)
    size_m, soles_m = float(np.median(shapes.stature_m)), bodies.farthest_m(-floor.normal)
    # Feet that something hides, or that the image cuts off, say nothing. The others end just above the floor.
    soles_m -= 0.02 * size_m * floor.normal
    feet_m = soles_m[people & (bodies.clearance_m(soles_m - 0.02 * size_m * floor.normal) > -0.1 * size_m)]
    crowns_m, axes = bodies.farthest_m(floor.normal)[people], shapes.axis[np.isfinite(shapes.axis[:, 0])]
    ground_m = room.points_m[room.normals @ floor.normal > _LEVEL_COS]
    normals = np.array([plane.normal for plane in planes if plane.members(room).mean() > _LEAST_SHARE]).reshape(-1, 3)
    walls, levels = normals[np.abs(normals @ floor.normal) < 0.2], normals[np.abs(normals @ floor.normal) > 0.98]
    stature_m = size_m
    for _ in range(_REFITS):
        tilts = np.linalg.svd(floor.normal[None]).Vh[1:]
        cues = (  # Its rows, its usual error in metres or radians, and the most rows that it is worth.
            (_on_level(ground_m, floor, tilts), 0.025 * size_m, 20),
            (_on_level(feet_m, floor, tilts), 0.04 * size_m, 10),
            (_on_level(crowns_m, floor, tilts, stature_m), 0.05 * size_m, 6),
            (_plumb(axes, floor, tilts), 0.07, 4),
            (_plumb(levels, floor, tilts), 0.025, 4),
            (np.c_[walls @ tilts.T, np.zeros((len(walls), 2)), walls @ floor.normal], 0.025, 3),
        )
        weights = [np.maximum(1 - (rows[:, -1] / (4 * error)) ** 2, 0) ** 2 for rows, error, _ in cues]
        scaled = (
            rows / error * np.sqrt(weight * most / max(weight.sum(), most))[:, None]
            for (rows, error, most), weight in zip(cues, weights, strict=True)
        )
        system = np.concatenate([*scaled, np.eye(4, 5)])  # What no cue fixes stays as it is.
        step = np.linalg.lstsq(system[:, :-1], -system[:, -1])[0]
        up = floor.normal + step[:2] @ tilts
        floor, stature_m = Plane(up / np.linalg.norm(up), floor.distance_m + step[2]), stature_m + step[3]
    # A dead part of the image can cut bodies off as a floor does, but leaves them too short for their heads.
    is_whole = stature_m > min(0.8 * ADULT_M, 7 * np.median(shapes.head_m))
    if floor.members(room).mean() < _LEAST_SHARE / 2 and not (is_whole and weights[1].sum() >= LEAST_PEOPLE / 2):
        return Plane(floor.normal, floor.distance_m + ADULT_M - stature_m), None
    squares_m2 = floor.heights_m(np.concatenate([ground_m, feet_m])) ** 2
    return floor, float(np.sqrt(np.average(squares_m2, weights=np.concatenate(weights[:2]))))


def _on_level(points_m: np.ndarray, floor: Plane, tilts: np.ndarray, stature_m: float = 0.0) -> np.ndarray:
    """Rows for points on the floor, or a stature above it: the slopes in the four unknowns, and the residual."""
    slopes = np.broadcast_to((1, -np.sign(stature_m)), (len(points_m), 2))
    return np.c_[points_m @ tilts.T, slopes, floor.heights_m(points_m) - stature_m]


def _plumb(ways: np.ndarray, floor: Plane, tilts: np.ndarray) -> np.ndarray:
    """Two such rows for each direction that is up or down."""
    leans = (ways * np.sign(ways @ floor.normal)[:, None]) @ tilts.T
    return np.c_[np.tile(np.eye(2, 4), (len(ways), 1)), -leans.ravel()]
