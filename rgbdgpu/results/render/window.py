"""One lens's images and pixels, turned by quarters and fitted into a panel."""

import math

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import OVERHEAD_DEG, transform
from rgbdgpu.results.render.painter import BACKGROUND
from rgbdgpu.results.render.thinned import spaced_rays

_NEAREST_M = 0.3
_WIDEST = 2.0
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def upright_turns(up: np.ndarray) -> int:
    """The quarter turns that set an image upright, from the world's up vector in the camera frame."""
    overhead = -up[2] >= math.sin(math.radians(OVERHEAD_DEG)) - 1e-9
    return 0 if overhead else round(math.atan2(up[0], -up[1]) / (math.pi / 2)) % 4


def panel_px(lens: Lens, turns: int, height_px: int) -> tuple[int, int]:
    """The size of a panel that the images fill, unless they are very wide."""
    aspect = lens.height / lens.width if turns % 2 else lens.width / lens.height
    return 2 * round(height_px * min(aspect, _WIDEST) / 2), height_px


class Window:
    def __init__(self, lens: Lens, lens_from_world: np.ndarray, turns: int, panel_px: tuple[int, int]) -> None:
        self._lens, self._lens_from_world, self._turns, self._panel_px = lens, lens_from_world, turns, panel_px
        self.eye_m = np.linalg.inv(lens_from_world)[:3, 3]
        turned_px = np.array((lens.height, lens.width) if turns % 2 else (lens.width, lens.height))
        self._zoom = float(min(panel_px / turned_px))
        self._size_px = tuple(np.rint(turned_px * self._zoom).astype(int).tolist())
        rays = spaced_rays(lens, max(lens.width // 64, 1))
        self._widest_ray = 1.05 * np.nanmax(np.hypot(rays[..., 0], rays[..., 1]))

    def show(self, image: np.ndarray) -> np.ndarray:
        while image.shape[1] >= 2 * self._zoom * self._lens.width:
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        image = cv2.resize(cv2.rotate(image, _TURNS[self._turns]) if self._turns else image, self._size_px)
        across, down = np.subtract(self._panel_px, self._size_px).tolist()
        borders = (down // 2, down - down // 2, across // 2, across - across // 2)
        return cv2.copyMakeBorder(image, *borders, cv2.BORDER_CONSTANT, value=BACKGROUND)

    def pixels(self, points_m: np.ndarray, margin_px: float = 0.0) -> np.ndarray:
        """World points (..., 3) in the panel; NaN for those that are further than `margin_px` out of the image."""
        lens, points_m = self._lens, transform(self._lens_from_world, points_m)
        depths_m = points_m[..., 2:]
        # Beyond the widest ray, a distortion polynomial may fold points back into the image.
        within = np.linalg.norm(points_m[..., :2], axis=-1, keepdims=True) <= self._widest_ray * depths_m
        pixels = lens.project(np.where(within & (depths_m > _NEAREST_M), points_m, np.nan))
        x, y = np.moveaxis(self._zoom * (pixels - ((lens.width - 1) / 2, (lens.height - 1) / 2)), -1, 0)
        offsets_px = np.stack([(x, y), (y, -x), (-x, -y), (-y, x)][self._turns], axis=-1)
        shown = (np.abs(offsets_px) - margin_px <= np.divide(self._size_px, 2)).all(axis=-1, keepdims=True)
        return np.where(shown, offsets_px + (np.array(self._panel_px) - 1) / 2, np.nan)

    def floor_pixels(self, xy_m: np.ndarray) -> np.ndarray:
        return self.pixels(np.c_[xy_m, np.zeros(len(xy_m))])

    def px_per_m(self, point_m: np.ndarray) -> float:
        return self._zoom * self._lens.fx / max(float(transform(self._lens_from_world, point_m)[2]), _NEAREST_M)
