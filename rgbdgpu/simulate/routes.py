"""Where one can walk in a shop, where there is something to do, and how far it is to get there."""

import math
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import scipy  # Its parts load on first use, which spares the commands that only read the settings.

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import raised
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Seat
from rgbdgpu.simulate.shop import CELL_M, Shop
from rgbdgpu.simulate.view import USEFUL_RANGE_M

BODY_RADIUS_M = 0.27
UNREACHABLE_M = 1e3
_COARSENESS = 2
_CELL_M = _COARSENESS * CELL_M
_MOVES = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))


class Spot(NamedTuple):
    x_m: float
    y_m: float
    heading: float = 0.0
    seat: Seat | None = None

    @property
    def xy_m(self) -> np.ndarray:
        return np.array(self[:2])


class Watched(Protocol):
    """The part of a shop where the action should be: a camera's `FieldOfView`, or the floor that a rig covers."""

    def sees(self, points_m: np.ndarray, margin_m: float, range_m: float) -> np.ndarray: ...

    def sees_anyone_at(self, xy_m: np.ndarray, margin_m: float) -> np.ndarray: ...


class Routes:
    """`doors` lie just out of view. `displays`, `seats` and `open_floor` lie in it, if any of the floor does.

    Shoppers leave by the `doors` and come by the `entries`, which are the same unless they are replaced.
    """

    def __init__(self, dice: Dice, shop: Shop, view: Watched) -> None:
        self.shop = shop
        clearances_m = shop.clearances_m[::_COARSENESS, ::_COARSENESS]
        parts, count = scipy.ndimage.label(clearances_m > BODY_RADIUS_M + CELL_M)
        if not count:
            raise UserError("the simulated shop has no floor to walk on; use fewer fixtures or another seed")
        self._free = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        self._graph = _graph(self._free, 1 + 2 * np.maximum(0.6 - clearances_m, 0))
        self._fields: dict[Spot, np.ndarray] = {}

        places_m = np.argwhere(self._free)[:, ::-1] * _CELL_M + shop.origin_m
        hidden = ~view.sees_anyone_at(places_m, 0.55)
        watched = view.sees(raised(places_m, 1.5), -0.1, USEFUL_RANGE_M - 0.5)
        roomy = shop.clearance_m(places_m) > 0.55
        just_hidden = hidden & roomy & view.sees_anyone_at(places_m, 1.0)
        self.entries = self.doors = _some(dice, places_m, just_hidden, hidden)
        self.open_floor = _some(dice, places_m, watched & roomy, watched)

        def usable(spot: Spot) -> bool:
            column, row = np.rint((spot.xy_m - shop.origin_m) / _CELL_M).astype(int)
            reachable = shop.clearance_m(spot.xy_m) > BODY_RADIUS_M and self._free[row, column]
            return bool(reachable and view.sees(raised(spot.xy_m, 1.4), 0, USEFUL_RANGE_M))

        beside = (Spot(*fixture.beside(dice, 0.5)) for fixture in shop.fixtures for _ in range(6))
        self.displays = list(filter(usable, beside))
        entries = (Spot(seat.entry[0], seat.entry[1], seat.heading, seat) for seat in shop.seats)
        self.seats = list(filter(usable, entries))

    def distance_m(self, spot: Spot, places_m: np.ndarray) -> np.ndarray:
        """From each of the places (n, 2) to `spot` on foot, where brushing past furniture counts as further."""
        if spot not in self._fields:
            self._fields[spot] = self._field(spot)
        cells = ((places_m - self.shop.origin_m) / _CELL_M).astype(np.float32)
        return cv2.remap(self._fields[spot], cells[None], None, cv2.INTER_LINEAR, borderValue=(UNREACHABLE_M,))[0]  # type: ignore[call-overload]

    def _field(self, spot: Spot) -> np.ndarray:
        column, row = np.rint((spot.xy_m - self.shop.origin_m) / _CELL_M).astype(int)
        field = scipy.sparse.csgraph.dijkstra(self._graph, directed=False, indices=row * self._free.shape[1] + column)
        field = np.minimum(field, UNREACHABLE_M).reshape(self._free.shape).astype(np.float32)
        # The rim of an obstacle slopes back to the free floor, so that nobody sticks to it.
        return np.where(self._free, field, cv2.erode(field, np.ones((3, 3))) + 0.5)


def _some(dice: Dice, places_m: np.ndarray, *preferences: np.ndarray) -> list[Spot]:
    """A few dozen places, from the first of the masks that holds any, or else from all."""
    chosen = next((places_m[mask] for mask in preferences if mask.any()), places_m)
    return [Spot(x_m, y_m, dice.within(math.pi)) for x_m, y_m in dice.choices(chosen.tolist(), k=40)]


def _graph(free: np.ndarray, effort: np.ndarray) -> "scipy.sparse.csr_matrix":
    """Joins each free cell to its sixteen neighbours, which makes routes nearly straight in any direction."""
    rows, columns = np.nonzero(free)
    starts, ends, lengths_m = [], [], []
    for down, right in _MOVES:
        joined = free[rows + down, columns + right]
        cells = rows[joined] * free.shape[1] + columns[joined]
        starts.append(cells)
        ends.append(cells + down * free.shape[1] + right)
        lengths_m.append(_CELL_M * math.hypot(down, right) * effort.ravel()[cells])
    edges = np.concatenate(starts), np.concatenate(ends)
    return scipy.sparse.csr_matrix((np.concatenate(lengths_m), edges), shape=(free.size, free.size))
