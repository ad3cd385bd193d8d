"""Depth maps to one surface."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.mesh import Mesh, import_open3d
from rgbdgpu.geometry.pose import transform
from rgbdgpu.scene.depth import DepthMap, matrix_of
from rgbdgpu.scene.settings import SceneSettings, StereoSettings
from rgbdgpu.scene.stereo import overlaps

_WITNESSES = 10
_SCRAP_M2 = 0.05


def confirmed(maps: Sequence[DepthMap], settings: StereoSettings) -> list[DepthMap]:
    """Only the depths that other maps agree with, averaged with theirs."""
    poses, kept = np.array([each.world_from_camera for each in maps]), []
    for index, one in enumerate(maps):
        worth = overlaps(one.lens, poses[index], poses) * (1 + (poses[:, :3, 2] @ poses[index, :3, 2]))
        points = (one.lens.rays() * one.depth[..., None]).astype(np.float32)
        agreeing, ratios = np.zeros_like(one.depth), np.ones_like(one.depth)
        for other in [maps[at] for at in np.argsort(-worth, kind="stable") if at != index][:_WITNESSES]:
            step = np.linalg.inv(other.world_from_camera) @ poses[index]
            step[:3] = matrix_of(other.lens) @ step[:3]
            u, v, depth = np.moveaxis(transform(step.astype(np.float32), points), -1, 0)
            depth = np.where(depth > 0, depth, np.nan)
            u, v = (np.nan_to_num(each / depth, nan=-1) for each in (u, v))
            ratio = cv2.remap(other.depth, u, v, cv2.INTER_NEAREST, borderValue=(np.nan,)) / depth
            agrees = np.abs(ratio - 1) < settings.tolerance
            agreeing, ratios = agreeing + agrees, ratios + np.where(agrees, ratio, 0)
        depth = np.where(agreeing >= settings.min_agreeing, one.depth * ratios / (agreeing + 1), np.nan)
        kept.append(replace(one, depth=depth.astype(np.float32)))
    return kept


def fuse(maps: Sequence[DepthMap], settings: SceneSettings, truncation_voxels: float = 3.0) -> Mesh:
    """The zero level of the truncated signed distance, less loose scraps."""
    open3d, range_m = import_open3d(), settings.max_range_m
    tensor, number = open3d.core.Tensor, open3d.core.float32
    grid = open3d.t.geometry.VoxelBlockGrid(("tsdf", "weight"), (number, number), (1, 1), settings.voxel_m, 8, 4096)
    for each in maps:
        if (each.depth[::4, ::4] < range_m).any():  # Open3D looks at these pixels, and fails if they show nothing.
            depth = open3d.t.geometry.Image(tensor(np.nan_to_num(each.depth)))
            view = depth, tensor(matrix_of(each.lens)), tensor(np.linalg.inv(each.world_from_camera))
            limits = 1.0, range_m, truncation_voxels
            grid.integrate(grid.compute_unique_block_coordinates(*view, *limits), *view, *limits)
    mesh = grid.extract_triangle_mesh(0.5).to_legacy() if grid.hashmap().size() else open3d.geometry.TriangleMesh()
    parts, _, areas_m2 = map(np.asarray, mesh.cluster_connected_triangles())
    if not (areas_m2 >= _SCRAP_M2).any():
        raise UserError(f"it shows no surface within {range_m:g} m; check the units, or raise scene.max_range_m")
    corners_m = np.asarray(mesh.vertices)[np.asarray(mesh.triangles)[areas_m2[parts] >= _SCRAP_M2]]
    # Open3D's order depends on its threads.
    vertices_m, triangles = np.unique(corners_m.reshape(-1, 3), axis=0, return_inverse=True)
    triangles = triangles.reshape(-1, 3)
    return Mesh(vertices_m, triangles[np.lexsort(triangles.T)])
