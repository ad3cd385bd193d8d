"""How much a plane behaves like a floor. Each cue is near 1 for a floor, near 0 or below for anything else."""

import numpy as np

from rgbdgpu.geometry.floor.cloud import Cloud
from rgbdgpu.geometry.floor.planes import Plane


def floor_score(plane: Plane, cloud: Cloud, things: np.ndarray) -> float:
    """`things` marks the points that are no part of the room's shell: furniture, goods and people."""
    sizes = np.sqrt(cloud.areas_m2)
    weights = sizes[things] / (sizes[things].sum() + 0.02 * sizes.sum())
    points_m, facing = cloud.points_m[things], cloud.normals[things] @ plane.normal
    heights_m = plane.heights_m(points_m)
    steps_m = np.array([0.15, 0.3, 0.5])[:, None, None] * plane.normal
    sides = weights * (np.abs(facing) < 0.7)
    over, under = (sides @ (cloud.clearance_m(points_m + s) > 0.6).mean(axis=0) for s in (steps_m, -steps_m))
    standing = (over - under) / (over + under + 0.05)
    low = weights @ np.interp(heights_m + 0.6 * (facing > 0.9), (1.2, 2.5), (1, -1))
    moving = np.interp(plane.heights_m(cloud.moving_m), (1.8, 2.2), (1, -1)).sum() / (len(cloud.moving_m) + 100)
    mount = np.interp(plane.distance_m, (0.5, 1, 3.5, 6.5), (-1, 0, 0, -1)) - 3 * max(plane.normal[2], 0)
    upright = 0.25 * (plane.normal[1] < -0.9 * np.hypot(*plane.normal[:2]) or plane.normal[2] < -0.96)
    return float(standing + low + moving + mount + upright)
