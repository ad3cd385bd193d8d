"""A few depth frames, boiled down to a coarse cloud of the room and of what moves in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from rgbdgpu.geometry.camera import DepthLens

_CELLS = 10_000
_NORMAL_REACH_CELLS = 2
_MOVED_M = 0.25  # a body's thickness: anything less in front of the room is noise


def slack_m(depth_m: np.ndarray) -> np.ndarray:
    """How far a point of a flat surface may stray from its plane: depth cameras blur and bend more with range."""
    return 0.025 + 0.01 * depth_m


@dataclass(frozen=True)
class Cloud:
    """In the camera frame. The room is the farthest surface seen at each pixel, so people do not hide it."""

    points_m: np.ndarray
    """(n, 3), the room."""
    normals: np.ndarray
    """(n, 3), towards the camera; zero where the room is not flat."""
    areas_m2: np.ndarray
    """(n,), the area that each point covers, across the view."""
    moving_m: np.ndarray
    """(m, 3), the points of all frames that lie in front of the room."""
    depth_m: np.ndarray
    """The room as an image of every `step_px`th pixel; NaN where there is no depth."""
    step_px: int
    lens: DepthLens

    @classmethod
    def from_depths(cls, depths: Sequence[np.ndarray], lens: DepthLens) -> Self:
        step = max(1, round(np.sqrt(lens.width * lens.height / _CELLS)))
        u, v = np.meshgrid(np.arange(step // 2, lens.width, step), np.arange(step // 2, lens.height, step))
        rays = lens.unproject(np.stack([u, v], axis=-1))
        frames_m = np.stack([cv2.medianBlur(depth, 5 if step > 2 else 3)[v, u] for depth in depths]) * lens.unit_m
        frames_m[:, np.isnan(rays[..., 0])] = 0
        room_m = _room_depth(frames_m)
        grid_m = rays * room_m[..., None]
        seen = np.isfinite(room_m)
        frame, row, column = np.nonzero((frames_m > 0) & (frames_m < room_m - _MOVED_M - 2 * slack_m(room_m)))
        return cls(
            points_m=grid_m[seen],
            normals=_normals(grid_m)[seen],
            areas_m2=(room_m[seen] * step) ** 2 / (lens.fx * lens.fy),
            moving_m=rays[row, column] * frames_m[frame, row, column, None],
            depth_m=room_m,
            step_px=step,
            lens=lens,
        )

    def clearance_m(self, places_m: np.ndarray) -> np.ndarray:
        """How far beyond each place (..., 3) the camera sees: positive in open air, NaN out of view."""
        ahead_m = np.where(places_m[..., 2:] > 0.1, places_m, np.nan)
        cells = self.lens.project(ahead_m) / self.step_px
        inside = ((cells >= 0) & (cells < self.depth_m.shape[::-1])).all(axis=-1)
        column, row = cells[inside].astype(int).T
        clearance_m = np.full(inside.shape, np.nan)
        clearance_m[inside] = self.depth_m[row, column] - places_m[inside][:, 2]
        return clearance_m


def _room_depth(frames_m: np.ndarray) -> np.ndarray:
    """The mean of each pixel's farthest readings. Of many frames, the very farthest is left out as a stray echo."""
    ordered_m = np.sort(frames_m, axis=0)
    far_m = ordered_m[-2 if len(frames_m) > 4 else -1]
    same = (frames_m > 0) & (np.abs(frames_m - far_m) < 3 * slack_m(far_m))
    return np.where(far_m > 0, (frames_m * same).sum(axis=0) / np.maximum(same.sum(axis=0), 1), np.nan)


def _normals(grid_m: np.ndarray) -> np.ndarray:
    r = _NORMAL_REACH_CELLS
    padded = np.pad(grid_m, ((r, r), (r, r), (0, 0)), constant_values=np.nan)
    left, right = padded[r:-r, : -2 * r], padded[r:-r, 2 * r :]
    above, below = padded[: -2 * r, r:-r], padded[2 * r :, r:-r]
    normals = np.cross(below - above, right - left)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    depth_m = grid_m[..., 2]
    for one, other in ((left, right), (above, below)):
        between_m = 2 / (1 / one[..., 2] + 1 / other[..., 2])  # on a plane, inverse depth is linear in the image
        normals[~(np.abs(between_m - depth_m) < slack_m(depth_m))] = 0
    return normals
