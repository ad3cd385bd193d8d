"""Poses and rigid transforms."""

import numpy as np

from rgbdgpu.core.moves import OVERHEAD_DEG, Mount, Pose

__all__ = ["OVERHEAD_DEG", "SAME_MOUNT_M", "Mount", "Pose", "apart_m", "raised", "transform"]

SAME_MOUNT_M = 0.2
"""Floors that were found anew each day put the same head a few centimetres apart."""
_PROBES_M = np.array([(x_m, y_m, 4) for x_m in (-1.5, 1.5) for y_m in (-1, 1)])


def transform(matrix: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Apply a rigid 4x4 transform to points (..., 3)."""
    return points_m @ matrix[:3, :3].T + matrix[:3, 3]


def raised(xy_m: np.ndarray, z_m: float) -> np.ndarray:
    """Places (..., 2) on the floor plan, as points (..., 3) at that height."""
    return np.concatenate([xy_m, np.full_like(xy_m[..., :1], z_m)], axis=-1)


def apart_m(one: np.ndarray, other: np.ndarray) -> float:
    """How far apart two matrices, world from camera, put the same things in view."""
    return float(np.linalg.norm(transform(one, _PROBES_M) - transform(other, _PROBES_M), axis=1).max())
