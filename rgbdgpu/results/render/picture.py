"""One whole picture: a caption above the cameras' views and the floor plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from rgbdgpu.geometry.camera import Camera
from rgbdgpu.results.render.lines import Crossings, Lines
from rgbdgpu.results.render.painter import BRIGHT, MUTED, Painter, blank
from rgbdgpu.results.render.people import DrawnPerson, People
from rgbdgpu.results.render.rig import RigPanels
from rgbdgpu.results.render.settings import RenderSettings
from rgbdgpu.results.render.single import SinglePanels
from rgbdgpu.results.run import TRACKS_FILE, Run

_CAPTION = (20, 15, 12)
_LEGEND = "● seen    ○ predicted    ■ static"
_LONGEST_TITLE = 24


def render_picture(run: Run, frame: Any, settings: RenderSettings, cameras: Sequence[Camera] = ()) -> np.ndarray:
    """One frame of the video, (height, width, 3) uint8 BGR. A rig of RGB-D cameras must give its `cameras`."""
    return Compositor(run, frame, settings, cameras).paint(frame)


class Compositor:
    """Paints the frames of a run's source, in order."""

    def __init__(
        self,
        run: Run,
        first: Any,
        settings: RenderSettings,
        cameras: Sequence[Camera] = (),
        crossings: Crossings | None = None,
    ) -> None:
        height_px = settings.height_px // 2 * 2  # H.264 wants even sides.
        self._run, self._painter, self._lines = run, Painter(height_px), Lines(run.info.site, crossings or {})
        self._people = People(_shown_tracks(run, settings), settings.trail_s, run.info.fps)
        layout = self._people.xy_m, height_px, settings.view == "color", self._painter
        self._panels = RigPanels(run, cameras, *layout) if run.info.views else SinglePanels(run, first, *layout)
        self._banner = self._draw_banner(self._panels.size_px[0] + height_px)
        self.size_px = (self._banner.shape[1], self._banner.shape[0] + height_px)

    def paint(self, frame: Any) -> np.ndarray:
        people = self._people.at(frame.time_s)
        panels = self._panels.draw(frame, people, self._lines.at(frame.time_s))
        return cv2.vconcat([self._draw_caption(frame.time_s, people), cv2.hconcat(panels)])

    def _draw_banner(self, width_px: int) -> np.ndarray:
        painter = self._painter
        banner = blank(2 * round(20 * painter.unit_px), width_px, _CAPTION)
        painter.text(banner, _LEGEND, (width_px - 14 * painter.unit_px, len(banner) / 2), MUTED, 12, align=1)
        name = Path(self._run.info.input).name
        title = name if len(name) <= _LONGEST_TITLE else f"{name[: _LONGEST_TITLE - 1]}…"
        painter.text(banner, title, (14 * painter.unit_px, len(banner) / 2), BRIGHT, 15, align=0, bold=True)
        return banner

    def _draw_caption(self, time_s: float, people: list[DrawnPerson]) -> np.ndarray:
        painter, caption = self._painter, self._banner.copy()
        seam_px, gap_px, row = self._panels.size_px[0], 14 * painter.unit_px, len(caption) / 2
        painter.text(caption, _clock(time_s), (seam_px - gap_px, row), BRIGHT, 15, align=1)
        count = f"{len(people)} {'person' if len(people) == 1 else 'people'}"
        painter.text(caption, count, (seam_px + gap_px, row), BRIGHT, 15, align=0, bold=True)
        return caption


def _shown_tracks(run: Run, settings: RenderSettings) -> pd.DataFrame:
    """Only these are held in memory."""
    parts, end_s = [], settings.end_s or np.inf
    for part in run.parts(TRACKS_FILE):
        parts.append(part[part["time_s"].between(settings.start_s - settings.trail_s - 1 / run.info.fps, end_s)])
        if part["time_s"].min() > end_s:
            break
    return pd.concat(parts)


def _clock(time_s: float) -> str:
    minutes, tenths = divmod(round(10 * time_s), 600)
    hours = f"{minutes // 60}:" if minutes >= 60 else ""
    return f"{hours}{minutes % 60:02}:{tenths / 10:04.1f}"
