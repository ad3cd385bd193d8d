"""A coarse view as small planes, against which points are measured."""

import cv2
import numpy as np

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch.grid import Grid, slack


class Surfaces:
    def __init__(self, nearness: np.ndarray, grid: Grid) -> None:
        self.grid = grid
        padded = np.full((grid.shape[0] + 2, grid.shape[1] + 2), np.nan, np.float32)
        padded[1:-1, 1:-1] = nearness
        left, right, above, below = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
        bend = np.maximum(np.abs(left + right - 2 * nearness), np.abs(above + below - 2 * nearness))
        self.flat = bend < 2 * slack(nearness)
        self.points_m = grid.rays / nearness
        """(3, rows, columns)"""

        count = np.maximum(_summed(self.flat.astype(np.float32)), 1)
        a = _summed(np.where(self.flat, right - left, 0)) / (2 * grid.pitch[0] * count)
        b = _summed(np.where(self.flat, below - above, 0)) / (2 * grid.pitch[1] * count)
        c = nearness - a * grid.rays[0] - b * grid.rays[1]
        self.planes = np.where(self.flat, np.stack([a, b, c]), np.nan)
        """(3, rows, columns): a point p lies on a cell's plane q if q . p = 1. NaN where the view is not flat."""

    def measure(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many slacks each point (3, ...) lies beyond the surface, or NaN, and the gradient (3, ...) of that."""
        grid, (rows, columns) = self.grid, self.grid.shape
        nearness = 1 / np.maximum(points_m[2], 0.01)
        # Points out of view fall on the outermost cells, which are never flat.
        column = (points_m[0] * nearness - grid.rays[0, 0, 0]) / grid.pitch[0] + 0.5
        row = (points_m[1] * nearness - grid.rays[1, 0, 0]) / grid.pitch[1] + 0.5
        cells = row.clip(0, rows - 1).astype(np.intp) * columns + column.clip(0, columns - 1).astype(np.intp)
        scale = nearness / slack(nearness)
        gradient = self.planes.reshape(3, -1).take(cells, axis=1) * scale
        return (gradient * points_m).sum(axis=0) - scale, gradient


def on_floor(points_m: np.ndarray, pose: Pose) -> np.ndarray:
    """Which points (3, ...) are, allowing for a pose taken with a tape measure."""
    return np.abs(np.tensordot(pose.up, points_m, 1) + pose.height_m) < 0.1 + 0.04 * points_m[2]


def _summed(image: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(image, -1, (3, 3), normalize=False)
