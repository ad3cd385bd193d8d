"""Where a head can be followed."""

from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.geometry.site import Site, inside

CROWN_TO_MIDDLE_M = 0.11


@dataclass(frozen=True)
class Sight:
    lens: Lens
    pose: Pose
    site: Site
    max_depth_m: float

    def holds(self, xy_m: np.ndarray, height_m: float) -> bool:
        """Whether a head there is in the image, in range, in the site's area and in none of its entrances."""
        point_m = transform(self.pose.camera_from_world, np.array([*xy_m, height_m - CROWN_TO_MIDDLE_M]))
        if not 0.3 < point_m[2] < self.max_depth_m:
            return False
        pixel = self.lens.project(point_m)
        # A lens model folds back far outside its image, so the pixel must lead to the point again.
        ray = self.lens.unproject(pixel[None])[0]
        return bool(
            0 <= pixel[0] < self.lens.width
            and 0 <= pixel[1] < self.lens.height
            and not np.abs(ray * point_m[2] - point_m).max() > 0.05
            and self.site.covers(xy_m[None])[0]
            and not any(inside(entrance, xy_m[None])[0] for entrance in self.site.entrances)
        )
