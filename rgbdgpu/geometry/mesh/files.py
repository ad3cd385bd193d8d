"""Mesh files, through Open3D."""

import re
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rgbdgpu.core.errors import UserError

SUFFIXES = (".ply", ".obj", ".stl", ".glb", ".gltf")
MAX_BYTES, MAX_TRIANGLES = 1_000_000_000, 20_000_000
_PLY_HEADER_BYTES = 65_536


def import_open3d(extra: str = "open3d") -> ModuleType:
    try:
        import open3d
    except ImportError as error:
        raise UserError(
            f"a scene mesh needs Open3D ({error}); install the extra '{extra}' (scripts/setup {extra}), "
            "and on Debian libusb-1.0-0, libegl1 and libgl1"
        ) from None
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    return open3d


def is_gltf(path: Path) -> bool:
    """The one format that states its up axis, which is y."""
    return path.suffix.lower() in (".glb", ".gltf")


def read_triangles(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles, in the file's own units and axes."""
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"{path}: not a known kind of mesh; give one in PLY, OBJ, STL or glTF")
    size = path.stat().st_size
    counts = _ply_counts(path) if path.suffix.lower() == ".ply" else {}
    too_large = UserError(
        f"{path}: over the limit of {MAX_BYTES / 1e9:g} GB or {MAX_TRIANGLES:,} triangles; simplify the mesh"
    )
    damaged = UserError(f"{path}: the mesh is damaged or cut off; export or copy it again")
    if size > MAX_BYTES or counts.get(b"face", 0) > MAX_TRIANGLES:
        raise too_large
    if 6 * sum(counts.values()) > size:  # Open3D would reserve whatever the header asks for.
        raise damaged
    try:
        mesh = _load(path)
    except (RuntimeError, IndexError, ValueError):
        raise damaged from None
    vertices, triangles = np.array(mesh.vertices), np.array(mesh.triangles)
    if len(triangles) < counts.get(b"face", 0):
        raise damaged
    if not len(triangles):
        raise UserError(f"{path}: holds no triangles; it is damaged, or a point cloud that must be meshed first")
    if len(triangles) > MAX_TRIANGLES:
        raise too_large
    if triangles.min() < 0 or triangles.max() >= len(vertices):
        raise damaged
    used, triangles = np.unique(triangles, return_inverse=True)
    if not (np.abs(vertices[used]) < 1e12).all():
        raise damaged
    return vertices[used], triangles.reshape(-1, 3)


def write_mesh(path: Path, vertices_m: np.ndarray, triangles: np.ndarray) -> None:
    open3d = import_open3d()
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(vertices_m.astype(float)), open3d.utility.Vector3iVector(triangles.astype("i4"))
    )
    if not open3d.io.write_triangle_mesh(str(path), mesh):
        raise UserError(f"{path}: cannot be written; choose another place")


def _load(path: Path) -> Any:
    open3d = import_open3d()
    if path.suffix.lower() == ".ply":
        return open3d.io.read_triangle_mesh(str(path))
    # For the other formats, that reader drops every face that has four corners or more.
    whole = open3d.geometry.TriangleMesh()
    for part in open3d.io.read_triangle_model(str(path)).meshes:
        whole += open3d.geometry.TriangleMesh(part.mesh.vertices, part.mesh.triangles)
    return whole


def _ply_counts(path: Path) -> dict[bytes, int]:
    with path.open("rb") as file:
        header = file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0]
    return {name: int(count) for name, count in re.findall(rb"(?m)^element +(vertex|face) +(\d{1,30})", header)}
