"""Where a rig's cameras see heads, and the furniture if the site has a mesh."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rgbdgpu.geometry.mesh import Mesh, read_mesh
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.sight import CROWN_TO_MIDDLE_M
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.page.plan import Square, plan_of
from rgbdgpu.results.render.furniture import HIGH_M

_MARGIN_M = 8.0
_FURNITURE_CELLS = 400


class Rig(NamedTuple):
    views: Sequence[Viewpoint]
    max_depth_m: float = np.inf


class RigRoom:
    def __init__(self, rig: Rig, site: Site) -> None:
        self._views, self._max_depth_m = rig
        self._mesh = read_mesh(site.mesh) if site.mesh else None
        places_m = np.array([*(view.position_m[:2] for view in rig.views), *(site.area or ())])
        side_m = float(np.ptp(places_m, axis=0).max()) + 2 * _MARGIN_M
        x_m, y_m = ((places_m.min(axis=0) + places_m.max(axis=0)) / 2).tolist()
        self._square = Square((x_m - side_m / 2, y_m + side_m / 2), side_m)
        self._furniture_m = _heights_m(self._mesh, self._square) if self._mesh else np.zeros((1, 1))
        self.plan = lru_cache(4)(self._plan)

    def _plan(self, height_m: float) -> dict[str, Any]:
        """For people of that height."""
        heads_m = self._square.cells_m(height_m - CROWN_TO_MIDDLE_M)
        in_view, seen_by = np.zeros(heads_m.shape[:2], bool), np.zeros(heads_m.shape[:2], int)
        for view in self._views:
            sees = view.sees(heads_m) & (transform(view.camera_from_world, heads_m)[..., 2] < self._max_depth_m)
            in_view |= sees
            seen_by += sees & ~self._mesh.hides(view.position_m, heads_m) if self._mesh else sees
        sight = {"good": seen_by > 1, "weak": seen_by == 1, "hidden": in_view & (seen_by == 0)}
        # Colour cameras see to the horizon, and are aimed at the place that most of them share.
        framed = seen_by >= max(seen_by.max() if np.isinf(self._max_depth_m) else 1, 1)
        return plan_of(self._square, self._views, self._furniture_m, sight, framed, "seen by one camera only")


def _heights_m(mesh: Mesh, square: Square) -> np.ndarray:
    """Rays straight down find the furniture's tops. Walls have none, so short level rays find those."""
    above_m, (along_x, along_y, up) = square.cells_m(HIGH_M, _FURNITURE_CELLS), np.eye(3)
    walled = np.minimum(mesh.reach_m(above_m, along_x), mesh.reach_m(above_m, along_y)) < square.side_m / len(above_m)
    return np.where(walled, HIGH_M, np.maximum(HIGH_M - mesh.reach_m(above_m, -up), 0))
