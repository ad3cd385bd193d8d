"""What a camera sees, in the world frame."""

import numpy as np

from rgbdgpu.geometry.camera import DepthLens, Lens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.viewpoint import Viewpoint

_HEAD_HEIGHT_M = 1.7
_FARTHEST_M = 60.0
_FIELD_RAYS_ACROSS = 160


def spaced_rays(lens: Lens, step_px: int) -> np.ndarray:
    """The rays of `image[::step_px, ::step_px]`, with z = 1; NaN where the lens has none."""
    columns, rows = np.meshgrid(np.arange(0, lens.width, step_px), np.arange(0, lens.height, step_px))
    return lens.unproject(np.stack([columns, rows], axis=-1))


class Sight:
    """The depth image, thinned to at most `side_px` along its longer side."""

    def __init__(self, lens: DepthLens, pose: Pose, side_px: int) -> None:
        self.lens, self.pose = lens, pose
        self.step_px = -(-max(lens.width, lens.height) // side_px)
        rays = spaced_rays(lens, self.step_px) @ pose.world_from_camera[:3, :3].T
        self._valid = np.isfinite(rays).all(axis=-1)
        self._rays = np.ascontiguousarray(np.moveaxis(np.nan_to_num(rays), -1, 0), np.float32)

    def depth_m(self, depth: np.ndarray) -> np.ndarray:
        return (depth[:: self.step_px, :: self.step_px] * self._valid).astype(np.float32) * self.lens.unit_m

    def heights_m(self, depth_m: np.ndarray) -> np.ndarray:
        return self._rays[2] * depth_m + self.pose.height_m

    def points_m(self, depth: np.ndarray, low_m: float, high_m: float) -> tuple[np.ndarray, np.ndarray]:
        """The places (n, 2) and heights (n,) of the points seen between two heights."""
        depth_m = self.depth_m(depth)
        heights_m = self.heights_m(depth_m)
        kept = (depth_m > 0) & (heights_m > low_m) & (heights_m < high_m)
        return np.stack([(rays * depth_m)[kept] for rays in self._rays[:2]], axis=1), heights_m[kept]


def field_m(view: Viewpoint) -> np.ndarray:
    """Places (n, 2) whose convex hull is where some part of a standing person would be in view."""
    rays = spaced_rays(view.lens, max(view.lens.width // _FIELD_RAYS_ACROSS, 1)) @ np.array(view.rotation)
    rays, eye_m = rays[np.isfinite(rays).all(axis=-1)], view.position_m
    with np.errstate(divide="ignore", invalid="ignore"):
        depths_m = ((np.array([[0.0], [_HEAD_HEIGHT_M]]) - eye_m[2]) / rays[:, 2]).clip(0, _FARTHEST_M)
    kept = np.abs(depths_m[0] - depths_m[1]) > 0
    return (eye_m[:2] + depths_m[:, kept, None] * rays[kept, :2]).reshape(-1, 2)
