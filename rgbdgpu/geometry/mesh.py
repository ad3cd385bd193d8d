"""The fixed things of a place, as triangles in the world frame."""

from pathlib import Path
from types import ModuleType

import numpy as np

from rgbdgpu.errors import UserError

_STEP_M, _HEAD_M = 0.3, 1.9


def import_open3d() -> ModuleType:
    try:
        import open3d
    except ImportError as error:
        raise UserError(
            f"a scene mesh needs Open3D ({error}); install the extra 'open3d' (scripts/setup open3d), "
            "and on Debian libusb-1.0-0, libegl1 and libgl1"
        ) from None
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    return open3d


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
        """At which places (..., 2) something stands between knee and head, so that nobody can."""
        above_m = np.concatenate([xy_m, np.full_like(xy_m[..., :1], _HEAD_M)], axis=-1)
        return self.reach_m(above_m, np.array([0.0, 0.0, -1.0])) < _HEAD_M - _STEP_M


def read_mesh(path: Path) -> Mesh:
    if not path.is_file():
        raise UserError(f"{path}: no such file; correct 'mesh' in the site file")
    mesh = import_open3d().io.read_triangle_mesh(str(path))
    if not mesh.has_triangles():
        raise UserError(f"{path}: holds no triangles; give a mesh in PLY, OBJ, STL or glTF")
    return Mesh(np.asarray(mesh.vertices), np.asarray(mesh.triangles))


def write_mesh(path: Path, vertices_m: np.ndarray, triangles: np.ndarray) -> None:
    open3d = import_open3d()
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(vertices_m.astype(float)), open3d.utility.Vector3iVector(triangles.astype("i4"))
    )
    if not open3d.io.write_triangle_mesh(str(path), mesh):
        raise UserError(f"{path}: cannot be written; choose another place")
