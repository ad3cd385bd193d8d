"""Depth images with their poses: what stereo makes and a depth camera gives."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform

_NORMAL_REACH_PX = 4


@dataclass(frozen=True)
class DepthMap:
    depth: np.ndarray
    """float32, along the optical axis, in the poses' units; NaN where there is none."""
    lens: Lens
    """Without distortion."""
    world_from_camera: np.ndarray

    def points(self) -> np.ndarray:
        """(height, width, 3), in the world frame."""
        return transform(self.world_from_camera, self.lens.rays() * self.depth[..., None])

    def facets(self, step_px: int) -> tuple[np.ndarray, np.ndarray]:
        """Some of the points (n, 3) and their normals, which face the camera."""
        points, r = self.points(), _NORMAL_REACH_PX
        across, down = points[r:-r, 2 * r :] - points[r:-r, : -2 * r], points[2 * r :, r:-r] - points[: -2 * r, r:-r]
        every = np.s_[::step_px, ::step_px]
        points, normals = points[r:-r, r:-r][every], np.cross(down[every], across[every])
        lengths = np.linalg.norm(normals, axis=-1)
        known = (lengths > 0) & np.isfinite(points[..., 0])
        return points[known], normals[known] / lengths[known, None]

    def moved(self, similarity: np.ndarray) -> Self:
        depth = self.depth * np.float32(scale_of(similarity))
        return replace(self, depth=depth, world_from_camera=moved_poses(similarity, self.world_from_camera))


def scale_of(similarity: np.ndarray) -> float:
    return float(np.linalg.norm(similarity[:3, 0]))


def scaling(factor: float) -> np.ndarray:
    return np.diag([factor, factor, factor, 1.0])


def moved_poses(similarity: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Camera-to-world matrices (..., 4, 4) in a world that was turned, shifted and scaled."""
    return similarity @ poses @ scaling(1 / scale_of(similarity))


def matrix_of(lens: Lens) -> np.ndarray:
    return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])


def fitted(size: tuple[int, int], side_px: int) -> tuple[int, int]:
    """Width and height, shrunk until neither is above `side_px`."""
    factor = min(1, side_px / max(size))
    return round(size[0] * factor), round(size[1] * factor)


def straightened(image: np.ndarray, lens: Lens, side_px: int, interpolation: int) -> tuple[np.ndarray, Lens]:
    """The image as a smaller lens without distortion would see it, in float32. What it did not see is NaN."""
    size = fitted((lens.width, lens.height), side_px)
    small = lens.resized(*size)
    plain = Lens(**small.model_dump(include={"width", "height", "fx", "fy", "cx", "cy"}))
    shrunk = cv2.resize(image.astype(np.float32), size, interpolation=interpolation)
    if not any(lens.distortion):
        return shrunk, plain
    pixels = small.project(plain.rays()).astype(np.float32)
    between = cv2.INTER_LINEAR if interpolation == cv2.INTER_AREA else cv2.INTER_NEAREST
    return cv2.remap(shrunk, pixels[..., 0], pixels[..., 1], between, borderValue=(np.nan,)), plain
