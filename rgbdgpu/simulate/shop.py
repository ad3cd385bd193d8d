"""A room with fixtures in it, and the floor that they leave free."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.simulate.fixture import Fixture, Seat
from rgbdgpu.simulate.solids import Finish, Pen, placement

CELL_M = 0.05


@dataclass(frozen=True)
class Room:
    """The walls stand at these coordinates of the world frame turned by `yaw`."""

    left_m: float
    right_m: float
    back_m: float
    front_m: float
    height_m: float
    yaw: float = 0.0
    walls: Finish = Finish((0.8, 0.84, 0.86))  # noqa: RUF009
    floor: Finish = Finish((0.5, 0.53, 0.55), stripe_m=0.6)  # noqa: RUF009

    @property
    def corners_m(self) -> np.ndarray:
        xs, ys = (self.left_m, self.right_m), (self.back_m, self.front_m)
        corners = np.array([(xs[i], ys[j], 0) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))])
        return transform(placement(yaw=self.yaw), corners)[:, :2]

    @property
    def solids(self) -> np.ndarray:
        """The floor comes first."""
        pen = Pen().at(yaw=self.yaw).at((self.left_m + self.right_m) / 2, (self.back_m + self.front_m) / 2)
        x, y = (self.right_m - self.left_m) / 2 + 0.5, (self.front_m - self.back_m) / 2 + 0.5
        pen.box((0, 0, -0.5), (x, y, 0.5), self.floor)
        pen.box((0, 0, self.height_m + 0.5), (x, y, 0.5), self.walls)
        for side in (-1, 1):
            pen.block((side * x, 0, -0.5), (1, 2 * y, self.height_m + 1), self.walls)
            pen.block((0, side * y, -0.5), (2 * x, 1, self.height_m + 1), self.walls)
        return pen.solids()


@dataclass(frozen=True)
class Shop:
    room: Room
    fixtures: tuple[Fixture, ...] = ()

    @cached_property
    def solids(self) -> np.ndarray:
        return np.concatenate([self.room.solids, *(fixture.solids for fixture in self.fixtures)])

    @cached_property
    def seats(self) -> list[Seat]:
        return [seat for fixture in self.fixtures for seat in fixture.seats]

    @cached_property
    def origin_m(self) -> np.ndarray:
        """Where the middle of the first cell of `clearances_m` lies."""
        return self.room.corners_m.min(axis=0) - 4 * CELL_M

    @cached_property
    def clearances_m(self) -> np.ndarray:
        """A grid [y, x] of the distance to the nearest wall or fixture."""
        columns, rows = self._cells(self.room.corners_m).max(axis=0) + 5
        free = np.zeros((rows, columns), np.uint8)
        cv2.fillConvexPoly(free, self._cells(self.room.corners_m), (1,))
        for fixture in self.fixtures:
            for rectangle in self._cells(fixture.obstacles()):
                cv2.fillConvexPoly(free, rectangle, (0,))
        return cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_5) * CELL_M

    def clearance_m(self, xy_m: np.ndarray) -> np.ndarray:
        """At places (..., 2); 0 outside the room."""
        rows, columns = self.clearances_m.shape
        cells = np.clip(self._cells(xy_m), 0, (columns - 1, rows - 1))
        return self.clearances_m[cells[..., 1], cells[..., 0]]

    def _cells(self, xy_m: np.ndarray) -> np.ndarray:
        return np.rint((xy_m - self.origin_m) / CELL_M).astype(np.int32)
