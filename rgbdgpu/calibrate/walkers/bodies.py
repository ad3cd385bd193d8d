"""What moves through a depth camera's view, found without a detector or a pose.

Every length is a share of the room's size, so a wrong depth unit finds the same bodies.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple, Self

import cv2
import numpy as np

from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import DepthLens

_CELLS = 20_000
_MARGIN_OF_ROOM, _MARGIN_OF_RANGE, _EDGE_OF_ROOM = 0.03, 0.03, 0.08
_LEAST_CELLS, _MOST_POINTS, _MOST_BODIES_A_FRAME = 50, 600, 5
_SQUARE = np.ones((3, 3), np.uint8)


class Coarse(NamedTuple):
    """A depth image at a grid's cells. It is infinite where there is no depth."""

    time_s: float
    depth_m: np.ndarray


class Grid:
    def __init__(self, lens: DepthLens) -> None:
        self.lens, self._step_px = lens, max(1, round(np.sqrt(lens.width * lens.height / _CELLS)))
        columns, rows = (np.arange(self._step_px // 2, side, self._step_px) for side in (lens.width, lens.height))
        self.rays = lens.unproject(np.stack(np.meshgrid(columns, rows), axis=-1)).astype(np.float32)
        self._has_ray, self._widest_r2 = np.isfinite(self.rays[..., 0]), lens.widest_r2()

    def coarse(self, frame: Frame) -> Coarse:
        steps = frame.depth[self._step_px // 2 :: self._step_px, self._step_px // 2 :: self._step_px]
        return Coarse(frame.time_s, np.where((steps > 0) & self._has_ray, steps * np.float32(self.lens.unit_m), np.inf))

    def cells(self, places_m: np.ndarray) -> np.ndarray:
        """The number of the cell in which each place (n, 3) is seen, or -1."""
        z_m, (rows, columns) = np.where(places_m[:, 2] > 0, places_m[:, 2], np.nan), self._has_ray.shape
        x, y = places_m[:, 0] / z_m, places_m[:, 1] / z_m
        column, row = (np.floor(pixel / self._step_px) for pixel in self.lens.project_rays(x, y))
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows) & (x * x + y * y <= self._widest_r2)
        return np.where(inside, row * columns + column, -1).astype(np.intp)


class Background:
    def __init__(self, images: Sequence[Coarse]) -> None:
        """Each cell's farthest readings, less a tenth for stray echoes. One that mostly has none is out of range."""
        depths_m = np.sort([image.depth_m for image in images], axis=0)
        readings = np.isfinite(depths_m).sum(axis=0)
        far_m = np.take_along_axis(depths_m, np.maximum(readings - 1 - readings // 10, 0)[None], axis=0)[0]
        self.room_m = float(np.median(far_m[readings > 0])) if readings.any() else 1.0
        self.is_seen = readings >= 0.9 * len(images)
        far_m[2 * readings < len(images)] = np.inf
        self._limit_m = self.nearer_m(cv2.erode(far_m, _SQUARE))  # Edges flicker.

    def nearer_m(self, depth_m: np.ndarray) -> np.ndarray:
        return depth_m * np.float32(1 - _MARGIN_OF_RANGE) - np.float32(_MARGIN_OF_ROOM * self.room_m)

    def foreground(self, depth_m: np.ndarray) -> np.ndarray:
        return depth_m < self._limit_m

    def is_stirred(self, image: Coarse, others: Sequence[Coarse]) -> bool:
        """Whether its foreground is more than specks, and more than furniture that stays there in all the others."""
        passing = image.depth_m < self.nearer_m(np.max([other.depth_m for other in others], axis=0))
        solid = cv2.erode((passing & self.foreground(image.depth_m)).view(np.uint8), _SQUARE)
        return cv2.countNonZero(solid) >= _LEAST_CELLS // 2


class Bodies:
    """Each is a person, a group or a thing in one frame of a burst, and is somewhere else in another."""

    def __init__(self, bursts: Sequence[Sequence[Coarse]], background: Background, grid: Grid) -> None:
        self._grid, self._images, found = grid, list[np.ndarray](), list[tuple[int, float, np.ndarray]]()
        numbers: dict[float, int] = {}  # The bursts of a short recording share frames.
        for burst in bursts:
            vacated_m = background.nearer_m(np.max([image.depth_m for image in burst], axis=0))
            for image in burst:
                if numbers.setdefault(image.time_s, len(numbers)) == len(self._images):
                    pieces = _pieces(image.depth_m, image.depth_m < vacated_m, background, grid)
                    found += [(len(self._images), image.time_s, piece) for piece in pieces]
                    self._images.append(np.where(background.is_seen & np.isinf(image.depth_m), np.nan, image.depth_m))
        times_s = (
            [image.time_s for image in burst[first : first + 3]] for burst in bursts for first in range(len(burst) - 2)
        )
        self.triples = sorted({(numbers[a], numbers[b], numbers[c]) for a, b, c in times_s if a < b < c})
        """Images that follow each other in a burst."""
        self.image, self.time_s = np.array([own[0] for own in found], int), np.array([own[1] for own in found])
        self.count = np.array([len(own[2]) for own in found], int)
        self.points_m = np.concatenate([np.empty((0, 3)), *(own[2] for own in found)])
        """Of all bodies, one after another, in the camera frame."""
        self._first = np.cumsum(self.count) - self.count

    def __len__(self) -> int:
        return len(self.count)

    def some(self, most: int, among: np.ndarray | None = None) -> Self:
        """Evenly spread, for measurements that are made again and again."""
        rows, chosen, few = np.arange(len(self)), np.zeros(len(self), bool), copy(self)
        rows = rows if among is None else rows[among]
        chosen[rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]] = True
        few.image, few.time_s, few.count = self.image[chosen], self.time_s[chosen], self.count[chosen]
        few.points_m, few._first = self.points_m[self.each(chosen)], np.cumsum(few.count) - few.count
        return few

    def each(self, values: np.ndarray) -> np.ndarray:
        """From a value for each body to one for each point."""
        return np.repeat(values, self.count, axis=0)

    def mean(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """For each body, of its points' values (points, k). NaN for one that has no point `among` these."""
        rows = np.arange(len(values)) if among is None else np.flatnonzero(among)
        owners = self.each(np.arange(len(self)))[rows]
        sums = np.stack([np.bincount(owners, column, len(self)) for column in values[rows].T], axis=1)
        with np.errstate(invalid="ignore"):
            return sums / np.bincount(owners, minlength=len(self))[:, None]

    def farthest_m(self, direction: np.ndarray) -> np.ndarray:
        """Each body's point that lies farthest that way."""
        along_m = self.points_m @ direction
        reaching = np.flatnonzero(along_m == self.each(np.maximum.reduceat(along_m, self._first)))
        return self.points_m[reaching[np.searchsorted(reaching, self._first)]]

    def in_view(self, places_m: np.ndarray) -> np.ndarray:
        return self._grid.cells(places_m) >= 0

    def clearance_m(self, places_m: np.ndarray) -> np.ndarray:
        """How far the camera sees beyond a place for each body, in that body's frame.

        It is NaN out of view, and where something that returns no depth hides the background.
        """
        cells = self._grid.cells(places_m)
        seen_m = [self._images[image].flat[cell] for image, cell in zip(self.image, cells, strict=True)]
        return np.where(cells >= 0, seen_m - places_m[:, 2], np.nan)


def _pieces(depth_m: np.ndarray, moves: np.ndarray, background: Background, grid: Grid) -> Iterator[np.ndarray]:
    """The points of the largest pieces of foreground, which is cut apart where the depth jumps."""
    foreground = background.foreground(depth_m)
    nearest_m = cv2.erode(np.where(foreground, depth_m, np.inf), _SQUARE)
    joined = foreground & (depth_m < nearest_m + _EDGE_OF_ROOM * background.room_m)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined.view(np.uint8), connectivity=4)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_BODIES_A_FRAME]:
        left, top, width, height, count = stats[label]
        box = np.s_[top : top + height, left : left + width]
        cells = labels[box] == label
        is_solid = count >= _LEAST_CELLS and 4 * cv2.erode(cells.view(np.uint8), _SQUARE, borderValue=0).sum() > count
        if is_solid and moves[box][cells].mean() > 0.5:
            points_m = grid.rays[box][cells] * depth_m[box][cells, None]
            yield points_m[np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int)]
