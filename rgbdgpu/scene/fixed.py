"""The model of what fixed depth cameras see, in the world frame in which they track."""

from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.calibrate.floor.cloud import farthest
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.scene.depth import DepthMap, straightened
from rgbdgpu.scene.fusion import fuse
from rgbdgpu.scene.model import SceneModel
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.scene.walkable import watched_floor

_TRUNCATION_VOXELS = 5.0  # more than a scan needs: what one view sees at a slant, no other fills in
_RAY_SHRINK = 8
_FARTHEST_M = 15.0  # no depth camera makes out people beyond


def model_of_views(
    views: Sequence[Viewpoint], depths_m: Sequence[Sequence[np.ndarray]], settings: SceneSettings
) -> SceneModel:
    """Each view has frames from all over its recording. Whoever moves between them stays out of the mesh."""
    maps = []
    for view, frames_m in zip(views, depths_m, strict=True):
        room_m, lens = straightened(farthest(np.stack(frames_m)), view.lens, settings.side_px, cv2.INTER_NEAREST_EXACT)
        maps.append(DepthMap(room_m, lens, view.world_from_camera))
    mesh = fuse(maps, settings, _TRUNCATION_VOXELS)
    reach_m = np.concatenate([_reach_m(view, mesh) for view in views])
    return SceneModel(mesh, watched_floor(mesh.plan, reach_m, settings), "the depth images", views=tuple(views))


def _reach_m(view: Viewpoint, mesh: Mesh) -> np.ndarray:
    """Places (n, 2) where the camera's rays start and end. One that meets nothing goes on to the floor."""
    rays, eye_m = view.shrunk(_RAY_SHRINK).rays().reshape(-1, 3), view.position_m
    rays = rays[np.isfinite(rays[:, 0])]
    to_floor_m = eye_m[2] / np.maximum(-rays[:, 2], eye_m[2] / _FARTHEST_M)
    return np.vstack([eye_m, eye_m + rays * np.minimum(mesh.reach_m(eye_m, rays), to_floor_m)[:, None]])[:, :2]
