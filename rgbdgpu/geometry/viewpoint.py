"""A fixed camera in a world frame that it shares with others."""

from typing import Self

import numpy as np

from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.camera import Lens, Vector
from rgbdgpu.geometry.pose import transform

_NEAREST_M = 0.3


class Viewpoint(Schema):
    name: str
    lens: Lens
    rotation: tuple[Vector, Vector, Vector]
    """A world point X lies at `rotation` X + `translation_m` in the camera frame."""
    translation_m: Vector

    @classmethod
    def at(cls, name: str, lens: Lens, camera_from_world: np.ndarray) -> Self:
        plain = Lens(**lens.model_dump(include=set(Lens.model_fields)))
        rotation, translation_m = camera_from_world[:3, :3].tolist(), camera_from_world[:3, 3].tolist()
        return cls(name=name, lens=plain, rotation=rotation, translation_m=translation_m)

    @property
    def camera_from_world(self) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation, self.translation_m
        return matrix

    @property
    def world_from_camera(self) -> np.ndarray:
        return np.linalg.inv(self.camera_from_world)

    @property
    def position_m(self) -> np.ndarray:
        return self.world_from_camera[:3, 3]

    def shrunk(self, shrink: int) -> Self:
        return self.model_copy(update={"lens": self.lens.shrunk(shrink)})

    def rays(self) -> np.ndarray:
        """Each pixel's unit direction in the world frame, (height, width, 3); NaN where the lens has none."""
        rays = self.lens.rays() @ np.array(self.rotation)
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def depth_m(self, points_m: np.ndarray) -> np.ndarray:
        """Of world points (..., 3), along the optical axis."""
        return points_m @ self.rotation[2] + self.translation_m[2]

    def pixels(self, points_m: np.ndarray) -> np.ndarray:
        """World points (..., 3) to pixels (..., 2); NaN for those that are not in the image."""
        lens, points_m = self.lens, transform(self.camera_from_world, points_m)
        ahead = points_m[..., 2] > _NEAREST_M
        ahead &= (points_m[..., :2] ** 2).sum(axis=-1) <= lens.widest_r2() * points_m[..., 2] ** 2
        pixels = lens.project(np.where(ahead[..., None], points_m, np.nan))
        within = (pixels >= -0.5) & (pixels < (lens.width - 0.5, lens.height - 0.5))
        return np.where(within[..., :1] & within[..., 1:], pixels, np.nan)

    def sees(self, points_m: np.ndarray) -> np.ndarray:
        """Which world points (..., 3) are in the image, hidden or not."""
        return np.isfinite(self.pixels(points_m)[..., 0])
