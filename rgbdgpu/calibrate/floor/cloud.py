"""A few depth frames, boiled down to coarse point clouds of the room and of what moves in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rgbdgpu.geometry.camera import DepthLens

_CELLS = 10_000
_NORMAL_REACH_CELLS = 2
_BODY_THICKNESS_M = 0.25


def slack_m(depth_m: np.ndarray) -> np.ndarray:
    """How far a point of a flat surface may stray from its plane: depth cameras blur and bend more with range."""
    return 0.025 + 0.01 * depth_m


@dataclass(frozen=True)
class Cloud:
    """Some of the cells of a coarse depth image, as points in the camera frame."""

    lens: DepthLens
    step_px: int
    grid_m: np.ndarray
    """(rows, columns, 3), the point seen at every `step_px`th pixel; NaN where there is none."""
    chosen: np.ndarray
    """(rows, columns), the cells that belong to the cloud."""

    @cached_property
    def points_m(self) -> np.ndarray:
        return self.grid_m[self.chosen]

    @cached_property
    def slacks_m(self) -> np.ndarray:
        return slack_m(self.points_m[:, 2])

    @cached_property
    def normals(self) -> np.ndarray:
        """Towards the camera; zero where the surface is not flat."""
        r = _NORMAL_REACH_CELLS
        padded = np.pad(self.grid_m, ((r, r), (r, r), (0, 0)), constant_values=np.nan)
        left, right = padded[r:-r, : -2 * r], padded[r:-r, 2 * r :]
        above, below = padded[: -2 * r, r:-r], padded[2 * r :, r:-r]
        normals = np.cross(below - above, right - left)
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        depth_m = self.grid_m[..., 2]
        for one, other in ((left, right), (above, below)):
            between_m = 2 / (1 / one[..., 2] + 1 / other[..., 2])  # on a plane, inverse depth is linear in the image
            normals[~(np.abs(between_m - depth_m) < slack_m(depth_m))] = 0
        return normals[self.chosen]

    def clearance_m(self, places_m: np.ndarray) -> np.ndarray:
        """How far beyond each place (3, ...) the camera sees: positive in open air, NaN out of view."""
        (rows, columns), (x_m, y_m, z_m) = self.chosen.shape, places_m
        z_m = np.where(z_m > 0.1, z_m, np.nan)
        column, row = (pixel / self.step_px for pixel in self.lens.project_rays(x_m / z_m, y_m / z_m))
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        cells = np.where(inside, np.floor(row) * columns + np.floor(column), 0).astype(np.intp)
        return np.where(inside, self.grid_m.take(3 * cells + 2) - z_m, np.nan)


def room_and_movers(depths: Sequence[np.ndarray], lens: DepthLens) -> tuple[Cloud, list[Cloud]]:
    """The room, which is the farthest surface seen at each pixel, and for each frame what stands in front of it."""
    step = max(1, round(np.sqrt(lens.width * lens.height / _CELLS)))
    u, v = np.meshgrid(np.arange(step // 2, lens.width, step), np.arange(step // 2, lens.height, step))
    rays = lens.unproject(np.stack([u, v], axis=-1))
    frames_m = np.stack([cv2.medianBlur(depth, 5 if step > 2 else 3)[v, u] for depth in depths]) * lens.unit_m
    frames_m[:, np.isnan(rays[..., 0])] = 0
    room_m = farthest(frames_m)
    frames_m[frames_m == 0] = np.nan
    moved = frames_m < room_m - _BODY_THICKNESS_M - 2 * slack_m(room_m)
    movers = [Cloud(lens, step, rays * frames_m[frame, ..., None], moved[frame]) for frame in range(len(depths))]
    return Cloud(lens, step, rays * room_m[..., None], np.isfinite(room_m)), movers


def farthest(frames_m: np.ndarray) -> np.ndarray:
    """The mean of each pixel's farthest readings. Of many frames, the very farthest is left out as a stray echo."""
    far_m = np.sort(frames_m, axis=0)[-2 if len(frames_m) > 4 else -1]
    same = (frames_m > 0) & (np.abs(frames_m - far_m) < 3 * slack_m(far_m))
    return np.where(far_m > 0, (frames_m * same).sum(axis=0) / np.maximum(same.sum(axis=0), 1), np.nan)
