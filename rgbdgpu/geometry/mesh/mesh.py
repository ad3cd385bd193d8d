"""What a tracker asks of a mesh, and whether a mesh is fit to answer."""

from functools import cached_property
from pathlib import Path

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.mesh.files import import_open3d, is_gltf, read_triangles
from rgbdgpu.geometry.mesh.plan import FLOOR_SLACK_M, KNEE_M, MeshPlan
from rgbdgpu.geometry.mesh.surface import sample_surface

_SMALLEST_M, _WIDEST_M, _HIGHEST_M = 0.5, 300, 20
_HIGH_ROOM_M = 4.0
_MOST_SUNKEN_SHARE = 0.2
_FLOOR_M2 = 6.0  # larger than a table
_SAMPLES = 20_000


class Mesh:
    def __init__(self, vertices_m: np.ndarray, triangles: np.ndarray) -> None:
        self.vertices_m, self.triangles = vertices_m.astype(np.float32), triangles.astype(np.uint32)
        self._scene = import_open3d().t.geometry.RaycastingScene()
        self._scene.add_triangles(self.vertices_m, self.triangles)

    def reach_m(self, origins_m: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray (..., 3) of unit length gets; inf if it meets nothing."""
        rays = np.concatenate(np.broadcast_arrays(origins_m, np.nan_to_num(directions)), axis=-1).astype(np.float32)
        return self._scene.cast_rays(rays.reshape(-1, 6))["t_hit"].numpy().reshape(rays.shape[:-1])

    def hides(self, eye_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """Which points (..., 3) cannot be seen from the eye."""
        range_m = np.linalg.norm(points_m - eye_m, axis=-1)
        return self.reach_m(eye_m, (points_m - eye_m) / range_m[..., None]) < range_m

    def blocks(self, xy_m: np.ndarray) -> np.ndarray:
        """At which places (..., 2) something stands between knee and head, so that nobody can. Good to about 4 cm."""
        cells = self.plan.cells(xy_m)
        return self._blocked[cells[..., 1], cells[..., 0]]

    @cached_property
    def plan(self) -> MeshPlan:
        return MeshPlan(self.vertices_m[self.triangles], self._faces_away)

    @cached_property
    def _blocked(self) -> np.ndarray:
        return self.plan.blocked()

    def _faces_away(self, point_m: np.ndarray) -> bool:
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        directions = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)
        hits = self._scene.cast_rays(np.hstack(np.broadcast_arrays(point_m, directions)).astype(np.float32))
        return bool(((hits["primitive_normals"].numpy() * directions).sum(axis=1) > 0).mean() > 0.8)


def read_mesh(path: Path) -> Mesh:
    """A site's mesh. One that cannot be in metres, upright and on the floor is refused."""
    if not path.is_file():
        raise UserError(f"{path}: no such file; correct 'mesh' in the site file")
    vertices_m, triangles = read_triangles(path)
    if is_gltf(path):
        vertices_m = vertices_m[:, [0, 2, 1]] * (1, -1, 1)
    if reason := misfit(vertices_m, triangles):
        raise UserError(
            f"{path}: {reason}. A site's mesh is in metres, with {'y' if is_gltf(path) else 'z'} up and the floor "
            "at 0; convert it with 'rgbdgpu scene MESH -o DIR --units UNIT --up AXIS'"
        )
    return Mesh(vertices_m, triangles)


def misfit(vertices_m: np.ndarray, triangles: np.ndarray) -> str | None:
    """Why this cannot be a place, or some of its furniture, in the world frame."""
    extent_m = np.ptp(vertices_m, axis=0)
    if not _SMALLEST_M <= extent_m.max() <= _WIDEST_M or extent_m[2] > _HIGHEST_M:
        return f"it would measure {' x '.join(f'{side_m:.4g}' for side_m in extent_m)} m"
    if np.abs(vertices_m).max() > _WIDEST_M:
        return f"it would reach {np.abs(vertices_m).max():.0f} m from the origin"
    samples = sample_surface(vertices_m[triangles], _SAMPLES)
    if not len(samples.points):
        return "its triangles have no area"
    heights_m, flat = samples.points[:, 2], np.abs(samples.normals) > 0.9
    low_m, high_m = np.quantile(samples.points, (0.01, 0.99), axis=0)
    floor = (flat[:, 2] & (np.abs(heights_m) < FLOOR_SLACK_M)).mean()
    if (sunken := (heights_m < -KNEE_M).mean()) > max(_MOST_SUNKEN_SHARE, 3 * floor):  # A thick slab is no fault.
        return f"{sunken:.0%} of it would lie below the floor"
    if low_m[2] > 2 * FLOOR_SLACK_M and (flat[:, 2] & (heights_m < low_m[2] + KNEE_M)).sum() * samples.area > _FLOOR_M2:
        return f"its floor would lie {low_m[2]:.2f} m above the ground"
    on_a_side = np.minimum(np.abs(low_m), np.abs(high_m)) < KNEE_M
    if high_m[2] > _HIGH_ROOM_M and (on_a_side & (high_m - low_m < high_m[2]) & (high_m - low_m > 1))[:2].any():
        return f"it seems to lie on its side, {high_m[2]:.1f} m high"
    return None
