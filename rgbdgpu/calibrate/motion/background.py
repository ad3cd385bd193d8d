"""The monitor's background model, and the residual test of each frame against it.

Both live on a grid of a few thousand cells, as a lens without distortion would see them. Cells hold inverse depth in
1/m, or NaN. On a plane it is linear in the image, and its noise is about the same at every range. A residual is a
difference of inverse depths in units of that noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from rgbdgpu.core.schema import Array
from rgbdgpu.geometry.camera import DepthLens

_CELLS = 3000
_NEAREST_M = 1.0  # what is nearer is a hand or a face, and never the background
LEAST_SHARE = 0.05
"""Fewer cells than this show nothing."""
INLIER = 2.0
"""A structured-light sensor's whole image can bend by about this residual from one frame to the next."""
GROSS = 4.0
"""A residual this large is another surface, not the same one slightly displaced."""
_SAMPLED_ROWS = slice(2, None, 4)
_INLIER_BOUNDS = np.array([INLIER, -INLIER], np.float32)[:, None]
_SQUARE = np.ones((3, 3), np.uint8)
_AVERAGED = 16  # then a cell is fixed, or it would follow a sagging camera
_SURE = 3
_LEAST_LOSS, _NEARLY_ALL = 0.25, 0.9  # of the image; and of what a sensor usually reads, if that is less
_FEW_UPDATES, _MANY_UPDATES = 2, 75


def noise(inverse_depth: np.ndarray) -> np.ndarray:
    """How far the inverse depths of two readings of one surface may differ."""
    return 0.0035 + 0.005 * inverse_depth


def is_covered(read: float, clear: float, usual: float, most_lost: float) -> bool:
    """Whether something at the lens takes away most of a view. People, however many, give readings and do not.

    `read` and `clear` are the shares of the image with any reading, and with one that is not too near. `usual` is the
    latter for the open view, or 0 if that has never been seen.
    """
    expected = max(read, usual)
    least_loss = max(most_lost * expected, min(_LEAST_LOSS, _NEARLY_ALL * expected))
    return expected - clear > least_loss or (not usual and clear < LEAST_SHARE and most_lost < 1)


