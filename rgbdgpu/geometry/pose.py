"""Where a camera hangs. The world frame is in metres, z up, with its origin on the floor below the camera."""

from typing import Self

import numpy as np
from pydantic import Field

from rgbdgpu.schema import Schema

OVERHEAD_DEG = 75.0


class Pose(Schema):
    height_m: float = Field(ge=0.2, le=15)
    down_deg: float = Field(ge=-60, le=90)
    roll_deg: float = Field(default=0.0, ge=-360, le=360)

    def __str__(self) -> str:
        return f"height {self.height_m:.2f} m, down {self.down_deg:.1f}°, roll {self.roll_deg:.1f}°"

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


def transform(matrix: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Apply a rigid 4x4 transform to points (..., 3)."""
    return points_m @ matrix[:3, :3].T + matrix[:3, 3]


def raised(xy_m: np.ndarray, z_m: float) -> np.ndarray:
    """Places (..., 2) on the floor plan, as points (..., 3) at that height."""
    return np.concatenate([xy_m, np.full_like(xy_m[..., :1], z_m)], axis=-1)
