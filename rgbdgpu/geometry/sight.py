"""Where a head can be followed."""

import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import Site, inside

CROWN_TO_MIDDLE_M = 0.11
_NEAREST_M = 0.3


class Sight:
    def __init__(self, lens: Lens, world_from_camera: np.ndarray, site: Site, max_depth_m: float) -> None:
        self._lens, self._site, self._max_depth_m = lens, site, max_depth_m
        self._camera_from_world, self._widest_r2 = np.linalg.inv(world_from_camera), lens.widest_r2()

    def holds(self, xy_m: np.ndarray, height_m: float) -> bool:
        """Whether a head there is in the image, in range, in the site's area and in none of its entrances."""
        x_m, y_m, z_m = point_m = transform(self._camera_from_world, np.array([*xy_m, height_m - CROWN_TO_MIDDLE_M]))
        if not _NEAREST_M < z_m < self._max_depth_m or x_m**2 + y_m**2 > self._widest_r2 * z_m**2:
            return False
        (u, v), site = self._lens.project(point_m), self._site
        seen = 0 <= u < self._lens.width and 0 <= v < self._lens.height and site.covers(xy_m[None])[0]
        return bool(seen) and not any(inside(entrance, xy_m[None])[0] for entrance in site.entrances)
