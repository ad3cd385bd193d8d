"""The floor plan of one depth camera: where it sees heads, and the furniture that its depth images show."""

import math
import threading
from collections import deque
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Frame, Person
from rgbdgpu.geometry.camera import Camera, DepthLens
from rgbdgpu.geometry.pose import Mount, raised
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import CROWN_TO_MIDDLE_M, VisibilityMap
from rgbdgpu.page.pictures import DepthPictures, below_camera
from rgbdgpu.page.plan import Square, plan_of
from rgbdgpu.results.render.furniture import Furniture
from rgbdgpu.results.render.thinned import ThinnedDepth, spaced_rays

Sample = tuple[np.ndarray, list[Person]]
"""A depth image, and who is in it."""

_SAMPLES, _BETWEEN_SAMPLES_S = 8, 0.5
_SIDE_PX = 220
_PERSON_RADIUS_M = 0.5
_HEAD_RADIUS_M = 0.15
_PASSING_SHARE = 0.9  # of the background's depth; what is nearer is an arm, a trolley or somebody untracked
_MOST_REACH_M = 12.0


class CameraPlan:
    """It holds for as long as the camera hangs in one place. Nothing is worked out until a browser asks."""

    def __init__(self, camera: Camera, mount: Mount, site: Site, settings: Settings, name: str = "camera") -> None:
        self._camera, self.mount, self._site, self._settings = camera, mount, site, settings
        self._view = Viewpoint.at(name, camera.depth, np.linalg.inv(mount.world_from_camera))
        max_depth_m = settings.detector.points.max_depth_m
        self._visibility = VisibilityMap(views=(self._view,), site=site, max_depth_m=max_depth_m)
        reach_m = min(1.25 * max_depth_m, _MOST_REACH_M)
        self._square = Square((mount.shift_m[0] - reach_m, mount.shift_m[1] + reach_m), 2 * reach_m)
        self._samples: deque[Sample] = deque(maxlen=_SAMPLES)
        self._sampled_s, self._lock = -math.inf, threading.Lock()
        self._plans: dict[float, dict[str, Any]] = {}

    def moved(self, mount: Mount) -> "CameraPlan":
        return (
            self
            if mount == self.mount
            else CameraPlan(self._camera, mount, self._site, self._settings, self._view.name)
        )

    def note(self, frame: Frame, people: list[Person]) -> None:
        if abs(frame.time_s - self._sampled_s) >= _BETWEEN_SAMPLES_S:
            self._sampled_s = frame.time_s
            self._samples.append((frame.depth, people))

    def plan(self, height_m: float) -> dict[str, Any]:
        """For people of that height."""
        with self._lock:
            if self._samples:
                self._surroundings.update([self._samples.popleft() for _ in range(len(self._samples))])
                self._plans = {}
            self._plans = {height_m: self._plans.get(height_m) or self._plan(height_m)}
            return self._plans[height_m]

    def _plan(self, height_m: float) -> dict[str, Any]:
        surroundings, xy_m, far_m = self._surroundings, self._square.cells_m(), self._settings.page.far_m
        depths_m = self._view.depth_m(raised(xy_m, height_m - CROWN_TO_MIDDLE_M))
        # A sensor that has measured nothing so far away may well be unable to.
        in_view = self._visibility.covered(xy_m, height_m) & (depths_m < surroundings.farthest_m + _PERSON_RADIUS_M)
        seen = in_view & self._visibility.unoccluded(xy_m, height_m, surroundings)[0]
        masks = {"good": seen & (depths_m < far_m), "weak": seen & (depths_m >= far_m), "hidden": in_view & ~seen}
        weak = f"seen, but beyond {far_m:g} m"
        plan = plan_of(self._square, [self._view], surroundings.furniture_m(), masks, seen, weak)
        field_m = [cv2.convexHull(xy_m[in_view].astype(np.float32))[:, 0].tolist()] if in_view.any() else []
        return plan | {"field": field_m, "optics": self.pictures.optics}

    @cached_property
    def pictures(self) -> DepthPictures:
        return DepthPictures(self._camera, self.mount, self._settings.page.view_fps)

    @cached_property
    def _surroundings(self) -> "Surroundings":
        return Surroundings(self._camera.depth, self._view, self.mount, self._square)


class Surroundings:
    """What stands still before the camera. It is mapped in the floor frame below it, which a knock turns and shifts."""

    def __init__(self, lens: DepthLens, view: Viewpoint, mount: Mount, square: Square) -> None:
        self._view, self._mount, self._square = view, mount, square
        self._thinned = ThinnedDepth(lens, mount.pose, _SIDE_PX)
        self._below = Square((-square.side_m / 2, square.side_m / 2), square.side_m)
        self._furniture = Furniture(self._thinned, np.array(self._below.corner_m), square.side_m)
        rays = np.nan_to_num(spaced_rays(lens, self._thinned.step_px)) @ mount.pose.world_from_camera[:3, :3].T
        self._x_rays, self._y_rays = rays[..., 0].astype(np.float32), rays[..., 1].astype(np.float32)
        self._depth_m = np.zeros_like(self._x_rays)
        self._recent_m: deque[np.ndarray] = deque(maxlen=_SAMPLES)

    @property
    def farthest_m(self) -> float:
        return float(self._depth_m.max())

    def update(self, samples: list[Sample]) -> None:
        """The background is the farthest that each pixel has lately seen, away from people who move."""
        movers = [below_camera([one for one in people if not one.static], self._mount) for _, people in samples]
        for (depth, _), people in zip(samples, movers, strict=True):
            depth_m = self._thinned.depth_m(depth)
            x_m, y_m = self._x_rays * depth_m, self._y_rays * depth_m
            for at_x_m, at_y_m in (person.xy_m.tolist() for person in people):
                depth_m[(x_m - at_x_m) ** 2 + (y_m - at_y_m) ** 2 < _PERSON_RADIUS_M**2] = 0
            self._recent_m.append(depth_m)
        farthest_m = np.max(self._recent_m, axis=0)
        self._depth_m = np.where(farthest_m > 0, farthest_m, self._depth_m)
        for (depth, _), people in zip(samples, movers, strict=True):
            still, step_px = depth.copy(), self._thinned.step_px
            still[::step_px, ::step_px][self._thinned.depth_m(depth) < _PASSING_SHARE * self._depth_m] = 0
            self._furniture.look(still, people)

    def hides(self, eye_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """As a mesh tells it, for the camera's own eye."""
        depth_m, pixels = self._depth_m, self._view.pixels(points_m)
        filled_m = np.where(depth_m > 0, depth_m, cv2.dilate(depth_m, np.ones((5, 5), np.uint8)))
        column, row = np.rint(np.nan_to_num(pixels) / self._thinned.step_px).astype(int).T
        behind_m = filled_m[row.clip(0, len(depth_m) - 1), column.clip(0, depth_m.shape[1] - 1)]
        return np.isfinite(pixels[:, 0]) & (behind_m > 0) & (behind_m < self._view.depth_m(points_m) - _HEAD_RADIUS_M)

    def furniture_m(self) -> np.ndarray:
        """Its heights, in the world frame."""
        heights_m, square = self._furniture.height_m, self._square
        corners = np.array([(0, 0), (100, 0), (0, 100)], np.float32)
        moved = square.pixels(self._mount.to_world(self._below.places_m(corners, len(heights_m))), len(heights_m))
        return cv2.warpAffine(heights_m, cv2.getAffineTransform(corners, moved.astype(np.float32)), heights_m.shape)
