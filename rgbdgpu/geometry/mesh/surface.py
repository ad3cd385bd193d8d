"""A mesh as points spread evenly over it, so that large and small triangles count by their area."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SurfaceSamples:
    points: np.ndarray
    normals: np.ndarray
    area: float
    """That each point stands for."""


def sample_surface(corners: np.ndarray, most: int, finest_area: float = 0.0) -> SurfaceSamples:
    """Of triangles (n, 3, 3). The same mesh always gives the same points."""
    edges = corners[:, 1:] - corners[:, :1]
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1).astype(float) / 2
    if not areas.any():
        return SurfaceSamples(np.zeros((0, 3)), np.zeros((0, 3)), 0.0)
    area = max(areas.sum() / most, finest_area)
    numbers = np.arange(int(areas.sum() / area))
    chosen = np.searchsorted(np.cumsum(areas), (numbers + 0.5) * area)
    # A low-discrepancy sequence leaves none of the holes that random points would.
    shares = numbers[:, None] * np.array([0.7548776662466927, 0.5698402909980532]) % 1
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares).astype(corners.dtype)
    points = corners[chosen, 0] + shares[:, :1] * edges[chosen, 0] + shares[:, 1:] * edges[chosen, 1]
    return SurfaceSamples(points, normals[chosen] / (2 * areas[chosen, None]).astype(corners.dtype), area)
