"""Counting lines, each with an arrow that points in and its counts so far, on the plan or in a camera's view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rgbdgpu.geometry.site import Site
from rgbdgpu.results.render.painter import BACKGROUND, Painter, outline

if TYPE_CHECKING:
    import pandas as pd

Crossings = Mapping[str, "pd.DataFrame"]
"""For each line that is counted, the `time_s` and `direction` of its crossings."""

_COLOR = (165, 215, 240)
_POINTS, _ARROW_M, _TEXT_SIZE = 65, 0.4, 12


@dataclass(frozen=True)
class DrawnLine:
    ends_m: np.ndarray
    label: str


class Lines:
    def __init__(self, site: Site, crossings: Crossings) -> None:
        self._ends_m = {str(name): np.array(ends_m, float) for name, ends_m in site.lines.items()}
        self._times_s = {
            name: {way: np.sort(own["time_s"][own["direction"] == way]) for way in ("in", "out")}
            for name, own in crossings.items()
        }

    def at(self, time_s: float) -> list[DrawnLine]:
        def label(name: str) -> str:
            ways = self._times_s.get(name, {}).items()
            return "   ".join([name, *(f"{own.searchsorted(time_s + 1e-3)} {way}" for way, own in ways)])

        return [DrawnLine(ends_m, label(name)) for name, ends_m in self._ends_m.items()]


def draw_lines(
    image: np.ndarray, lines: Sequence[DrawnLine], pixels: Callable[[np.ndarray], np.ndarray], painter: Painter
) -> None:
    """`pixels` places floor points (n, 2) in the image, and gives NaN for those out of view."""
    for line in lines:
        points_m = np.linspace(line.ends_m[0], line.ends_m[1], _POINTS)  # A lens may bend it.
        points = pixels(points_m)
        if len(shown := np.flatnonzero(np.isfinite(points[:, 0]))) < 2:
            continue
        middle, (dx, dy) = shown[len(shown) // 2], line.ends_m[1] - line.ends_m[0]
        inward_m = _ARROW_M * np.array([-dy, dx]) / np.hypot(dx, dy)
        # Of both ways, since one may leave the view.
        steps = (pixels(points_m[middle] + [[0.1], [-0.1]] * inward_m) - points[middle]) * [[10], [-10]]
        arrow = np.nan_to_num(steps[0] if np.isfinite(steps[0]).all() else steps[1])
        way = arrow / max(np.hypot(*arrow), 1e-9)
        tip = points[middle] + way * np.clip(np.hypot(*arrow), 20 * painter.unit_px, 40 * painter.unit_px)
        head = tip + painter.unit_px * np.array([(3, 0), (-8, 5.5), (-8, -5.5)]) @ [way, (-way[1], way[0])]
        for color, width in ((BACKGROUND, 4), (_COLOR, 2)):
            painter.line(image, points[shown], color, width)
            painter.line(image, [points[middle], tip - 4 * painter.unit_px * way], color, width)
        painter.fill(image, head, _COLOR)
        for end in points[[0, -1]]:
            if np.isfinite(end).all():
                painter.fill(image, end + outline(3 * painter.unit_px), _COLOR)
        _label(image, line.label, points[shown[[0, -1]]], painter)


def _label(image: np.ndarray, text: str, ends: np.ndarray, painter: Painter) -> None:
    """On a dark plate beyond the end that has more room, where those who cross do not cover it."""
    half_px = np.array([painter.width_px(text, _TEXT_SIZE, True) / 2 + 5 * painter.unit_px, 10 * painter.unit_px])
    outward = (ends - ends[::-1]) / max(np.hypot(*(ends[1] - ends[0])), 1e-9)
    wanted = ends + outward * (np.abs(outward[0]) @ half_px + 8 * painter.unit_px)
    places = wanted.clip(half_px, image.shape[1::-1] - half_px)
    place = places[np.abs(places - wanted).sum(axis=1).argmin()]
    (left, top), (right, bottom) = np.rint([place - half_px, place + half_px]).astype(int).clip(0)
    image[top:bottom, left:right] //= 4
    painter.text(image, text, place, _COLOR, _TEXT_SIZE, bold=True)
