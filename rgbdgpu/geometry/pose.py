"""Poses and rigid transforms."""

import numpy as np

from rgbdgpu.core.moves import OVERHEAD_DEG, Mount, Pose

__all__ = ["OVERHEAD_DEG", "Mount", "Pose", "raised", "transform"]


def transform(matrix: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Apply a rigid 4x4 transform to points (..., 3)."""
    return points_m @ matrix[:3, :3].T + matrix[:3, 3]


def raised(xy_m: np.ndarray, z_m: float) -> np.ndarray:
    """Places (..., 2) on the floor plan, as points (..., 3) at that height."""
    return np.concatenate([xy_m, np.full_like(xy_m[..., :1], z_m)], axis=-1)
