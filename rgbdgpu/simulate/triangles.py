"""A shop's floor, walls and fixtures as a triangle mesh."""

from pathlib import Path

import numpy as np

from rgbdgpu.core.files import replacing
from rgbdgpu.geometry.pose import raised
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import BALL, BOX

_SIDES, _BALL_RINGS = 12, 7

Triangles = tuple[np.ndarray, np.ndarray]
"""Vertices (n, 3) in metres, and the corners (m, 3) of each triangle, anticlockwise as seen from the air."""


def triangulate(shop: Shop) -> Triangles:
    """There is no ceiling, so that one can look in from above."""
    room = shop.room
    rims_m = np.array([raised(room.corners_m, room.height_m), raised(room.corners_m, 0.0)])
    parts = [(rims_m.reshape(-1, 3), np.vstack([_tube(2, 4), [(4, 5, 6), (4, 6, 7)]]))]
    for fixture in shop.fixtures:
        for solid in fixture.solids:
            vertices, triangles = _unit(solid["shape"], solid["taper"])
            mirrored = np.linalg.det(solid["axes_m"]) < 0
            parts.append((vertices @ solid["axes_m"].T + solid["centre_m"], triangles[:, :: -1 if mirrored else 1]))
    firsts = np.cumsum([0] + [len(vertices_m) for vertices_m, _ in parts[:-1]])
    triangles = np.vstack([part[1] + first for part, first in zip(parts, firsts, strict=True)])
    return np.vstack([vertices_m for vertices_m, _ in parts]), triangles


def write_ply(path: Path, vertices_m: np.ndarray, triangles: np.ndarray) -> None:
    faces = np.empty(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices_m)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    with replacing(path) as draft:
        draft.write_bytes(header.encode() + vertices_m.astype("<f4").tobytes() + faces.tobytes())


def _unit(shape: int, taper: float) -> Triangles:
    """Each unit shape is a stack of rings, closed at both ends."""
    sides = 4 if shape == BOX else _SIDES
    if shape == BALL:
        latitudes = np.linspace(-1.4, 1.4, _BALL_RINGS)
        radii, levels = np.cos(latitudes), np.sin(latitudes)
    else:
        radii, levels = np.full(2, np.sqrt(2)) if shape == BOX else np.array([1, taper]), np.array([-1, 1])
    angles = 2 * np.pi * (np.arange(sides) + 0.5) / sides
    rings = np.broadcast_arrays(np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)), levels[:, None])
    lid = np.array([(0, corner, corner + 1) for corner in range(1, sides - 1)])
    triangles = [lid[:, ::-1], _tube(len(levels), sides), lid + sides * (len(levels) - 1)]
    return np.stack(rings, axis=-1).reshape(-1, 3), np.vstack(triangles)


def _tube(rings: int, sides: int) -> np.ndarray:
    here = np.arange((rings - 1) * sides).reshape(-1, sides)
    onward = np.roll(here, -1, axis=1)
    return np.stack([here, onward, onward + sides, here, onward + sides, here + sides], axis=-1).reshape(-1, 3)
