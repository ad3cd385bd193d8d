"""The two panels of a run of one RGB-D camera."""

from collections import deque
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.results.render.furniture import HIGH_M, LOW_M, Furniture
from rgbdgpu.results.render.lines import DrawnLine
from rgbdgpu.results.render.painter import Painter
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.plan import FloorPlan
from rgbdgpu.results.render.thinned import ThinnedDepth
from rgbdgpu.results.render.view import CameraView
from rgbdgpu.results.run import Run

_ROOM_SIDE_PX = 220
_ROOM_RADIUS_M = 7.0
_FRAMES_BETWEEN_LOOKS = 8


class SinglePanels:
    """The first frame fixes the layout; the plan learns its furniture from all."""

    def __init__(
        self, run: Run, first: Frame, walked_m: np.ndarray, height_px: int, color: bool, painter: Painter
    ) -> None:
        camera, pose = run.info.rgbd, run.info.pose
        self._run, self._with_color = run, color
        self._check(first)
        with_color = self._color(first) is not None
        self._view_from = partial(CameraView, camera, height_px=height_px, with_color=with_color, painter=painter)
        self._mount, self._moves, self._view = Mount(pose=pose), deque(run.info.moves), self._view_from(pose)
        self.size_px = self._view.size_px

        thinned = ThinnedDepth(camera.depth, pose, _ROOM_SIDE_PX)
        places_m = np.concatenate([walked_m, _bulk_of_room_m(thinned, first.depth)])
        self._plan = FloorPlan(run.info, places_m, height_px, painter)
        self._furniture, self._frames_drawn = Furniture(thinned, self._plan.corner_m, self._plan.side_m), 0

    def draw(self, frame: Frame, people: list[DrawnPerson], lines: list[DrawnLine]) -> list[np.ndarray]:
        self._check(frame)
        while self._moves and self._moves[0].time_s <= frame.time_s:
            self._mount = self._moves.popleft().mount
            self._view = self._view_from(self._mount.pose)
        unmoved = len(self._moves) == len(self._run.info.moves)  # The plan knows only the camera's first place.
        if unmoved and self._frames_drawn % _FRAMES_BETWEEN_LOOKS == 0:
            self._furniture.look(frame.depth, people)
            self._plan.furnish(self._furniture.height_m)
        self._frames_drawn += 1
        below_camera = [replace(person, xy_m=self._mount.from_world(person.xy_m)) for person in people]
        on_its_floor = [replace(line, ends_m=self._mount.from_world(line.ends_m)) for line in lines]
        view = self._view.draw(self._color(frame), frame.depth, below_camera, lines=on_its_floor)
        return [cv2.resize(view, self.size_px), self._plan.draw(people, lines)]

    def _color(self, frame: Frame) -> np.ndarray | None:
        return frame.load_color() if self._with_color else None

    def _check(self, frame: Frame) -> None:
        info = self._run.info
        lens = info.rgbd.depth
        if frame.depth.shape != (lens.height, lens.width) or frame.index >= info.frames:
            raise UserError(
                f"{self._run.path}: was tracked on {info.frames} frames of {lens.width}x{lens.height}, which does not "
                f"fit frame {frame.index} of {frame.depth.shape[1]}x{frame.depth.shape[0]}; give the recording "
                f"that it was made from ({info.input})"
            )


def _bulk_of_room_m(thinned: ThinnedDepth, depth: np.ndarray) -> np.ndarray:
    room_m, _ = thinned.points_m(depth, -LOW_M, HIGH_M)
    room_m = room_m[np.hypot(*room_m.T) < _ROOM_RADIUS_M]
    return np.percentile(room_m, [1, 99], axis=0) if len(room_m) else room_m
