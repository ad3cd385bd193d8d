"""The furniture in front of one depth camera, and where it lets heads be seen."""

import threading
from collections import deque

import cv2
import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.geometry.sight import CROWN_TO_MIDDLE_M
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.page.pictures import marked
from rgbdgpu.page.plan import Plan, Square
from rgbdgpu.results.render.furniture import Furniture
from rgbdgpu.results.render.sight import Sight, spaced_rays
from rgbdgpu.sources import Frame
from rgbdgpu.track import Person

_SIDE_PX = 220
_LOOKS = 8
_BETWEEN_LOOKS_S = 0.5
_PERSON_RADIUS_M = 0.5
_HEAD_RADIUS_M = 0.15
_PASSING_SHARE = 0.9  # of the room's depth; what is nearer is an arm, a trolley or somebody untracked
_MOST_REACH_M = 12.0


class Room:
    """`note` keeps a few frames; they are looked at only when a plan is asked for."""

    def __init__(self, lens: DepthLens, pose: Pose, settings: Settings) -> None:
        self._max_depth_m, self._far_m = settings.detector.points.max_depth_m, settings.page.far_m
        self.weak = f"seen, but beyond {self._far_m:g} m"
        self._view, self._sight = Viewpoint.at("", lens, pose.camera_from_world), Sight(lens, pose, _SIDE_PX)
        reach_m = min(1.25 * self._max_depth_m, _MOST_REACH_M)
        self._square = Square((-reach_m, reach_m), 2 * reach_m)
        self._furniture = Furniture(self._sight, np.array(self._square.corner_m), self._square.side_m)
        rays = np.nan_to_num(spaced_rays(lens, self._sight.step_px)) @ pose.world_from_camera[:3, :3].T
        self._x_rays, self._y_rays = rays[..., 0].astype(np.float32), rays[..., 1].astype(np.float32)
        self._depth_m = np.zeros_like(self._x_rays)
        self._noted: deque[tuple[np.ndarray, list[Person]]] = deque(maxlen=_LOOKS)
        self._looks_m: deque[np.ndarray] = deque(maxlen=_LOOKS)
        self._noted_s, self._lock = -np.inf, threading.Lock()

    def note(self, frame: Frame, people: list[Person]) -> None:
        if abs(frame.time_s - self._noted_s) >= _BETWEEN_LOOKS_S:
            self._noted_s = frame.time_s
            self._noted.append((frame.depth, [person for person in people if not person.static]))

    def plan(self, height_m: float) -> Plan:
        """For people of that height."""
        with self._lock:
            if self._noted:
                self._look([self._noted.popleft() for _ in range(len(self._noted))])
            furniture_m, room_m = self._furniture.height_m.copy(), self._depth_m
        heads_m = self._square.cells_m(height_m - CROWN_TO_MIDDLE_M)
        pixels, depths_m = self._view.pixels(heads_m), transform(self._view.camera_from_world, heads_m)[..., 2]
        # A sensor that has measured nothing so far away may well be unable to.
        range_m = min(self._max_depth_m, room_m.max() + _PERSON_RADIUS_M)
        in_view = np.isfinite(pixels[..., 0]) & (depths_m < range_m)
        thinned = (np.nan_to_num(pixels) / self._sight.step_px).astype(np.float32)
        filled_m = np.where(room_m > 0, room_m, cv2.dilate(room_m, np.ones((5, 5), np.uint8)))
        behind_m = cv2.remap(filled_m, thinned[..., 0], thinned[..., 1], cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        hidden = in_view & (behind_m > 0) & (behind_m < depths_m - _HEAD_RADIUS_M)
        seen, near = in_view & ~hidden, depths_m < self._far_m
        return Plan(self._square, [self._view], furniture_m, seen & near, seen & ~near, hidden, seen)

    def _look(self, noted: list[tuple[np.ndarray, list[Person]]]) -> None:
        """The room is the farthest that each pixel has lately seen, away from people."""
        for depth, people in noted:
            depth_m = self._sight.depth_m(depth)
            x_m, y_m = self._x_rays * depth_m, self._y_rays * depth_m
            for person in people:
                depth_m[(x_m - person.x_m) ** 2 + (y_m - person.y_m) ** 2 < _PERSON_RADIUS_M**2] = 0
            self._looks_m.append(depth_m)
        farthest_m = np.max(self._looks_m, axis=0)
        self._depth_m = np.where(farthest_m > 0, farthest_m, self._depth_m)
        for depth, people in noted:
            still, step_px = depth.copy(), self._sight.step_px
            still[::step_px, ::step_px][self._sight.depth_m(depth) < _PASSING_SHARE * self._depth_m] = 0
            self._furniture.look(still, marked(people))
