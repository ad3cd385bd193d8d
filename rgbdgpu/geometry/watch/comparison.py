"""How well a motion explains a frame. A motion is a 4x4 matrix that leads from the frame's camera to the room's.

The room's points are looked up in the whole depth image, so that outlines count to the pixel. They tell a camera that
has turned from a sensor that has drifted, which bends the surfaces and leaves the outlines in place.
"""

import numpy as np

from rgbdgpu.geometry.watch.align import apply
from rgbdgpu.geometry.watch.grid import ALIKE, GROSS, LEAST_SHARE, Grid

_TILES = 4  # along each side of the image
_LEAST_GAIN = 0.015  # of the points


class Comparison:
    """`room` is nearness on the grid, and `held` the motion that is assumed so far."""

    def __init__(self, grid: Grid, room: np.ndarray, depth: np.ndarray, held: np.ndarray) -> None:
        self.grid, self.room, self.held, self._depth = grid, room, held, depth
        self._cells = np.flatnonzero(np.isfinite(room))
        self.points_m = grid.rays.reshape(3, -1).take(self._cells, axis=1) / room.take(self._cells)
        self._slacks = self.beyond(held)
        met = int(np.count_nonzero(np.isfinite(self._slacks)))
        self.blind = met < LEAST_SHARE * grid.size
        self.agreeing, beyond, through, displaced = (
            int(np.count_nonzero(cells)) / max(met, 1)
            for cells in (_agree(self._slacks), self._slacks > ALIKE, self._slacks > GROSS, _contradict(self._slacks))
        )
        self.breached = through > 0.02 or beyond > 0.1
        """The frame sees through the room: something has gone, or the camera has moved."""
        self.doubtful = self.breached or self.agreeing < 0.3
        """A large motion may be the cause."""
        self.calm = not self.doubtful and beyond < 0.01 and displaced < 0.04
        """Things in front of the room explain all that differs."""

    def beyond(self, motions: np.ndarray, points: slice = slice(None)) -> np.ndarray:
        """For motions (..., 4, 4), how many slacks the frame sees beyond each of the room's points, or NaN."""
        return self.grid.beyond(self._depth, apply(np.linalg.inv(motions), self.points_m[:, points]))

    def fits(self, motion: np.ndarray) -> bool:
        slacks = self.beyond(motion)
        met, agreeing, wrong = (int(test(slacks).sum()) for test in (np.isfinite, _agree, _contradict))
        return bool(agreeing > max(0.3 * met, 0.15 * len(slacks), 4 * wrong))

    def beats_held(self, motion: np.ndarray) -> bool:
        """Whether the motion explains more, all over the image, and spoils little. A rack that was moved does not."""
        before, after = self._slacks, self.beyond(motion)
        # Any motion brings some of the room out from behind people. Only most of it means that they were no people.
        unexplained = ~_agree(before) if _agree(after).sum() > 2 * _agree(before).sum() else _contradict(before)
        gained, spoilt = unexplained & (np.abs(after) < 1), _contradict(after) & (np.abs(before) < 1)
        rows, columns = self.grid.shape
        row, column = np.divmod(self._cells[gained], columns)
        tiles = np.bincount(row * _TILES // rows * _TILES + column * _TILES // columns)
        return bool(gained.sum() > max(3 * spoilt.sum(), _LEAST_GAIN * len(gained)) and (tiles >= 2).sum() > _TILES)


def _agree(slacks: np.ndarray) -> np.ndarray:
    return np.abs(slacks) < ALIKE


def _contradict(slacks: np.ndarray) -> np.ndarray:
    """A reading well in front of the room says nothing: it may be anyone."""
    return (np.abs(slacks) > ALIKE) & (slacks > -GROSS)
