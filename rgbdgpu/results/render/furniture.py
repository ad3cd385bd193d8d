"""What stands in the room, as a height map that is learnt from depth while the frames go by."""

import cv2
import numpy as np

from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.thinned import ThinnedDepth

LOW_M, HIGH_M = 0.25, 2.1
_CELL_M = 0.05
_MOST_CELLS_A_SIDE = 400
_PERSON_RADIUS_M = 0.5
_FEWEST_CELLS = 3
"""Of the 5 x 5 round a cell. Fewer are a speck of sensor noise."""
_MEMORY = 12
"""The map is about the mean of this many looks."""


class Furniture:
    """Covers the square whose top left corner is `corner_m`."""

    def __init__(self, thinned: ThinnedDepth, corner_m: np.ndarray, side_m: float) -> None:
        self._thinned, self._corner_m = thinned, corner_m
        self._cells = min(round(side_m / _CELL_M), _MOST_CELLS_A_SIDE)
        self._cell_m = side_m / self._cells
        self.height_m = np.zeros((self._cells, self._cells), np.float32)
        self._looks = np.zeros_like(self.height_m)

    def look(self, depth: np.ndarray, people: list[DrawnPerson]) -> None:
        """Take in one depth image, except where people are."""
        xy_m, heights_m = self._thinned.points_m(depth, LOW_M, HIGH_M)
        columns, rows = self._cell(xy_m[:, 0], xy_m[:, 1])
        inside = (columns >= 0) & (columns < self._cells) & (rows >= 0) & (rows < self._cells)
        tops_m = np.zeros_like(self.height_m)
        np.maximum.at(tops_m.ravel(), (rows * self._cells + columns)[inside], heights_m[inside])
        company = cv2.boxFilter((tops_m > 0).view(np.uint8), -1, (5, 5), normalize=False)
        tops_m[:] = cv2.morphologyEx(tops_m * (company >= _FEWEST_CELLS), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        free = np.ones_like(self.height_m)
        for person in people:
            centre = [int(index) for index in self._cell(*person.xy_m)]
            cv2.circle(free, centre, round(_PERSON_RADIUS_M / self._cell_m), (0,), cv2.FILLED)
        self._looks += free
        self.height_m += free * (tops_m - self.height_m) / self._looks.clip(1, _MEMORY)

    def _cell(self, x_m: np.ndarray, y_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left_m, top_m = self._corner_m.tolist()
        return np.floor((x_m - left_m) / self._cell_m).astype(int), np.floor((top_m - y_m) / self._cell_m).astype(int)
