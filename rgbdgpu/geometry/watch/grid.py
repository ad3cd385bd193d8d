"""A depth image cut down to a few thousand cells, as a lens without distortion would see them.

Cells hold nearness, the inverse of depth in 1/m, or NaN. On a plane it is linear in the image, and its noise is
about the same at every range.
"""

import cv2
import numpy as np

from rgbdgpu.geometry.camera import DepthLens

_CELLS = 3000
_NEAREST_M = 1.0  # what is nearer is a hand or a face, and never the room
GROSS = 4.0
"""A difference of this many slacks is another surface, not the same one slightly displaced."""


def slack(nearness: np.ndarray) -> np.ndarray:
    """How far two readings of one surface may differ."""
    return 0.0035 + 0.005 * nearness


class Grid:
    def __init__(self, lens: DepthLens) -> None:
        step = max(1, round((lens.width * lens.height / _CELLS) ** 0.5))
        u, v = np.meshgrid(np.arange(step // 2, lens.width, step), np.arange(step // 2, lens.height, step))
        self.unit_m, self.shape, self.size = lens.unit_m, u.shape, u.size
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
        readings = readings * (readings > _NEAREST_M / self.unit_m)
        with np.errstate(divide="ignore", invalid="ignore"):
            nearness, usual = self._per_unit / readings, self._per_unit / cv2.medianBlur(readings, 3)
            nearness[~(np.abs(nearness - usual) < GROSS * slack(np.minimum(nearness, usual)))] = np.nan
        return nearness
