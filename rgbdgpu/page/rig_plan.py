"""The floor plan of a rig: where its cameras see heads, and the furniture that its depth images or its mesh show."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Frame, Person
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import Mount, raised
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.camera_plan import CameraPlan
from rgbdgpu.page.plan import Square, plan_of
from rgbdgpu.results.render.furniture import HIGH_M

_MARGIN_M = 8.0
_FURNITURE_CELLS = 400


class DepthRigPlan:
    """Each camera has a plan of its own, which the page carries along when that camera is dragged."""

    def __init__(self, visibility: VisibilityMap, cameras: Sequence[Camera], settings: Settings) -> None:
        self._plans = [
            CameraPlan(camera, Mount.from_matrix(view.world_from_camera), visibility.site, settings, view.name)
            for camera, view in zip(cameras, visibility.views, strict=True)
        ]

    def note(self, frames: Sequence[Frame | None], people: list[Person]) -> None:
        for plan, frame in zip(self._plans, frames, strict=True):
            if frame:
                plan.note(frame, people)

    def plan(self, height_m: float) -> dict[str, Any]:
        """For people of that height."""
        plans = [own.plan(height_m) for own in self._plans]
        cameras = [
            plan["cameras"][0] | {"heading_deg": own.mount.turn_deg, "plan": plan}
            for own, plan in zip(self._plans, plans, strict=True)
        ]
        extent_m = [corner_m for plan in plans for corner_m in plan["extent_m"]]
        return {"cameras": cameras, "extent_m": extent_m, "weak": plans[0]["weak"]}


class RigPlan:
    """From the visibility map alone, as for colour cameras."""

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
