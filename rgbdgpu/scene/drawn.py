"""The model of a place of which the user has a mesh."""

from types import MappingProxyType

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.mesh import Mesh, misfit
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import FARTHEST_M
from rgbdgpu.scene.depth import scaling
from rgbdgpu.scene.ground import floor_of_mesh, levelling
from rgbdgpu.scene.model import SceneModel
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.scene.walkable import walked_floor

METRES = MappingProxyType({"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048})
_USUAL_HEIGHT_M, _POSSIBLE_HEIGHT_M = (0.5, 6.0), (0.3, 20.0)


def model_of_mesh(
    vertices: np.ndarray, triangles: np.ndarray, unit: str | None, up: str | None, settings: SceneSettings
) -> SceneModel:
    """`up` is such as 'y' or '-z'. What is not stated is metres and z, if the mesh leaves no doubt of it."""
    extent = np.ptp(vertices, axis=0)
    size = f"it measures {' x '.join(f'{side:.4g}' for side in extent)}"
    if up is None and extent.argmin() != 2:
        raise UserError(f"{size}, so z may not be up; say which axis is with --up, such as --up y or --up z")
    axis = "xyz".index((up or "z")[-1])
    low_m, high_m = _POSSIBLE_HEIGHT_M if unit else _USUAL_HEIGHT_M
    if not low_m <= extent[axis] * METRES[unit or "m"] <= high_m:
        likely = [name for name, metres in METRES.items() if 1.5 <= extent[axis] * metres <= _USUAL_HEIGHT_M[1]]
        choice = " or ".join(f"--units {name}" for name in likely or METRES)
        raise UserError(f"{size}, which is no room's height in {unit or 'm'}; check --up, and give {choice}")
    matrix = scaling(METRES[unit or "m"])
    direction = np.eye(3)[axis] * (-1 if (up or "z")[0] == "-" else 1)
    matrix = levelling(floor_of_mesh(transform(matrix, vertices), triangles, direction)) @ matrix
    places_m = transform(matrix, vertices)[:, :2]
    if np.abs(places_m).max() > FARTHEST_M - 1:  # Such as a map's coordinates.
        matrix[:2, 3] -= np.round((places_m.min(axis=0) + places_m.max(axis=0)) / 2)
    vertices_m = transform(matrix, vertices)
    if np.abs(vertices_m).max() > FARTHEST_M - 1:
        raise UserError(f"{size}, over the limit of {2 * FARTHEST_M} m across; check --units, or cut out one place")
    if reason := misfit(vertices_m, triangles):
        raise UserError(f"{reason}; check --up and --units")
    mesh = Mesh(vertices_m, triangles)
    return SceneModel(mesh, walked_floor(mesh.plan, np.zeros((0, 2)), settings), f"the mesh, in {unit or 'm'}", matrix)