class Grid:
    def __init__(self, lens: DepthLens, step: int | None = None) -> None:
        step = step or max(1, round((lens.width * lens.height / _CELLS) ** 0.5))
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
        self.sampled = np.arange(self.size).reshape(self.shape)[_SAMPLED_ROWS].T.ravel()
        """The cells that are tested in every frame. In columns, so that their rows are fetched from memory at once."""
        self._sampled_pixels = self._pixels.take(self.sampled)

    def readings(self, depth: np.ndarray) -> np.ndarray:
        """The raw depth of each cell, in the machine's byte order."""
        return depth.take(self._pixels).astype(np.uint16, copy=False)

    def samples(self, depth: np.ndarray) -> np.ndarray:
        """The same for the `sampled` cells of a block of images, as (frames, cells)."""
        images = depth.reshape(len(depth), self.lens.width * self.lens.height)
        return images.take(self._sampled_pixels, axis=1).astype(np.uint16, copy=False)

    @cached_property
    def near_limits(self) -> np.ndarray:
        """(2, 1): the raw depths that any reading exceeds, and that one exceeds which is not too near."""
        return np.array([[0], [min(_NEAREST_M / self.lens.unit_m, 65535)]], np.uint16)

    def inverse_depth(self, readings: np.ndarray) -> np.ndarray:
        """A cell far from the median of its neighbours is speckle, and is left out."""
        readings = readings * (readings > _NEAREST_M / self.lens.unit_m)
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse_depth, usual = self._per_unit / readings, self._per_unit / cv2.medianBlur(readings, 3)
            inverse_depth[~(np.abs(inverse_depth - usual) < GROSS * noise(np.minimum(inverse_depth, usual)))] = np.nan
        return inverse_depth

    def residuals(self, readings: np.ndarray, background: np.ndarray) -> np.ndarray:
        """As `beyond` gives them for the background's own points, if the camera has not moved."""
        usable = np.where(readings > _NEAREST_M / self.lens.unit_m, readings, np.float32(np.nan))
        return (background - self._per_unit / usable) / noise(background)

    def beyond(self, depth: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """The residual of each point (3, ...), positive where the image sees beyond it; NaN where it has no reading."""
        lens, (x, y, z) = self.lens, points_m
        inverse_depth = 1 / np.maximum(z, 0.01)
        u, v = lens.fx * x * inverse_depth + lens.cx, lens.fy * y * inverse_depth + lens.cy
        inside = (u >= 0) & (u <= lens.width - 1) & (v >= 0) & (v <= lens.height - 1)
        if any(lens.distortion):  # which could fold points from far outside back in
            u, v = lens.project_rays(*np.where(inside, points_m[:2] * inverse_depth, 0))
            inside &= (u >= 0) & (u <= lens.width - 1) & (v >= 0) & (v <= lens.height - 1)
        pixels = ((v + 0.5).astype(np.intp) * lens.width + (u + 0.5).astype(np.intp)) * inside
        depth_m = depth.take(pixels) * np.float32(lens.unit_m)
        depth_m[~inside | (depth_m <= _NEAREST_M)] = np.nan
        return (inverse_depth - 1 / depth_m) / noise(inverse_depth)


@dataclass(frozen=True)
class GridBackground:
    inverse_depth: Array
    seen: Array
    """How many updates have agreed with each cell, less those that had no reading there."""
    doubt: Array
    """How many updates in a row have seen beyond it or, if negative, something in front of it."""

    @classmethod
    def first_seen(cls, inverse_depth: np.ndarray, sure: bool = False) -> Self:
        seen = np.isfinite(inverse_depth) * np.int16(_SURE if sure else 1)
        return cls(inverse_depth, seen, np.zeros_like(seen))

    @property
    def sure(self) -> np.ndarray:
        return self.seen >= _SURE

    @property
    def young(self) -> bool:
        return bool(self.seen.max() < _AVERAGED)

    @cached_property
    def lasting(self) -> np.ndarray:
        """Inverse depth without the cells that are not yet sure, unless none is."""
        return np.where(self.seen >= min(_SURE, self.seen.max()), self.inverse_depth, np.nan)

    def updated(self, inverse_depth: np.ndarray) -> Self:
        """What is seen through has gone, and is dropped at once. What stands in front takes long to be believed."""
        error = inverse_depth - self.inverse_depth
        residuals = error / noise(self.inverse_depth)
        agrees, beyond, in_front = np.abs(residuals) < 1, residuals < -GROSS, residuals > GROSS
        if np.count_nonzero(in_front) > np.count_nonzero(agrees):  # a screen before the camera is not the background
            in_front[:] = False
        doubt = (np.maximum(self.doubt, 0) + 1) * beyond + (np.minimum(self.doubt, 0) - 1) * in_front
        unproven = (self.seen <= 1) & ~(agrees | in_front)
        # A thin strip along an old outline may be the start of a slow pan, and is kept as evidence of it.
        broad = cv2.morphologyEx(beyond.view(np.uint8), cv2.MORPH_OPEN, _SQUARE) > 0
        gone = (doubt >= _FEW_UPDATES) & (broad | (self.seen < _AVERAGED))
        new = unproven | gone | (np.abs(doubt) >= _MANY_UPDATES)
        averaged = agrees & (self.seen < _AVERAGED)
        unread = np.isnan(inverse_depth)
        seen = self.seen + averaged - unread  # or passers-by would stay where the background gives no reading
        mean = np.where(averaged, self.inverse_depth + error / np.maximum(seen, 1), self.inverse_depth)
        return type(self)(np.where(new, inverse_depth, mean), np.where(new, ~unread, seen), doubt * ~new)


class ResidualTest:
    """The test that every frame gets: some of its raw readings, against limits worked out beforehand."""

    def __init__(self, background: GridBackground, grid: Grid) -> None:
        self.young, lasting = background.young, background.lasting.take(grid.sampled)
        inverse_depth = lasting + _INLIER_BOUNDS * noise(lasting)
        # No reading exceeds the limit of an unknown cell.
        limits = np.fmin(1 / grid.lens.unit_m / np.fmax(inverse_depth, 1e-6), 65535).astype(np.uint16)
        self._limits = np.concatenate([limits, grid.near_limits.repeat(len(lasting), axis=1)])
        known = np.count_nonzero(np.isfinite(lasting)) or 1
        self._totals = np.array([known, known, len(lasting), len(lasting)])

    def shares(self, samples: np.ndarray) -> list[list[float]]:
        """For each frame's `Grid.samples`, four shares.

        Of the known cells: those that agree, and those that are seen through. Of all: those that have a reading, and
        those whose reading is not too near.
        """
        counts = np.bitwise_count(np.packbits(samples[:, None] > self._limits, axis=-1)).sum(axis=-1)
        counts[:, 0] -= counts[:, 1]
        return (counts / self._totals).tolist()
