"""The furniture in front of one depth camera, and where it lets heads be seen."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.sight import CROWN_TO_MIDDLE_M
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.page.pictures import below_camera
from rgbdgpu.page.plan import Square, plan_of
from rgbdgpu.results.render.furniture import Furniture
from rgbdgpu.results.render.sight import Sight, spaced_rays
from rgbdgpu.track import Person

Look = tuple[np.ndarray, list[Person]]
"""A depth image, and who is in it."""
LOOKS = 8

_SIDE_PX = 220
_PERSON_RADIUS_M = 0.5
_HEAD_RADIUS_M = 0.15
_PASSING_SHARE = 0.9  # of the room's depth; what is nearer is an arm, a trolley or somebody untracked
_MOST_REACH_M = 12.0


class Room:
    """It is mapped in the floor frame below the camera, which a knock turns and shifts in the world's."""

    def __init__(self, lens: DepthLens, mount: Mount, settings: Settings) -> None:
        self._mount, self._max_depth_m, self._far_m = mount, settings.detector.points.max_depth_m, settings.page.far_m
        self._view = Viewpoint.at("camera", lens, np.linalg.inv(mount.world_from_camera))
        self._sight = Sight(lens, mount.pose, _SIDE_PX)
        reach_m = min(1.25 * self._max_depth_m, _MOST_REACH_M)
        self._square = Square((-reach_m, reach_m), 2 * reach_m)
        self._furniture = Furniture(self._sight, np.array(self._square.corner_m), self._square.side_m)
        rays = np.nan_to_num(spaced_rays(lens, self._sight.step_px)) @ mount.pose.world_from_camera[:3, :3].T
        self._x_rays, self._y_rays = rays[..., 0].astype(np.float32), rays[..., 1].astype(np.float32)
        self._depth_m = np.zeros_like(self._x_rays)
        self._looks_m: deque[np.ndarray] = deque(maxlen=LOOKS)

    def look(self, looks: list[Look]) -> None:
        """The room is the farthest that each pixel has lately seen, away from people who move."""
        movers = [below_camera([one for one in people if not one.static], self._mount) for _, people in looks]
        for (depth, _), people in zip(looks, movers, strict=True):
            depth_m = self._sight.depth_m(depth)
            x_m, y_m = self._x_rays * depth_m, self._y_rays * depth_m
            for at_x_m, at_y_m in (person.xy_m.tolist() for person in people):
                depth_m[(x_m - at_x_m) ** 2 + (y_m - at_y_m) ** 2 < _PERSON_RADIUS_M**2] = 0
            self._looks_m.append(depth_m)
        farthest_m = np.max(self._looks_m, axis=0)
        self._depth_m = np.where(farthest_m > 0, farthest_m, self._depth_m)
        for (depth, _), people in zip(looks, movers, strict=True):
            still, step_px = depth.copy(), self._sight.step_px
            still[::step_px, ::step_px][self._sight.depth_m(depth) < _PASSING_SHARE * self._depth_m] = 0
            self._furniture.look(still, people)

    def plan(self, height_m: float) -> dict[str, Any]:
        """For people of that height."""
        heads_m, room_m = self._square.cells_m(height_m - CROWN_TO_MIDDLE_M), self._depth_m
        pixels, depths_m = self._view.pixels(heads_m), transform(self._view.camera_from_world, heads_m)[..., 2]
        # A sensor that has measured nothing so far away may well be unable to.
        in_view = np.isfinite(pixels[..., 0]) & (depths_m < min(self._max_depth_m, room_m.max() + _PERSON_RADIUS_M))
        thinned = (np.nan_to_num(pixels) / self._sight.step_px).astype(np.float32)
        filled_m = np.where(room_m > 0, room_m, cv2.dilate(room_m, np.ones((5, 5), np.uint8)))
        behind_m = cv2.remap(filled_m, thinned[..., 0], thinned[..., 1], cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        hidden = in_view & (behind_m > 0) & (behind_m < depths_m - _HEAD_RADIUS_M)
        seen, near = in_view & ~hidden, depths_m < self._far_m
        sight = {"good": seen & near, "weak": seen & ~near, "hidden": hidden}
        weak = f"seen, but beyond {self._far_m:g} m"
        return plan_of(self._square, [self._view], self._furniture_in_world_m(), sight, seen, weak)

    def _furniture_in_world_m(self) -> np.ndarray:
        heights_m, square = self._furniture.height_m, self._square
        corners = np.array([(0, 0), (100, 0), (0, 100)], np.float32)
        moved = square.pixels(self._mount.to_world(square.places_m(corners, len(heights_m))), len(heights_m))
        return cv2.warpAffine(heights_m, cv2.getAffineTransform(corners, moved.astype(np.float32)), heights_m.shape)
