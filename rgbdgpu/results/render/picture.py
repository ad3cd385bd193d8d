"""One whole picture: a caption above the camera's view and the floor plan."""

from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.results.render.pen import BRIGHT, MUTED, Pen, blank
from rgbdgpu.results.render.people import People, Person
from rgbdgpu.results.render.plan import FloorPlan
from rgbdgpu.results.render.settings import RenderSettings
from rgbdgpu.results.render.sight import Sight
from rgbdgpu.results.render.view import CameraView
from rgbdgpu.results.run import Run
from rgbdgpu.sources.frame import Frame

_CAPTION = (20, 15, 12)
_LEGEND = "● seen    ○ predicted    ■ static"
_ROOM_SIDE_PX = 220
_LONGEST_TITLE = 24


def render_picture(run: Run, frame: Frame, settings: RenderSettings) -> np.ndarray:
    """One frame of the video, (height, width, 3) uint8 BGR."""
    return Painter(run, frame, settings).paint(frame)


class Painter:
    """Paints a run's frames in order. The first frame fixes the layout; the plan learns its furniture from all."""

    def __init__(self, run: Run, first: Frame, settings: RenderSettings) -> None:
        camera, site, pose = run.info.rgbd, run.info.site, run.info.pose
        self._run, self._settings = run, settings
        self._check(first)
        height_px = settings.height_px // 2 * 2  # H.264 wants even sides.
        self._pen = Pen(height_px)
        self._people = People(run.tracks(), settings.trail_s)
        with_color = self._color(first) is not None
        self._view_from = partial(CameraView, camera, height_px=height_px, with_color=with_color, pen=self._pen)
        self._mount, self._moves = Mount(pose=pose), deque(run.info.moves)
        self._view, self._plan_depth = self._view_from(pose), first.depth
        sight = Sight(camera.depth, pose, _ROOM_SIDE_PX)
        self._plan = FloorPlan(sight, site, self._people.xy_m, first.depth, height_px, self._pen)
        self._view_size_px = self._view.size_px
        self._banner = self._draw_banner(self._view_size_px[0] + height_px)
        self.size_px = (self._banner.shape[1], self._banner.shape[0] + height_px)

    def paint(self, frame: Frame) -> np.ndarray:
        self._check(frame)
        people = self._people.at(frame)
        while self._moves and self._moves[0].frame <= frame.index:
            self._mount = self._moves.popleft().mount
            self._view = self._view_from(self._mount.pose)
        if len(self._moves) == len(self._run.info.moves):  # The plan knows only the camera's first place.
            self._plan_depth = frame.depth
        below_camera = [replace(person, xy_m=self._mount.from_world(person.xy_m)) for person in people]
        view, size_px = self._view.draw(self._color(frame), frame.depth, below_camera), self._view_size_px
        panels = [cv2.resize(view, size_px), self._plan.draw(self._plan_depth, people)]
        return cv2.vconcat([self._draw_caption(frame, people), cv2.hconcat(panels)])

    def _color(self, frame: Frame) -> np.ndarray | None:
        return frame.load_color() if self._settings.view == "color" else None

    def _check(self, frame: Frame) -> None:
        info = self._run.info
        lens = info.rgbd.depth
        if frame.depth.shape != (lens.height, lens.width) or frame.index >= info.frames:
            raise UserError(
                f"{self._run.path}: was tracked on {info.frames} frames of {lens.width}x{lens.height}, which does not "
                f"fit frame {frame.index} of {frame.depth.shape[1]}x{frame.depth.shape[0]}; give the recording "
                f"that it was made from ({info.input})"
            )

    def _draw_banner(self, width_px: int) -> np.ndarray:
        pen = self._pen
        banner = blank(2 * round(20 * pen.unit_px), width_px, _CAPTION)
        pen.text(banner, _LEGEND, (width_px - 14 * pen.unit_px, len(banner) / 2), MUTED, 12, align=1)
        name = Path(self._run.info.input).name
        title = name if len(name) <= _LONGEST_TITLE else f"{name[: _LONGEST_TITLE - 1]}…"
        pen.text(banner, title, (14 * pen.unit_px, len(banner) / 2), BRIGHT, 15, align=0, bold=True)
        return banner

    def _draw_caption(self, frame: Frame, people: list[Person]) -> np.ndarray:
        pen, caption = self._pen, self._banner.copy()
        seam_px, gap_px, row = self._view_size_px[0], 14 * pen.unit_px, len(caption) / 2
        pen.text(caption, _clock(frame.time_s), (seam_px - gap_px, row), BRIGHT, 15, align=1)
        count = f"{len(people)} {'person' if len(people) == 1 else 'people'}"
        pen.text(caption, count, (seam_px + gap_px, row), BRIGHT, 15, align=0, bold=True)
        return caption


def _clock(time_s: float) -> str:
    minutes, tenths = divmod(round(10 * time_s), 600)
    hours = f"{minutes // 60}:" if minutes >= 60 else ""
    return f"{hours}{minutes % 60:02}:{tenths / 10:04.1f}"
