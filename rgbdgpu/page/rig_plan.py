"""The floor plan of a rig: where its cameras see heads, and the furniture if the site has a mesh."""

from functools import lru_cache
from typing import Any

import numpy as np

from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import raised
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.plan import Square, plan_of
from rgbdgpu.results.render.furniture import HIGH_M

_MARGIN_M = 8.0
_FURNITURE_CELLS = 400


class RigPlan:
    def __init__(self, visibility: VisibilityMap) -> None:
        self._visibility = visibility
        places_m = np.array([*(view.position_m[:2] for view in visibility.views), *(visibility.site.area or ())])
        side_m = float(np.ptp(places_m, axis=0).max()) + 2 * _MARGIN_M
        x_m, y_m = ((places_m.min(axis=0) + places_m.max(axis=0)) / 2).tolist()
        self._square = Square((x_m - side_m / 2, y_m + side_m / 2), side_m)
        self._furniture_m = _heights_m(visibility.mesh, self._square) if visibility.mesh else np.zeros((1, 1))
        self.plan = lru_cache(4)(self._plan)

    def _plan(self, height_m: float) -> dict[str, Any]:
        """For people of that height."""
        visibility, xy_m = self._visibility, self._square.cells_m()
        in_view = visibility.in_view(xy_m, height_m).any(axis=0)
        seen_by = visibility.unoccluded(xy_m, height_m).sum(axis=0)
        masks = {"good": seen_by > 1, "weak": seen_by == 1, "hidden": in_view & (seen_by == 0)}
        # Colour cameras see far, and are aimed at the place that most of them share.
        framed = seen_by >= max(seen_by.max() if visibility.silhouettes else 1, 1)
        return plan_of(self._square, visibility.views, self._furniture_m, masks, framed, "seen by one camera only")


def _heights_m(mesh: Mesh, square: Square) -> np.ndarray:
    """Rays straight down find the furniture's tops. Walls have none, so short level rays find those."""
    above_m, (along_x, along_y, up) = raised(square.cells_m(_FURNITURE_CELLS), HIGH_M), np.eye(3)
    walled = np.minimum(mesh.reach_m(above_m, along_x), mesh.reach_m(above_m, along_y)) < square.side_m / len(above_m)
    return np.where(walled, HIGH_M, np.maximum(HIGH_M - mesh.reach_m(above_m, -up), 0))
