"""Where a camera is in a run's world frame, which stays that of its first position."""

import math
from typing import Self

import numpy as np

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.schema import Schema


class Mount(Schema):
    """`pose` defines a floor frame below the camera. Turned anticlockwise and then shifted, that is the world's."""

    pose: Pose
    turn_deg: float = 0.0
    shift_m: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def from_matrix(cls, world_from_camera: np.ndarray) -> Self:
        pose = Pose.from_up(world_from_camera[2, :3], world_from_camera[2, 3])
        world_from_floor = world_from_camera @ pose.camera_from_world
        turn_deg = math.degrees(math.atan2(world_from_floor[1, 0], world_from_floor[0, 0]))
        return cls(pose=pose, turn_deg=turn_deg, shift_m=tuple(world_from_floor[:2, 3].tolist()))

    @property
    def world_from_camera(self) -> np.ndarray:
        world_from_floor = np.eye(4)
        world_from_floor[:2, :2], world_from_floor[:2, 3] = self._rotation, self.shift_m
        return world_from_floor @ self.pose.world_from_camera

    def to_world(self, xy_m: np.ndarray) -> np.ndarray:
        """Places (..., 2) in the floor frame of `pose`, in the world frame."""
        return xy_m if self._at_origin else xy_m @ self._rotation.T + self.shift_m

    def from_world(self, xy_m: np.ndarray) -> np.ndarray:
        return xy_m if self._at_origin else (xy_m - self.shift_m) @ self._rotation

    @property
    def _at_origin(self) -> bool:
        return not self.turn_deg and not any(self.shift_m)

    @property
    def _rotation(self) -> np.ndarray:
        cos, sin = math.cos(math.radians(self.turn_deg)), math.sin(math.radians(self.turn_deg))
        return np.array([(cos, -sin), (sin, cos)])
