"""The ground plane as the chain's grid: where people can be, where they are reported, and where they come and go."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.site import Polygon
from rgbdgpu.geometry.visibility import VisibilityMap, cell_centres_m

_MARGIN_M = 3.0  # People just outside must be explained too, or their pixels would make ghosts inside.
_EDGE_M = 0.8
_FINEST_CELL_M, _MOST_CELLS = 0.2, 20_000


class Ground:
    """Its arrays are (rows, columns), with rows along y."""

    def __init__(self, visibility: VisibilityMap, mesh: Mesh | None) -> None:
        low_m, high_m = visibility.bounds_m[0] - _MARGIN_M, visibility.bounds_m[1] + _MARGIN_M
        self.corner_m = low_m
        self.cell_m = max(_FINEST_CELL_M, float(np.sqrt(np.prod(high_m - low_m) / _MOST_CELLS)))
        self.xy_m = cell_centres_m(low_m, high_m, self.cell_m)
        self.in_view = visibility.in_view(self.xy_m)
        """For each view."""
        self.possible = self.in_view.any(axis=0)
        self.furnished = mesh.blocks(self.xy_m) if mesh else np.zeros_like(self.possible)
        self._site = site = visibility.site
        self.reported = visibility.covered(self.xy_m)
        self.entrance = self._within(site.entrances)
        if not site.entrances:
            inland = cv2.distanceTransform(np.pad(self.possible, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
            self.entrance = inland * self.cell_m <= _EDGE_M

    def at(self, cells: np.ndarray, xy_m: np.ndarray) -> np.ndarray:
        """Which places (n, 2) lie in a cell that is true."""
        column, row = np.floor((xy_m - self.corner_m) / self.cell_m).astype(int).T
        within = (column >= 0) & (column < cells.shape[1]) & (row >= 0) & (row < cells.shape[0])
        return within & cells[row * within, column * within]

    def reports(self, xy_m: np.ndarray) -> np.ndarray:
        return self.at(self.reported, xy_m) & self._site.covers(xy_m)

    @property
    def watched(self) -> np.ndarray:
        return self.reported & self._within([self._site.area]) if self._site.area else self.reported

    def _within(self, polygons: Sequence[Polygon]) -> np.ndarray:
        union = shapely.union_all([shapely.Polygon(corners).buffer(self.cell_m / 2) for corners in polygons])
        return shapely.contains_xy(union, self.xy_m[..., 0], self.xy_m[..., 1])
