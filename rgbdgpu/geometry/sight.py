"""Where a head can be followed."""

from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING

import numpy as np

from rgbdgpu.geometry.hideouts import Hideout, Hideouts
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import Site, inside
from rgbdgpu.geometry.viewpoint import Viewpoint

if TYPE_CHECKING:
    from rgbdgpu.geometry.mesh import Mesh

CROWN_TO_MIDDLE_M = 0.11
_NEAREST_M = 0.3


class Door(Enum):
    ENTRANCE = "entrance"

    def __bool__(self) -> bool:
        return False


Whereabouts = bool | Door | Hideout
"""True in sight, and at a hideout, from which people come back. False where they leave."""


class Sight:
    def __init__(self, views: Sequence[Viewpoint], site: Site, mesh: "Mesh | None", max_depth_m: float) -> None:
        self._site, self._max_depth_m = site, max_depth_m
        self._frusta = [(view.lens, view.camera_from_world, view.lens.widest_r2()) for view in views]
        self._hideouts = Hideouts(views, site, mesh, max_depth_m) if mesh or len(views) > 1 else None

    def holds(self, xy_m: np.ndarray, height_m: float) -> Whereabouts:
        """Whether a head there is in an image, in range, in the site's area and in none of its entrances."""
        if any(inside(entrance, xy_m[None])[0] for entrance in self._site.entrances):
            return Door.ENTRANCE
        if not self._site.covers(xy_m[None])[0]:
            return False
        hideout = self._hideouts.at(xy_m, height_m) if self._hideouts else None
        return hideout or self._framed(np.array([*xy_m, height_m - CROWN_TO_MIDDLE_M]))

    def _framed(self, head_m: np.ndarray) -> bool:
        for lens, camera_from_world, widest_r2 in self._frusta:
            x_m, y_m, z_m = point_m = transform(camera_from_world, head_m)
            if _NEAREST_M < z_m < self._max_depth_m and x_m**2 + y_m**2 <= widest_r2 * z_m**2:
                u, v = lens.project(point_m)
                if 0 <= u < lens.width and 0 <= v < lens.height:
                    return True
        return False
