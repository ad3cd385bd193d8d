"""The fixed things of a place, as triangles in the world frame."""

from rgbdgpu.geometry.mesh.files import import_open3d, read_triangles, write_mesh
from rgbdgpu.geometry.mesh.mesh import Mesh, misfit, read_mesh

__all__ = ["Mesh", "import_open3d", "misfit", "read_mesh", "read_triangles", "write_mesh"]
