"""A mesh seen from above: where it has a floor, and where something is in the way."""

from collections.abc import Callable

import cv2
import numpy as np

from rgbdgpu.geometry.mesh.surface import sample_surface

KNEE_M, HEAD_M = 0.3, 1.9
FLOOR_SLACK_M = 0.1
_CELL_M, _MOST_CELLS = 0.04, 4_000_000
_MARGIN_M = 1.5
_MOST_SAMPLES = 6_000_000
_SPECK_M2 = 0.08  # of surface: a scan's stray fragments have less, and a 3 cm pole has more
_TALL_M = 1.4  # the tops of lower things are seen, and floor within a ring of chairs is floor
_GAP_M = 0.25  # nobody fits through
_NARROW_M = 2.0  # wider than shelves that stand back to back

FacesAway = Callable[[np.ndarray], bool]


class MeshPlan:
    """Grids of (y, x) cells. `faces_away` tells whether the triangles round a point turn their backs on it."""

    def __init__(self, corners_m: np.ndarray, faces_away: FacesAway) -> None:
        low_m, high_m = corners_m.min(axis=(0, 1))[:2] - _MARGIN_M, corners_m.max(axis=(0, 1))[:2] + _MARGIN_M
        self.origin_m, self._faces_away = low_m, faces_away
        self.cell_m = max(_CELL_M, float(np.sqrt(np.prod(high_m - low_m) / _MOST_CELLS)))
        self.shape = tuple(np.ceil((high_m - low_m) / self.cell_m).astype(int)[::-1] + 1)
        samples = sample_surface(corners_m[corners_m[..., 2].min(axis=1) < HEAD_M], _MOST_SAMPLES, self.cell_m**2 / 3)
        kept = samples.points[:, 2] < HEAD_M
        self._cells = np.ravel_multi_index(tuple(self.cells(samples.points[kept, :2]).T[::-1]), self.shape)
        self._heights_m, self._sample_m2 = samples.points[kept, 2], samples.area
        level = np.where(np.abs(self._heights_m) < FLOOR_SLACK_M, samples.normals[kept, 2], 0)
        self.floor, self._tops = self._counts(np.abs(level) > 0.5) > 0, self._counts(level > 0.5) > 0

    def cells(self, xy_m: np.ndarray) -> np.ndarray:
        """Places (..., 2) to columns and rows. Those beyond the grid fall on its rim, which is empty."""
        cells = np.nan_to_num(np.rint((xy_m - self.origin_m) / self.cell_m))
        return cells.clip(0, np.array(self.shape[::-1]) - 1).astype(int)

    def places_m(self, cells: np.ndarray) -> np.ndarray:
        return self.origin_m + cells * self.cell_m

    def disc(self, width_m: float) -> np.ndarray:
        side = 2 * round(width_m / self.cell_m / 2) + 1
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))

    def blocked(self, above_m: float = KNEE_M) -> np.ndarray:
        """Where something stands between that height and a head's, the insides of taller things included."""
        tall = self._surface(max(above_m, _TALL_M))
        solid = self._surface(above_m) | self._insides(cv2.dilate(tall, self.disc(_GAP_M)))
        return cv2.morphologyEx(solid, cv2.MORPH_CLOSE, self.disc(_GAP_M)) > 0

    def _surface(self, above_m: float) -> np.ndarray:
        counts = self._counts(self._heights_m > above_m)
        # Sparse samples must not break a wall into specks, so neighbours are weighed together.
        _, things = cv2.connectedComponents(cv2.dilate((counts > 0).astype(np.uint8), np.ones((3, 3), np.uint8)))
        surfaces_m2 = np.bincount(things.ravel(), counts.ravel()) * self._sample_m2
        return ((counts > 0) & (surfaces_m2[things.astype(int)] > _SPECK_M2)).astype(np.uint8)

    def _counts(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self._cells[chosen], minlength=self.shape[0] * self.shape[1]).reshape(self.shape)

    def _insides(self, walls: np.ndarray) -> np.ndarray:
        """A shelf taller than a head is a closed outline, as a room is. But it is narrow, or faces outwards."""
        count, spaces, stats, _ = cv2.connectedComponentsWithStats(1 - walls, connectivity=4)
        clear_m = cv2.distanceTransform(1 - walls, cv2.DIST_L2, 3) * self.cell_m
        tops, floors = (
            np.bincount(spaces[cells & (walls == 0)], minlength=count) for cells in (self._tops, self.floor)
        )
        solid = np.zeros(count, bool)
        for space in set(range(1, count)) - {spaces[0, 0]}:
            left, top, width, height, _ = stats[space]
            box = np.s_[top : top + height, left : left + width]
            within_m = np.where(spaces[box] == space, clear_m[box], 0)
            if 2 * within_m.max() + _GAP_M < _NARROW_M:
                solid[space] = 2 * tops[space] <= tops.sum()  # or else it is a corridor
            elif 2 * floors[space] <= floors.sum():  # or else it is the room, however its triangles face
                row, column = np.unravel_index(within_m.argmax(), within_m.shape)
                solid[space] = self._faces_away(np.append(self.places_m(np.array([left + column, top + row])), 1.0))
        return cv2.dilate(solid[spaces].astype(np.uint8), self.disc(_GAP_M))
