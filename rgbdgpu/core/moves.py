"""Where a camera hangs, and its moves. The world frame is in metres, z up, with its origin on the floor."""

import math
from typing import Self

import numpy as np
from pydantic import Field

from rgbdgpu.core.schema import Schema

OVERHEAD_DEG = 75.0


class Pose(Schema):
    height_m: float = Field(ge=0.2, le=15)
    down_deg: float = Field(ge=-60, le=90)
    roll_deg: float = Field(default=0.0, ge=-360, le=360)

    def __str__(self) -> str:
        return f"height {self.height_m:.2f} m, down {self.down_deg:z.1f}°, roll {self.roll_deg:z.1f}°"

    @classmethod
    def from_up(cls, up: np.ndarray, height_m: float) -> Self:
        """From the world's up vector in the camera frame."""
        x, y, z = up / np.linalg.norm(up)
        return cls(height_m=height_m, down_deg=np.degrees(np.arcsin(-z)), roll_deg=np.degrees(np.arctan2(x, -y)))

    @property
    def up(self) -> np.ndarray:
        """The world's up vector in the camera frame."""
        down, roll = np.radians([self.down_deg, self.roll_deg])
        return np.array([np.cos(down) * np.sin(roll), -np.cos(down) * np.cos(roll), -np.sin(down)])

    @property
    def world_from_camera(self) -> np.ndarray:
        """4x4. World y is the optical axis on the floor or, for an overhead camera, the image's up direction."""
        z = self.up
        ahead = np.array([0.0, -1.0, 0.0] if self.down_deg >= OVERHEAD_DEG else [0.0, 0.0, 1.0])
        y = ahead - (ahead @ z) * z
        y /= np.linalg.norm(y)
        matrix = np.eye(4)
        matrix[:3, :3], matrix[2, 3] = [np.cross(y, z), y, z], self.height_m
        return matrix

    @property
    def camera_from_world(self) -> np.ndarray:
        return np.linalg.inv(self.world_from_camera)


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


class Move(Schema):
    """The camera was knocked, and from this frame on it hangs like this. The world frame stays the same."""

    frame: int
    time_s: float
    mount: Mount
    view: int = 0
    """Which camera of a rig."""
