"""The colour image of an exact picture."""

import cv2
import numpy as np

from rgbdgpu.simulate.raycast import Picture
from rgbdgpu.simulate.sensors import Noise
from rgbdgpu.simulate.view import ray_table

_GRAIN = 2.5


def shade(
    picture: Picture, solids: np.ndarray, world_from_camera: np.ndarray, light: float, noise: Noise
) -> np.ndarray:
    """BGR, uint8. Solid 0 is the floor, whose stripes are tiles. At `light` 0 only the camera's grain is left."""
    ids, (ray_x, ray_y) = picture.ids.astype(np.intp), np.nan_to_num(ray_table(noise.lens))
    rows = world_from_camera[:3].tolist()
    x_m, y_m, z_m = ((a * ray_x + b * ray_y + c) * picture.depth_m + d for a, b, c, d in rows)

    per_m = np.divide(1, solids["stripe_m"], out=np.zeros(len(solids), np.float32), where=solids["stripe_m"] > 0)
    floor = ids == 0
    band = np.where(floor, np.floor(x_m * per_m[0]) + np.floor(y_m * per_m[0]), z_m * per_m.take(ids))
    pattern = 1 - (band.astype(np.int32) & 1) * np.where(floor, np.float32(0.08), np.float32(0.45))
    creases = 1 + 6 * np.ascontiguousarray(solids["rough_m"]).take(ids) * noise.fixed(4)
    brightness = 255 * light * pattern * creases * (0.62 + 0.42 * picture.facing)

    channels = [
        np.ascontiguousarray(color).take(ids) * brightness + _GRAIN * noise.fresh(0) for color in solids["color"].T
    ]
    return cv2.GaussianBlur(np.clip(cv2.merge(channels), 0, 255).astype(np.uint8), (3, 3), 0.6)
