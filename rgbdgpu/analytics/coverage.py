"""Which zones and lines are not observed while some of a rig's cameras are out."""

import numpy as np
import shapely

from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.visibility import ADULT_M, VisibilityMap, cell_centres_m

Shape = tuple[str, str]
"""The kind, "zone" or "line", and the name."""

_BESIDE_A_LINE_M = 0.3
_CELL_M, _MOST_CELLS_A_SIDE = 0.1, 100
_TOLERATED_SHARE = 0.05


class Coverage:
    """A zone or a line is lost once the other cameras leave more than a twentieth of its tracked floor unseen."""

    def __init__(self, visibility: VisibilityMap, site: Site) -> None:
        self._visibility, self._site = visibility, site
        self._cameras: dict[Shape, tuple[np.ndarray, np.ndarray]] = {}

    def is_in_view(self, shape: Shape) -> bool:
        """Whether any of it is tracked when all cameras work."""
        if shape not in self._cameras:
            self._cameras[shape] = np.unique(self._seen(shape), axis=0, return_counts=True)
        return bool(len(self._cameras[shape][1]))

    def lost(self, shape: Shape, out: np.ndarray) -> np.ndarray:
        """The share of each period that the shape loses. `out` (periods, views) is the share that each camera does."""
        if not self.is_in_view(shape):
            return np.zeros(len(out))
        cameras, cells = self._cameras[shape]
        by_place = np.sort(np.where(cameras, out[:, None], 1.0))[..., self._visibility.fewest_views - 1]
        return np.quantile(by_place, 1 - _TOLERATED_SHARE, axis=1, weights=cells, method="inverted_cdf")

    def _seen(self, shape: Shape) -> np.ndarray:
        """(cells, views), for the cells on its floor that are tracked when all cameras work."""
        (kind, name), visibility = shape, self._visibility
        drawn = self._site.zones if kind == "zone" else self._site.lines
        corners = next(own for key, own in drawn.items() if str(key) == name)
        strip = shapely.LineString(corners).buffer(_BESIDE_A_LINE_M, cap_style="flat")
        floor = shapely.Polygon(corners) if kind == "zone" else strip
        low_m, high_m = np.reshape(floor.bounds, (2, 2))
        xy_m = cell_centres_m(low_m, high_m, max(_CELL_M, max(high_m - low_m) / _MOST_CELLS_A_SIDE)).reshape(-1, 2)
        xy_m = np.vstack([xy_m[shapely.contains_xy(floor, *xy_m.T)], floor.point_on_surface().coords])
        has_mesh = visibility.site.mesh is not None and visibility.site.mesh.is_file()
        seen = (visibility.unoccluded if has_mesh else visibility.in_view)(xy_m, ADULT_M).T
        return seen[(seen.sum(axis=1) >= visibility.fewest_views) & self._site.covers(xy_m)]
