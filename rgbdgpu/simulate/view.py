"""What part of the world a camera takes in."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Pose, raised, transform
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.solids import placement

USEFUL_RANGE_M = 6.5


@lru_cache(maxsize=16)
def ray_table(lens: Lens) -> np.ndarray:
    """(2, height, width): x and y of each pixel's ray at z = 1."""
    rays = np.ascontiguousarray(np.moveaxis(lens.rays()[..., :2], -1, 0), np.float32)
    rays.flags.writeable = False
    return rays


def side_planes(lens: Lens) -> np.ndarray:
    """The inward normals (4, 3) of the planes through the camera that enclose all its rays."""
    x, y = ray_table(lens)
    left, right, top, bottom = np.nanmin(x[:, 0]), np.nanmax(x[:, -1]), np.nanmin(y[0]), np.nanmax(y[-1])
    normals = np.array([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


class RigPlacement(NamedTuple):
    """Where a camera's own world frame lies in that of a rig, and how far it is turned anticlockwise."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_deg: float = 0.0


ORIGIN = RigPlacement()


class FieldOfView:
    def __init__(self, lens: Lens, pose: Pose, place: RigPlacement = ORIGIN) -> None:
        self.lens, self.pose = lens, pose
        self.world_from_own = placement(place.x_m, place.y_m, yaw=np.radians(place.heading_deg))
        self.camera_from_world = pose.camera_from_world @ np.linalg.inv(self.world_from_own)
        self.eye_m = np.array([place.x_m, place.y_m, pose.height_m])
        self._planes = side_planes(lens)

    def sees(self, points_m: np.ndarray, margin_m: float = 0.0, range_m: float = np.inf) -> np.ndarray:
        """Which world points (..., 3) are in the field of view or within `margin_m` of it, hidden or not."""
        points_m = transform(self.camera_from_world, points_m)
        return ((points_m @ self._planes.T).min(axis=-1) > -margin_m) & (points_m[..., 2] < range_m)

    def sees_anyone_at(self, xy_m: np.ndarray, margin_m: float) -> np.ndarray:
        """Whether any part of an upright person at each place (..., 2) would be in the field of view."""
        return np.any([self.sees(raised(xy_m, z_m), margin_m) for z_m in np.linspace(0, 1.9, 5)], axis=0)

    def places(self, dice: Dice, height_m: float, range_m: float, margin_m: float = 0.0) -> np.ndarray:
        """Random places (n, 2), sparser far away, above which `height_m` is in view. There may be none."""
        radius_m, angle = dice.arrays().uniform((0, -np.pi), (range_m, np.pi), (3000, 2)).T
        xy_m = self.eye_m[:2] + radius_m[:, None] * np.stack([np.sin(angle), np.cos(angle)], axis=1)
        thinned = dice.arrays().random(len(xy_m)) < radius_m / 3
        return xy_m[thinned & self.sees(raised(xy_m, height_m), margin_m)]
