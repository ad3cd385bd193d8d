"""A depth image cut down to a few thousand cells, as a lens without distortion would see them.

Cells hold nearness, the inverse of depth in 1/m, or NaN. On a plane it is linear in the image, and its noise is
about the same at every range.
"""

import cv2
import numpy as np

from rgbdgpu.geometry.camera import DepthLens

_CELLS = 3000
_NEAREST_M = 1.0  # what is nearer is a hand or a face, and never the room
LEAST_SHARE = 0.05
"""Fewer cells than this show nothing."""
ALIKE = 2.0
"""A structured-light sensor's whole image can bend by about this many slacks from one frame to the next."""
GROSS = 4.0
"""A difference of this many slacks is another surface, not the same one slightly displaced."""


def slack(nearness: np.ndarray) -> np.ndarray:
    """How far two readings of one surface may differ."""
    return 0.0035 + 0.005 * nearness


class Grid:
    def __init__(self, lens: DepthLens) -> None:
        step = max(1, round((lens.width * lens.height / _CELLS) ** 0.5))
        u, v = np.meshgrid(np.arange(step // 2, lens.width, step), np.arange(step // 2, lens.height, step))
        self.lens, self.shape, self.size = lens, u.shape, u.size
        self.rays = np.stack([(u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, np.ones(u.shape)]).astype(np.float32)
        """(3, rows, columns)"""
        self.pitch = (step / lens.fx, step / lens.fy)
        """From one ray to the next, in x and y."""
        column, row = np.moveaxis(np.rint(lens.project(np.moveaxis(self.rays, 0, -1))).astype(np.intp), -1, 0)
        inside = (column >= 0) & (column < lens.width) & (row >= 0) & (row < lens.height)
        self._pixels = np.where(inside, row * lens.width + column, 0)
        self._per_unit = np.where(inside, 1 / lens.unit_m, np.nan).astype(np.float32)

    def readings(self, depth: np.ndarray) -> np.ndarray:
        """The raw depth of each cell."""
        return depth.take(self._pixels)

    def nearness(self, readings: np.ndarray) -> np.ndarray:
        """A cell far from the median of its neighbours is speckle, and is left out."""
        readings = readings * (readings > _NEAREST_M / self.lens.unit_m)
        with np.errstate(divide="ignore", invalid="ignore"):
            nearness, usual = self._per_unit / readings, self._per_unit / cv2.medianBlur(readings, 3)
            nearness[~(np.abs(nearness - usual) < GROSS * slack(np.minimum(nearness, usual)))] = np.nan
        return nearness

    def beyond(self, depth: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """How many slacks the whole image sees beyond each point (3, ...); NaN where it has no reading."""
        lens, (x, y, z) = self.lens, points_m
        nearness = 1 / np.maximum(z, 0.01)
        u, v = lens.fx * x * nearness + lens.cx, lens.fy * y * nearness + lens.cy
        inside = (u >= 0) & (u <= lens.width - 1) & (v >= 0) & (v <= lens.height - 1)
        if any(lens.distortion):  # which could fold points from far outside back in
            u, v = np.moveaxis(lens.project(np.where(inside[..., None], np.moveaxis(points_m, 0, -1), 1)), -1, 0)
            inside &= (u >= 0) & (u <= lens.width - 1) & (v >= 0) & (v <= lens.height - 1)
        pixels = ((v + 0.5).astype(np.intp) * lens.width + (u + 0.5).astype(np.intp)) * inside
        depth_m = depth.take(pixels) * np.float32(lens.unit_m)
        depth_m[~inside | (depth_m <= _NEAREST_M)] = np.nan
        return (nearness - 1 / depth_m) / slack(nearness)
