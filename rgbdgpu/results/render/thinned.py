"""A depth image with fewer pixels, as points in the floor frame below its camera."""

import numpy as np

from rgbdgpu.geometry.camera import DepthLens, Lens
from rgbdgpu.geometry.pose import Pose


def spaced_rays(lens: Lens, step_px: int) -> np.ndarray:
    """The rays of `image[::step_px, ::step_px]`, with z = 1; NaN where the lens has none."""
    columns, rows = np.meshgrid(np.arange(0, lens.width, step_px), np.arange(0, lens.height, step_px))
    return lens.unproject(np.stack([columns, rows], axis=-1))


class ThinnedDepth:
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
