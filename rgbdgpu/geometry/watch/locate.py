"""Where a frame was taken from, if that is clearly not where the camera was thought to be."""

import numpy as np

from rgbdgpu.geometry.watch.align import aligned, apart, apply, knocked
from rgbdgpu.geometry.watch.grid import GROSS
from rgbdgpu.geometry.watch.settings import WatchSettings
from rgbdgpu.geometry.watch.surfaces import Surfaces

LEAST_SHARE = 0.05
"""Of the cells: fewer flat ones show nothing."""
_PROBE, _NEAR, _WIDE, _FINE = (2, 2), (6, 4, 3, 2, 2, 1.5), (24, 16, 12, 8, 6, 4, 3), (3, 2, 2, 1.5, 1.5, 1, 1, 1)
_FEW_POINTS, _SOME_POINTS = 200, 500
_FINALISTS = 3
_TILES = 4  # along each side of the image


class Comparison:
    """A frame against the room. Motions lead from the frame's camera to the room's; `held` is the one assumed."""

    def __init__(self, room: Surfaces, frame: Surfaces, held: np.ndarray, settings: WatchSettings) -> None:
        self._room, self._held, self._settings = room, held, settings
        self._cells = np.flatnonzero(frame.flat)
        self._points_m = frame.points_m.reshape(3, -1).take(self._cells, axis=1)
        self._slacks = self._measure(held)
        self.blind = min(len(self._cells), np.count_nonzero(room.flat)) < LEAST_SHARE * room.grid.size
        self.agreeing, self.through = _shares(self._slacks)
        """Of the points that meet the room as held."""

    def nearby(self, share: float = 1.0) -> np.ndarray | None:
        """A motion of a few degrees that fits the room, and exceeds this share of the least that counts."""
        motions = aligned(self._room, self._thinned(_SOME_POINTS), self._held[None], _PROBE)
        if not self.differs(motions[0], self._held, share / 4):
            return None
        motions = aligned(self._room, self._thinned(_SOME_POINTS), motions, _NEAR)
        if not self.differs(motions[0], self._held, share / 2):
            return None
        return self._best(motions, share)

    def anywhere(self, up: np.ndarray) -> np.ndarray | None:
        """The same for a large motion. `up` is the axis about which the camera would pan."""
        points_m = self._thinned(_FEW_POINTS)
        motions = aligned(self._room, points_m, knocked(self._held, up), _WIDE)
        costs = _cost(self._room.measure(apply(motions, points_m))[0] / 2)
        costs += [self._price(motion) for motion in motions]
        return self._best(motions[np.argsort(costs, kind="stable")[:_FINALISTS]], 1.0)

    def differs(self, one: np.ndarray, other: np.ndarray, share: float) -> bool:
        turn_deg, shift_m = apart(one, other)
        return turn_deg > share * self._settings.min_turn_deg or shift_m > share * self._settings.min_shift_m

    def beats_held(self, motion: np.ndarray) -> bool:
        """Whether the motion explains more, all over the image, and spoils little. One moved rack does not."""
        change = np.minimum(self._slacks**2, 1) - np.minimum(self._measure(motion) ** 2, 1)
        gained, spoilt = change > 0.5, change < -0.5
        rows, columns = self._room.grid.shape
        row, column = np.divmod(self._cells[gained], columns)
        tiles = np.bincount(row * _TILES // rows * _TILES + column * _TILES // columns)
        return bool(gained.sum() > max(3 * spoilt.sum(), 0.03 * len(change)) and (tiles >= 3).sum() > _TILES)

    def _best(self, motions: np.ndarray, share: float) -> np.ndarray | None:
        motions = aligned(self._room, self._points_m, motions, _FINE)
        motion = min(motions, key=lambda motion: _cost(self._measure(motion)) + self._price(motion))
        slacks = self._measure(motion)
        agreeing, through = _shares(slacks)
        fits = agreeing > 0.6 and through < 0.1 and (np.abs(slacks) < 1).mean() > 0.15
        near = apart(motion, self._held)[1] <= self._settings.max_shift_m
        return motion if fits and near and self.differs(motion, self._held, share) else None

    def _price(self, motion: np.ndarray) -> float:
        """Of two motions that fit alike, as on a bare floor, the smaller wins."""
        turn_deg, shift_m = apart(motion, self._held)
        return 0.001 * turn_deg + 0.1 * shift_m + (shift_m > 2 * self._settings.max_shift_m)

    def _measure(self, motion: np.ndarray) -> np.ndarray:
        return self._room.measure(apply(motion[None], self._points_m))[0][0]

    def _thinned(self, count: int) -> np.ndarray:
        return self._points_m[:, :: max(1, len(self._cells) // count)]


def _cost(slacks: np.ndarray) -> np.ndarray:
    """Seeing through the room costs most, then a thing in front of it, then seeing what it does not hold."""
    return np.where(np.isnan(slacks), 0.2, np.minimum(slacks**2, 1) * (1 + (slacks > 1))).mean(axis=-1)


def _shares(slacks: np.ndarray) -> tuple[float, float]:
    met = max(np.count_nonzero(np.isfinite(slacks)), 1)
    return float(np.count_nonzero(np.abs(slacks) < 1) / met), float(np.count_nonzero(slacks > GROSS) / met)
