"""Whether depth cameras agree about the room and its people. Where one sees a surface, no other can see through it."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.viewpoint import Viewpoint

_SAMPLES_A_SIDE = 80
_ABOVE_FLOOR_M, _TRUSTED_RANGE_M = 0.3, 6.0
_SLACK_M, _SLACK_RAD = 0.3, 0.04
_LEAST_POINTS, _MOST_SHARE = 60, 0.3
_THINNEST_RAD = 0.015

Seen = tuple[np.ndarray, np.ndarray] | None
"""By one camera: points on surfaces, and the depth to which space is free."""


class Depths(NamedTuple):
    """One camera's images, 0 where a pixel has no depth."""

    images: Sequence[np.ndarray | None]
    unit_m: float

    def in_metres(self, place: int) -> np.ndarray | None:
        return None if (image := self.images[place]) is None else image * np.float32(self.unit_m)

    def stacked_m(self) -> np.ndarray:
        return np.array([image for image in self.images if image is not None]) * np.float32(self.unit_m)


def disagreement(views: Sequence[Viewpoint], rooms: Sequence[Depths], moments: Sequence[Depths]) -> str | None:
    """In words, for the worst pair. `rooms` are from any times, and `moments` from the same times for all cameras.

    People come and go, so the room's surface is the farthest that a pixel ever shows, and its free space ends at the
    nearest. Walls agree with any shift along themselves, so whatever moves is also compared, moment by moment.
    """
    farthest_m = [own.stacked_m().max(axis=0) for own in rooms]
    room = [
        (_surfaces_m(view, far_m), _nearest_m(view, own.stacked_m()))
        for view, far_m, own in zip(views, farthest_m, rooms, strict=True)
    ]
    people = np.sum([_clashes(views, own) for own in _movers(views, farthest_m, moments)], axis=0)
    findings = [
        (through[one, other] / comparable[one, other], one, other, what)
        for what, (through, comparable) in (("what", _clashes(views, room)), ("the people that", people))
        for one, other in np.argwhere(through >= _LEAST_POINTS)
    ]
    share, one, other, what = max(findings, default=(0, 0, 0, ""))
    if share <= _MOST_SHARE:
        return None
    return (
        f"camera {views[other].name} sees through {share:.0%} of {what} {views[one].name} sees there; unless their "
        "poses and clocks are right, people will be counted twice"
    )


def _movers(views: Sequence[Viewpoint], rooms_m: list[np.ndarray], moments: Sequence[Depths]) -> Iterator[list[Seen]]:
    def seen(view: Viewpoint, room_m: np.ndarray, depth_m: np.ndarray | None) -> Seen:
        if depth_m is None:
            return None
        # Edges flicker, and some sensors put their pixels in mid-air.
        moving = cv2.erode(((depth_m > 0) & (depth_m < room_m - _SLACK_M)).view(np.uint8), _square(view, _THINNEST_RAD))
        return _surfaces_m(view, depth_m * moving), _nearest_m(view, depth_m[None])

    for place in range(len(moments[0].images)):
        yield list(map(seen, views, rooms_m, [own.in_metres(place) for own in moments]))


def _clashes(views: Sequence[Viewpoint], seen: Sequence[Seen]) -> np.ndarray:
    """[:, one, other]: how many of the one's points the other sees through, and how many it could have seen."""
    counts = np.zeros((2, len(views), len(views)), int)
    present = [(place, *own) for place, own in enumerate(seen) if own]
    for (one, points_m, _), (other, _, nearest_m) in permutations(present, 2):
        pixels = views[other].pixels(points_m)
        framed = np.isfinite(pixels[:, 0])
        columns, rows = np.floor(pixels[framed] + 0.5).astype(int).T
        beyond_m = nearest_m[rows, columns] - transform(views[other].camera_from_world, points_m[framed])[:, 2]
        counts[:, one, other] = (beyond_m > _SLACK_M).sum(), (beyond_m > -_SLACK_M).sum()
    return counts


def _surfaces_m(view: Viewpoint, image_m: np.ndarray) -> np.ndarray:
    """World points (n, 3). The floor is left out, since it agrees wherever a camera is placed on it."""
    sides = (np.linspace(0, side - 1, _SAMPLES_A_SIDE).astype(int) for side in (view.lens.width, view.lens.height))
    pixels = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    depth_m = image_m[pixels[:, 1], pixels[:, 0]]
    trusted = (depth_m > 0) & (depth_m < _TRUSTED_RANGE_M)
    if not trusted.any():
        return np.empty((0, 3))
    points_m = transform(view.world_from_camera, view.lens.unproject(pixels[trusted]) * depth_m[trusted, None])
    return points_m[points_m[:, 2] > _ABOVE_FLOOR_M]


def _nearest_m(view: Viewpoint, depths_m: np.ndarray) -> np.ndarray:
    """The least depth round each pixel, so that a small error of aim makes no edge look seen through."""
    least_m = np.where(depths_m > 0, depths_m, np.inf).min(axis=0)
    return np.where(np.isfinite(least_m), cv2.erode(least_m, _square(view, _SLACK_RAD)), np.nan)


def _square(view: Viewpoint, reach_rad: float) -> np.ndarray:
    return np.ones((2 * round(reach_rad * view.lens.fx) + 1,) * 2, np.uint8)
