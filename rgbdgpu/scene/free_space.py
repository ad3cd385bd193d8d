"""Nothing stands where a scan has looked through, or has walked. A stretch that came out too small breaks both."""

from collections.abc import Mapping

import cv2
import numpy as np

from rgbdgpu.geometry.mesh.plan import MeshPlan
from rgbdgpu.geometry.pose import transform
from rgbdgpu.scene.depth import DepthMap

_POINTS_A_MAP, _LEAST_POINTS = 300, 20
_SAME, _BEYOND = 0.1, 1.2  # of the depth
_MOST_FALSE_SHARE = 0.2
_ARM_M = 0.6


def seen_through(maps: Mapping[int, DepthMap]) -> list[int]:
    """The keyframes with much surface that more of the maps see through than see."""
    clouds = [points[np.isfinite(points[..., 0])] for points in map(DepthMap.points, maps.values())]
    clouds = [points[:: len(points) // _POINTS_A_MAP + 1] for points in clouds]
    points, votes = np.concatenate(clouds), np.zeros(sum(map(len, clouds)), int)
    for each in maps.values():
        seen = transform(np.linalg.inv(each.world_from_camera), points)
        pixels = np.rint(each.lens.project(np.where(seen[:, 2:] > 0, seen, np.nan)))
        inside = ((pixels >= 0) & (pixels < (each.lens.width, each.lens.height))).all(axis=1)
        columns, rows = pixels[inside].astype(int).T
        ratio = each.depth[rows, columns] / seen[inside, 2]
        votes[inside] += (ratio > _BEYOND).astype(int) - (np.abs(ratio - 1) < _SAME)
    false = zip(maps, np.split(votes > 0, np.cumsum(list(map(len, clouds)))[:-1]), strict=True)
    return [key for key, own in false if len(own) >= _LEAST_POINTS and own.mean() > _MOST_FALSE_SHARE]


def stretches(keys: list[int], false: list[int], frames: int) -> np.ndarray:
    """For each frame, whether its nearest keyframe is false."""
    return np.interp(np.arange(frames), keys, np.isin(keys, false)) >= 0.5


def walled_in(plan: MeshPlan, path_m: np.ndarray, above_m: float) -> np.ndarray:
    """For each place (n, 2) of a camera, whether whoever held it had no floor to stand on within an arm's length."""
    inside_m = cv2.distanceTransform(plan.blocked(above_m).view(np.uint8), cv2.DIST_L2, 3) * plan.cell_m
    columns, rows = plan.cells(path_m).T
    return np.isfinite(path_m[:, 0]) & (inside_m[rows, columns] > _ARM_M)
