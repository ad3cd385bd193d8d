"""Robust point-to-plane alignment, from many starts at once. A motion is a 4x4 matrix, room from camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.geometry.watch.surfaces import Surfaces

_LEVER_M = 0.7  # a shift this long weighs as a radian's turn; less than the range, as knocks turn more than they shift
_LEAST_FIRMNESS = 2e-3  # of the firmest direction; in a looser one, only the noise of the normals pulls
_KNOCKS_DEG = (  # about the camera's axes
    *((tilt, 0, 0) for tilt in (0, -10, 10, -20, 20, -32, 32)),
    *((0, pan, 0) for pan in (-20, 20)),
    *((0, 0, roll) for roll in (-30, 30)),
)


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
    """Motions (..., 4, 4) of points (3, n) give (3, ..., n)."""
    motions = motions.astype(np.float32)
    return (motions[..., :3, :3] @ points_m + motions[..., :3, 3:]).swapaxes(0, -2)


def knocked(motion: np.ndarray) -> np.ndarray:
    """Motions (k, 4, 4) that tilt or roll the camera from where `motion` has it."""
    motions = np.repeat(motion[None], len(_KNOCKS_DEG), axis=0)
    motions[:, :3, :3] = motion[:3, :3] @ [_rotation(np.radians(knock)) for knock in _KNOCKS_DEG]
    return motions


def panned(motion: np.ndarray, up: np.ndarray, pans_deg: np.ndarray) -> np.ndarray:
    """Motions (k, 4, 4) that turn the camera about the room's `up`, which leaves the floor as it is."""
    motions = np.repeat(motion[None], len(pans_deg), axis=0)
    motions[:, :3, :3] = [_rotation(pan * up) for pan in np.radians(pans_deg)] @ motion[:3, :3]
    return motions


def apart(motions: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The turn in degrees and the shift in metres from each motion (..., 4, 4) to another."""
    cos = ((motions[..., :3, :3] * other[:3, :3]).sum(axis=(-2, -1)) - 1) / 2
    return np.degrees(np.arccos(cos.clip(-1, 1))), np.linalg.norm(motions[..., :3, 3] - other[:3, 3], axis=-1)


def _rotation(vector: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(vector.astype(float))[0]
