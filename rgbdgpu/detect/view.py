"""What the kernels know of one camera in one pose: its rays, the floor grid below them, and the way back."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rgbdgpu.compute import DeviceArray, Lane
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.core.errors import UserError
from rgbdgpu.detect.settings import PointSettings, mm
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.geometry.pose import Pose

MAX_SAMPLES = 1 << 19
_FEWEST_CELLS_A_SIDE = 16  # RUN in kernels/find_crowns.cu
GRID = struct_dtype("ensemble.cuh", "Grid")
PROJECTION = struct_dtype("projection.cuh", "Projection")


@dataclass(frozen=True)
class View:
    camera: Camera
    camera_height_mm: float
    stride: int
    color_shrink: int
    color_shape: tuple[int, int, int]
    sample_rows: int
    sample_columns: int
    cell_count: int
    rays: DeviceArray
    grid: DeviceArray
    to_samples: DeviceArray
    to_color: DeviceArray

    @property
    def samples(self) -> int:
        return self.sample_rows * self.sample_columns


def make_view(camera: Camera, pose: Pose, points: PointSettings, cell_m: float, lane: Lane) -> View:
    lens = camera.depth
    fewest = math.ceil(math.sqrt(lens.width * lens.height / MAX_SAMPLES))
    stride = max(round(lens.fx * points.spacing_mrad / 1000), fewest)
    table = _ray_table(lens, stride)
    rays = table.reshape(4, -1).copy()
    rays[:3] = np.einsum("ij,jn->in", pose.world_from_camera[:3, :3].astype(np.float32), rays[:3])
    grid = _grid_below(rays, pose.height_m, points, cell_m)
    to_samples = _projection(lens, pose.camera_from_world)
    for focal, centre in (("fx", "cx"), ("fy", "cy")):
        to_samples[focal], to_samples[centre] = to_samples[focal] / stride, (to_samples[centre] - 1) / stride
    to_samples["height"], to_samples["width"] = table.shape[1:]
    # Colour is looked up once a sample, so it need be no finer than the samples.
    color_shrink = 2 ** min(max(round(math.log2(stride * camera.color_lens.fx / lens.fx)), 0), 3)
    color = camera.color_lens.shrunk(color_shrink)
    return View(
        camera=camera,
        camera_height_mm=1000 * pose.height_m,
        stride=stride,
        color_shrink=color_shrink,
        color_shape=(color.height, color.width, 3),
        sample_rows=table.shape[1],
        sample_columns=table.shape[2],
        cell_count=int(grid["rows"][0] * grid["columns"][0]),
        rays=lane.array(rays),
        grid=lane.array(grid),
        to_samples=lane.array(to_samples),
        to_color=lane.array(_projection(color, color.color_from_depth @ pose.camera_from_world)),
    )


@lru_cache(maxsize=32)
def _ray_table(lens: Lens, stride: int) -> np.ndarray:
    """(4, rows, columns): each sample's ray, and the area facing the camera that it covers at a depth of 1."""
    pixels = np.meshgrid(np.arange(1, lens.width - 1, stride), np.arange(1, lens.height - 1, stride))
    x, y, z = np.moveaxis(lens.unproject(np.stack(pixels, axis=-1)), -1, 0)
    (x_down, x_right), (y_down, y_right) = np.gradient(x), np.gradient(y)
    spread = np.abs(x_right * y_down - x_down * y_right) / np.sqrt(x * x + y * y + 1)
    return np.where(np.isfinite(spread), [x, y, z, spread], 0).astype(np.float32)


def _grid_below(rays: np.ndarray, camera_height_m: float, points: PointSettings, cell_m: float) -> np.ndarray:
    """The smallest grid that holds every point in range and in the band of heights."""
    x, y, z = rays[:3, ::7][:, rays[3, ::7] > 0]
    z = np.where(z == 0, 1e-9, z)
    crossings_m = np.array([points.min_height_m - camera_height_m, points.max_height_m - camera_height_m])[:, None] / z
    depths_m = np.clip(crossings_m, 0, points.max_depth_m)
    seen = depths_m[0] != depths_m[1]
    if not seen.any():
        raise UserError(
            f"a camera {camera_height_m:g} m up in this pose sees nothing at a person's height within "
            f"{points.max_depth_m:g} m; check the pose, or raise detector.points.max_depth_m"
        )
    places_m = np.array([(x * depths_m)[:, seen].ravel(), (y * depths_m)[:, seen].ravel()])
    places_m = places_m.clip(-points.max_depth_m, points.max_depth_m)
    first, last = np.floor(places_m.min(axis=1) / cell_m) - 4, np.ceil(places_m.max(axis=1) / cell_m) + 4
    return np.array([(*np.maximum(last - first, _FEWEST_CELLS_A_SIDE), mm(cell_m), *first * mm(cell_m))], GRID)


def _projection(lens: Lens, camera_from_world: np.ndarray) -> np.ndarray:
    from_world_mm = camera_from_world[:3] * [1, 1, 1, 1000]
    values = (lens.fx, lens.fy, lens.cx, lens.cy, *lens.coefficients, lens.widest_r2(), lens.width, lens.height)
    return np.array([(from_world_mm.ravel(), *values)], PROJECTION)
