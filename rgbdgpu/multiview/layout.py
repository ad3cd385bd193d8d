"""All that is fixed about a rig in its place."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.multiview.ground import Ground
from rgbdgpu.multiview.lookout import Lookout

_FARTHEST_M = 5000  # Beyond, as in map coordinates, the kernels' floats no longer hold millimetres.


class Layout:
    def __init__(self, views: Sequence[Viewpoint], site: Site, mesh: Mesh | None, person_px: float) -> None:
        if (away_m := max(np.abs(view.position_m).max() for view in views)) > _FARTHEST_M:
            raise UserError(f"a camera is {away_m / 1000:.0f} km from the origin; put the origin near the cameras")
        self.ground = ground = Ground(views, site, mesh)
        self.lookouts = [
            Lookout(view, in_view, ground, mesh, person_px) for view, in_view in zip(views, ground.in_view, strict=True)
        ]
        self.shrinks = tuple(lookout.shrink for lookout in self.lookouts)
        """How many times smaller than its camera's each view's images must come."""
