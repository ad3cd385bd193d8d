"""Robust point-to-plane alignment, from many starts at once. A motion is a 4x4 matrix, room from camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.geometry.watch.surfaces import Surfaces

_LEVER_M = 1.5  # a shift this long weighs as a radian's turn; less than the range, as knocks turn more than they shift
_LEAST_FIRMNESS = 1e-3  # of the firmest direction; in a looser one, only the noise of the normals pulls
_PANS_DEG = (0, -8, 8, -16, 16, -24, 24, -32, 32, -42, 42)
_TILTS_DEG = (0, -15, 15)
_ROLLS_DEG = (-35, -15, 15, 35)


def aligned(room: Surfaces, points_m: np.ndarray, motions: np.ndarray, reaches: Sequence[float]) -> np.ndarray:
    """Improve motions (k, 4, 4) of points (3, n) by a step for each reach: the slacks beyond which points let go."""
    for reach in reaches:
        moved_m = apply(motions, points_m)
        slacks, gradient = room.measure(moved_m)
        unseen = np.isnan(slacks)
        slacks[unseen], gradient[:, unseen] = 0, 0
        root_weights = 1 / (1 + (slacks / reach) ** 2)
        (x, y, z), (a, b, c) = moved_m - motions[:, :3, 3].T[..., None].astype(np.float32), gradient * root_weights
        rows = np.stack([y * c - z * b, z * a - x * c, x * b - y * a, _LEVER_M * a, _LEVER_M * b, _LEVER_M * c], axis=1)
        firmness, directions = np.linalg.eigh(rows @ rows.mT)
        pull = directions.mT @ (rows @ (slacks * root_weights)[..., None])
        firm = firmness > _LEAST_FIRMNESS * firmness[:, -1:] + 1e-6
        steps = -(directions @ (pull / np.where(firm, firmness, np.inf)[..., None]))[..., 0]
        motions = motions.copy()
        motions[:, :3, :3] = [_rotation(step[:3]) for step in steps] @ motions[:, :3, :3]
        motions[:, :3, 3] += _LEVER_M * steps[:, 3:]
    return motions


def apply(motions: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Motions (k, 4, 4) of points (3, n) give (3, k, n)."""
    motions = motions.astype(np.float32)
    return (motions[:, :3, :3] @ points_m + motions[:, :3, 3:]).swapaxes(0, 1)


def knocked(motion: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Motions (k, 4, 4) that pan about `up`, tilt or roll the camera from where `motion` has it."""
    x, _, z = np.eye(3)
    turns = [
        _rotation(np.radians(pan) * up) @ _rotation(np.radians(tilt) * x) for pan in _PANS_DEG for tilt in _TILTS_DEG
    ]
    turns += [_rotation(np.radians(roll) * z) for roll in _ROLLS_DEG]
    motions = np.repeat(motion[None], len(turns), axis=0)
    motions[:, :3, :3] = motion[:3, :3] @ turns
    return motions


def apart(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The turn in degrees and the shift in metres between two motions."""
    cos = ((one[:3, :3] * other[:3, :3]).sum() - 1) / 2
    return float(np.degrees(np.arccos(min(max(cos, -1), 1)))), float(np.linalg.norm(one[:3, 3] - other[:3, 3]))


def _rotation(vector: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(vector.astype(float))[0]
