"""Robust point-to-plane ICP, from many starts at once. A motion is a 4x4 matrix, background from camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.calibrate.motion.background import Grid, noise
from rgbdgpu.geometry.pose import Pose

_LEVER_M = 0.7  # a shift this long weighs as a radian's turn; less than the range, as knocks turn more than they shift
_LEAST_EIGENVALUE = 2e-3  # of the largest; along a direction with less, only the noise of the normals pulls
_LOWEST_CEILING_M = 2.2
_PLANES_TRIED = 64
_KNOCKS_DEG = (  # about the camera's axes
    *((tilt, 0, 0) for tilt in (0, -10, 10, -20, 20, -32, 32)),
    *((0, pan, 0) for pan in (-20, 20)),
    *((0, 0, roll) for roll in (-30, 30)),
)


class Surfels:
    """A view on the grid as small planes, against which points are measured."""

    def __init__(self, inverse_depth: np.ndarray, grid: Grid) -> None:
        self.grid, self.inverse_depth = grid, inverse_depth
        padded = np.full((grid.shape[0] + 2, grid.shape[1] + 2), np.nan, np.float32)
        padded[1:-1, 1:-1] = inverse_depth
        left, right, above, below = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
        bend = np.maximum(np.abs(left + right - 2 * inverse_depth), np.abs(above + below - 2 * inverse_depth))
        self.flat = bend < 2 * noise(inverse_depth)
        self.points_m = grid.rays / inverse_depth
        """(3, rows, columns)"""

        count = np.maximum(_summed(self.flat.astype(np.float32)), 1)
        a = _summed(np.where(self.flat, right - left, 0)) / (2 * grid.pitch[0] * count)
        b = _summed(np.where(self.flat, below - above, 0)) / (2 * grid.pitch[1] * count)
        c = inverse_depth - a * grid.rays[0] - b * grid.rays[1]
        self.planes = np.where(self.flat, np.stack([a, b, c]), np.nan)
        """(3, rows, columns): a point p lies on a cell's plane q if q . p = 1. NaN where the view is not flat."""

    def largest_plane(self, cells: np.ndarray) -> tuple[np.ndarray, int]:
        """Of the planes of these cells, the one that holds most of them; and how many."""
        planes, points_m = self.planes[:, cells & self.flat], self.points_m[:, cells & self.flat]
        planes = planes[:, :: 1 + planes.shape[1] // _PLANES_TRIED]
        members = (np.abs(planes.T @ points_m - 1) < 0.04).sum(axis=1)
        return (planes[:, members.argmax()], int(members.max())) if len(members) else (np.zeros(3), 0)

    def measure(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residual of each point (3, ...), positive beyond the surface, or NaN; and its gradient (3, ...)."""
        grid, (rows, columns) = self.grid, self.grid.shape
        inverse_depth = 1 / np.maximum(points_m[2], 0.01)
        # Points out of view fall on the outermost cells, which are never flat.
        column = (points_m[0] * inverse_depth - grid.rays[0, 0, 0]) / grid.pitch[0] + 0.5
        row = (points_m[1] * inverse_depth - grid.rays[1, 0, 0]) / grid.pitch[1] + 0.5
        cells = row.clip(0, rows - 1).astype(np.intp) * columns + column.clip(0, columns - 1).astype(np.intp)
        scale = inverse_depth / noise(inverse_depth)
        gradient = self.planes.reshape(3, -1).take(cells, axis=1) * scale
        return (gradient * points_m).sum(axis=0) - scale, gradient


def on_floor(points_m: np.ndarray, pose: Pose) -> np.ndarray:
    """Which points (3, ...) are, allowing for a pose taken with a tape measure."""
    return np.abs(np.tensordot(pose.up, points_m, 1) + pose.height_m) < 0.1 + 0.04 * points_m[2]


def standing(points_m: np.ndarray, pose: Pose) -> np.ndarray:
    """Which points (3, ...) are of walls or furniture. Only they show a pan, and tell one room from another."""
    return ~on_floor(points_m, pose) & (np.tensordot(pose.up, points_m, 1) + pose.height_m < _LOWEST_CEILING_M)


def _summed(image: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(image, -1, (3, 3), normalize=False)


def icp(background: Surfels, points_m: np.ndarray, motions: np.ndarray, scales: Sequence[float]) -> np.ndarray:
    """Improve motions (k, 4, 4) of points (3, n) by one step for each scale of the robust weights."""
    for scale in scales:
        moved_m = apply(motions, points_m)
        residuals, gradient = background.measure(moved_m)
        unseen = np.isnan(residuals)
        residuals[unseen], gradient[:, unseen] = 0, 0
        root_weights = 1 / (1 + (residuals / scale) ** 2)
        (x, y, z), (a, b, c) = moved_m - motions[:, :3, 3].T[..., None].astype(np.float32), gradient * root_weights
        rows = np.stack([y * c - z * b, z * a - x * c, x * b - y * a, _LEVER_M * a, _LEVER_M * b, _LEVER_M * c], axis=1)
        eigenvalues, directions = np.linalg.eigh(rows @ rows.mT)
        pull = directions.mT @ (rows @ (residuals * root_weights)[..., None])
        firm = eigenvalues > _LEAST_EIGENVALUE * eigenvalues[:, -1:] + 1e-6
        steps = -(directions @ (pull / np.where(firm, eigenvalues, np.inf)[..., None]))[..., 0]
        motions = motions.copy()
        motions[:, :3, :3] = [_rotation(step[:3]) for step in steps] @ motions[:, :3, :3]
        motions[:, :3, 3] += _LEVER_M * steps[:, 3:]
    return motions


def apply(motions: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Motions (..., 4, 4) of points (3, n) give (3, ..., n)."""
    motions = motions.astype(np.float32)
    return (motions[..., :3, :3] @ points_m + motions[..., :3, 3:]).swapaxes(0, -2)


def knocked(motion: np.ndarray) -> np.ndarray:
    """Motions (k, 4, 4) that tilt or roll the camera from where `motion` has it."""
    motions = np.repeat(motion[None], len(_KNOCKS_DEG), axis=0)
    motions[:, :3, :3] = motion[:3, :3] @ [_rotation(np.radians(knock)) for knock in _KNOCKS_DEG]
    return motions


def panned(motion: np.ndarray, up: np.ndarray, pans_deg: np.ndarray) -> np.ndarray:
    """Motions (k, 4, 4) that turn the camera about the background's `up`, which leaves the floor as it is."""
    motions = np.repeat(motion[None], len(pans_deg), axis=0)
    motions[:, :3, :3] = [_rotation(pan * up) for pan in np.radians(pans_deg)] @ motion[:3, :3]
    return motions


def apart(motions: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The turn in degrees and the shift in metres from each motion (..., 4, 4) to another."""
    cos = ((motions[..., :3, :3] * other[:3, :3]).sum(axis=(-2, -1)) - 1) / 2
    return np.degrees(np.arccos(cos.clip(-1, 1))), np.linalg.norm(motions[..., :3, 3] - other[:3, 3], axis=-1)


def _rotation(vector: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(vector.astype(float))[0]
