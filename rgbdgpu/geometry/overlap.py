"""Whether depth cameras agree about the room. Where one sees a surface, no other can see through it."""

from collections.abc import Sequence
from itertools import permutations

import cv2
import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.viewpoint import Viewpoint

_SAMPLES_A_SIDE = 80
_ABOVE_FLOOR_M, _TRUSTED_RANGE_M = 0.3, 6.0
_SLACK_M, _SLACK_RAD = 0.3, 0.04
_LEAST_POINTS, _MOST_SHARE = 60, 0.3


def disagreement(views: Sequence[Viewpoint], depths_m: Sequence[np.ndarray]) -> str | None:
    """In words, for the worst pair. Each camera gives some depth images (n, height, width), 0 where there is none.

    People come and go, so a surface is the farthest that a pixel ever shows, and free space ends at the nearest.
    """
    cameras = [
        (view, _surfaces_m(view, own_m.max(axis=0)), _nearest_m(view, own_m))
        for view, own_m in zip(views, depths_m, strict=True)
    ]
    worst = _MOST_SHARE, ""
    for (one, points_m, _), (other, _, nearest_m) in permutations(cameras, 2):
        pixels = other.pixels(points_m)
        framed = np.isfinite(pixels[:, 0])
        columns, rows = np.floor(pixels[framed] + 0.5).astype(int).T
        beyond_m = nearest_m[rows, columns] - transform(other.camera_from_world, points_m[framed])[:, 2]
        through, comparable = (beyond_m > _SLACK_M).sum(), (beyond_m > -_SLACK_M).sum()
        if through >= _LEAST_POINTS:
            share = through / comparable
            worst = max(worst, (share, f"camera {other.name} sees through {share:.0%} of what {one.name} sees there"))
    return f"{worst[1]}; unless their poses are right, people will be counted twice" if worst[1] else None


def _surfaces_m(view: Viewpoint, room_m: np.ndarray) -> np.ndarray:
    """World points (n, 3). The floor is left out, since it agrees wherever a camera is placed on it."""
    sides = (np.linspace(0, side - 1, _SAMPLES_A_SIDE).astype(int) for side in (view.lens.width, view.lens.height))
    pixels = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    depth_m = room_m[pixels[:, 1], pixels[:, 0]]
    points_m = transform(view.world_from_camera, view.lens.unproject(pixels) * depth_m[:, None])
    return points_m[(depth_m > 0) & (depth_m < _TRUSTED_RANGE_M) & (points_m[:, 2] > _ABOVE_FLOOR_M)]


def _nearest_m(view: Viewpoint, depths_m: np.ndarray) -> np.ndarray:
    """The least depth round each pixel, so that a small error of aim makes no edge look seen through."""
    side, least_m = 2 * round(_SLACK_RAD * view.lens.fx) + 1, np.where(depths_m > 0, depths_m, np.inf).min(axis=0)
    nearest_m = cv2.erode(least_m.astype(np.float32), np.ones((side, side), np.uint8))
    return np.where(np.isfinite(least_m), nearest_m, np.nan)
