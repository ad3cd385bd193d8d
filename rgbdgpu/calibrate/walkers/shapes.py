"""The bodies' shapes and speeds over a floor, and which of them stand on it as people do, whatever their size."""

from typing import NamedTuple

import numpy as np

from rgbdgpu.calibrate.floor.planes import Plane
from rgbdgpu.calibrate.walkers.bodies import Bodies

ADULT_M = 1.72
LEAST_PEOPLE = 6
"""Fewer sightings than these say nothing."""

# These lengths are in statures.
_HEAD, _CHEST, _THIGHS, _REACH = (0.89, 2.0), (0.62, 0.82), (0.25, 0.5), 0.3
_WALK = 0.18, 2.5  # Less may be a nod, and more may be somebody else.
_UPRIGHT_COS = np.cos(np.radians(35))
_UNSTRETCHED = np.ones(3)


class Shapes(NamedTuple):
    """A row for each body. A group is measured at its tallest member."""

    stature_m: np.ndarray
    head_m: np.ndarray
    """The head's width across the line of sight. `chest_m` is the same for the chest."""
    chest_m: np.ndarray
    head_axes_m: np.ndarray
    """(n, 2): the least and the greatest width of the side of the head that shows, as seen from above."""
    place_m: np.ndarray
    """(n, 3): the middle of the head."""
    axis: np.ndarray
    """(n, 3): the direction from the thighs to the chest, or NaN."""

    def where(self, chosen: np.ndarray) -> "Shapes":
        return Shapes(*(column[chosen] for column in self))


def shapes_over(floor: Plane, bodies: Bodies, stretch: np.ndarray = _UNSTRETCHED) -> Shapes:
    """`stretch` lengthens the bodies along the camera's x, y and z, and leaves the floor as it is."""
    points_m, crown_m = bodies.points_m * stretch, bodies.farthest_m(floor.normal * stretch) * stretch
    stature_m = np.maximum(floor.heights_m(crown_m), 1e-3)
    offsets_m, size_m = points_m - bodies.each(crown_m), bodies.each(stature_m)
    plan_m = np.stack([np.einsum("ij,ij->i", offsets_m, bodies.each(way)) for way in _ways(floor, crown_m)], axis=1)
    level, near = 1 + offsets_m @ floor.normal / size_m, np.hypot(*plan_m.T) < _REACH * size_m
    values = np.concatenate([plan_m, plan_m**2, plan_m[:, :1] * plan_m[:, 1:], points_m], axis=1)
    head, chest, thighs = (
        bodies.mean(values, near & (low < level) & (level < high)) for low, high in (_HEAD, _CHEST, _THIGHS)
    )
    (across_m2, along_m2), (chest_m2, _) = ((part[:, 2:4] - part[:, :2] ** 2).T for part in (head, chest))
    uneven_m2 = np.hypot((across_m2 - along_m2) / 2, head[:, 4] - head[:, 0] * head[:, 1])
    axes_m2 = (across_m2 + along_m2)[:, None] / 2 + np.outer(uneven_m2, (-1, 1))
    # A disc is four standard deviations wide.
    head_m, chest_m, axes_m = (4 * np.sqrt(np.maximum(own, 0)) for own in (across_m2, chest_m2, axes_m2))
    return Shapes(stature_m, head_m, chest_m, axes_m, head[:, 5:], _unit(chest[:, 5:] - thighs[:, 5:]))


def standing(floor: Plane, bodies: Bodies) -> np.ndarray:
    """Which have a whole head on a chest, with air over it, and neither float over the floor nor reach through it."""
    shapes, up = shapes_over(floor, bodies), floor.normal
    size_m, crown_m, sole_m = shapes.stature_m, bodies.farthest_m(up), bodies.farthest_m(-up)
    thin_m, long_m = shapes.head_axes_m.T
    span = np.hypot(thin_m, long_m) / size_m
    # A door or a shelf has a long top. A head as long needs shoulders to tell it from those.
    headed = (shapes.head_m > 0.06 * size_m) & (shapes.chest_m > shapes.head_m * np.where(span < 0.28, 0.85, 1.5))
    headed &= (span < 0.16) | (thin_m > long_m / 3)  # A head is round, and any part of a door is flat.
    headed &= shapes.chest_m < 0.56 * size_m  # What fills the whole reach is a table or a shelf, with goods on top.
    across, away = (size_m[:, None] * way for way in _ways(floor, crown_m))
    over_m = [bodies.clearance_m(crown_m + lift * size_m[:, None] * up + 0.1 * away) for lift in (0.03, 0.12)]
    free = np.fmax(*over_m) > 0.08 * size_m
    whole = bodies.in_view(shapes.place_m + 0.14 * across) & bodies.in_view(shapes.place_m - 0.14 * across)
    gap_m = floor.heights_m(sole_m)
    under_m = bodies.clearance_m(sole_m - 0.5 * gap_m[:, None] * up)
    floating = (gap_m > 0.15 * size_m) & (under_m > 0.25 * size_m)
    return headed & free & whole & ~floating & (gap_m > -0.12 * size_m) & ~(shapes.axis @ up < _UPRIGHT_COS)


def full_length(floor: Plane, bodies: Bodies) -> np.ndarray:
    """Which show at least half their stature, and are as slim as one person."""
    top_m, bottom_m = (floor.heights_m(bodies.farthest_m(way)) for way in (floor.normal, -floor.normal))
    plan_m = bodies.points_m - np.outer(bodies.points_m @ floor.normal, floor.normal)
    spread_m = np.sqrt(np.maximum(bodies.mean(plan_m**2) - bodies.mean(plan_m) ** 2, 0).sum(axis=1))
    return (bottom_m < 0.55 * top_m) & (spread_m < 0.13 * top_m)


def walks(bodies: Bodies, shapes: Shapes, people: np.ndarray) -> np.ndarray:
    """Metres and seconds, (n, 2). A walk is a head of those `people` that keeps its course through three images."""
    found = []
    for images in bodies.triples:
        rows = np.ix_(*(np.flatnonzero(people & (bodies.image == image)) for image in images))
        (from_m, via_m, to_m), (from_s, via_s, to_s) = (
            [own[row] for row in rows] for own in (shapes.place_m, bodies.time_s)
        )
        size_m, *others_m = (shapes.stature_m[row] for row in rows)
        way_m = np.linalg.norm(to_m - from_m, axis=-1)
        off_m = np.linalg.norm(
            from_m + (to_m - from_m) * ((via_s - from_s) / (to_s - from_s))[..., None] - via_m, axis=-1
        )
        steady = (off_m < 0.1 * way_m + 0.03 * size_m) & (way_m < _WALK[1] * size_m)
        for other_m in others_m:
            steady &= np.abs(other_m / size_m - 1) < 0.06
        # Of the walks that one head might begin, the slowest is taken, so that a queue is no sprint.
        way_m = np.where(steady, way_m, np.inf).min(axis=(1, 2), initial=np.inf)
        walked = np.isfinite(way_m) & (way_m > _WALK[0] * size_m.ravel())
        found += [(own_m, (to_s - from_s).flat[0]) for own_m in way_m[walked]]
    return np.array(found).reshape(-1, 2)


def _ways(floor: Plane, places_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level directions at each place: across the line of sight, and away from the camera."""
    across = _unit(np.cross(floor.normal, places_m))
    return across, np.cross(across, floor.normal)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
