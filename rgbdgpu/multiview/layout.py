"""All that is fixed about a rig in its place."""

from collections.abc import Sequence

from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.multiview.ground import Ground
from rgbdgpu.multiview.lookout import Lookout


class Layout:
    def __init__(self, views: Sequence[Viewpoint], site: Site, mesh: Mesh | None, person_px: float) -> None:
        self.ground = ground = Ground(views, site, mesh)
        self.lookouts = [
            Lookout(view, in_view, ground, mesh, person_px) for view, in_view in zip(views, ground.in_view, strict=True)
        ]
        self.shrinks = tuple(lookout.shrink for lookout in self.lookouts)
        """How many times smaller than its camera's each view's images must come."""
