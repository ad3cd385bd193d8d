"""The floor plan: x to the right and y up, on a square that holds the cameras, the site and all tracks."""

import math
import sys
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.floor_plan import laid_on_floor
from rgbdgpu.geometry.pose import OVERHEAD_DEG
from rgbdgpu.geometry.site import Polygon, Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.render.furniture import HIGH_M, LOW_M
from rgbdgpu.results.render.lines import DrawnLine, draw_lines
from rgbdgpu.results.render.painter import BACKGROUND, BRIGHT, MUTED, Color, Painter, blank, mix, outline, track_color
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.run import RunInfo

_FIELD = (54, 41, 33)
_FURNITURE = (150, 126, 108)
_FOOTPRINT = (104, 86, 72)
_ZONE = (222, 176, 104)
_ENTRANCE = (140, 200, 120)
_EXCLUSION = (104, 100, 214)
_INK = 0.45
_SMALLEST_SIDE_M = 4.0
_TRAIL_PIECES = 4


class FloorPlan:
    """`places_m` (n, 2) are what it must show besides the cameras and the site."""

    def __init__(self, info: RunInfo, places_m: np.ndarray, side_px: int, painter: Painter) -> None:
        if (visibility := info.visibility) is None:
            raise UserError(f"the run of {info.input} holds no camera; track again with --overwrite")
        self._visibility, self._views = visibility, visibility.views
        self._site, self._side_px, self._painter = info.site, side_px, painter
        self.corner_m, self.side_m = _square(self._views, info.site, places_m)
        self._empty = self._furnished = self._draw_room()

    def furnish(self, height_m: np.ndarray) -> None:
        """Show a height map of the whole square."""
        strength = np.sqrt(height_m / HIGH_M) * np.minimum(height_m / LOW_M, 1)
        glow = (0.55 * strength[..., None] * np.array(_FURNITURE, np.float32)).astype(np.uint8)
        self._furnished = cv2.add(self._empty, cv2.resize(glow, (self._side_px, self._side_px)))

    def draw(self, people: list[DrawnPerson], lines: Sequence[DrawnLine] = ()) -> np.ndarray:
        image = self._furnished.copy()
        draw_lines(image, lines, self._pixels, self._painter)
        for person in people:
            self._draw_trail(image, person)
        for person in people:
            place = self._pixels(person.xy_m)
            self._painter.badge(image, person.track_id, place, hollow=not person.observed, square=person.static)
        return image

    def _pixels(self, xy_m: ArrayLike) -> np.ndarray:
        return (np.asarray(xy_m) - self.corner_m) * (1, -1) * self._side_px / self.side_m - 0.5

    def _draw_trail(self, image: np.ndarray, person: DrawnPerson) -> None:
        trail, color = self._pixels(person.trail_m), track_color(person.track_id)
        joints = np.linspace(0, len(trail) - 1, _TRAIL_PIECES + 1).round().astype(int)
        for piece in range(_TRAIL_PIECES):
            faded = mix(_FIELD, color, (piece + 1) / _TRAIL_PIECES)
            self._painter.line(image, trail[joints[piece] : joints[piece + 1] + 1], faded, 2)

    def _draw_room(self) -> np.ndarray:
        image = blank(self._side_px, self._side_px)
        steps_m = (np.arange(self._side_px) + 0.5) * self.side_m / self._side_px
        places_m = self.corner_m + np.stack(np.meshgrid(steps_m, -steps_m), axis=-1)
        self._draw_fields(image, self._visibility.in_view(places_m))
        self._draw_floor_plan(image)
        if self._site.mesh and self._site.mesh.is_file() and (mesh := self._visibility.mesh):
            image[mesh.blocks(places_m)] = _FOOTPRINT
        self._draw_grid(image)
        self._draw_site(image)
        for view in self._views:
            self._draw_camera(image, view)
        return image

    def _draw_fields(self, image: np.ndarray, in_view: np.ndarray) -> None:
        """The more cameras see a place, the lighter it is."""
        share = cv2.blur(in_view.mean(axis=0, dtype=np.float32), (2, 2))
        image += (share[..., None] * np.subtract(_FIELD, BACKGROUND)).astype(np.uint8)
        for field in in_view:
            # The padding keeps the picture's own edge from being outlined.
            edges, _ = cv2.findContours(np.pad(field, 3, "edge").view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            for edge in edges:
                corners = cv2.approxPolyDP(edge, 1, True)[:, 0] - 3.0
                self._painter.line(image, corners, mix(_FIELD, MUTED, 0.3 / len(in_view)), closed=True)

    def _draw_floor_plan(self, image: np.ndarray) -> None:
        """As a negative, since the video is dark."""
        if not (plan := self._site.floor_plan):
            return
        try:
            laid = laid_on_floor(plan, self.corner_m, self._side_px / self.side_m, (self._side_px, self._side_px))
        except UserError as error:
            print(f"the floor plan is not shown: {error}", file=sys.stderr)
            return
        ink = 255 - cv2.cvtColor(laid, cv2.COLOR_BGR2GRAY)
        cv2.addWeighted(image, 1, cv2.merge([ink] * 3), _INK, 0, image)

    def _draw_grid(self, image: np.ndarray) -> None:
        painter, (left_m, top_m) = self._painter, self.corner_m
        step_m = 1 if self.side_m <= 16 else 5 * int(np.ceil(self.side_m / 80))
        steps_m = step_m * np.arange(np.ceil(self.side_m / step_m) + 1, dtype=int)
        margin_px = 12 * painter.unit_px
        widest_px = max(painter.width_px(f"{x_m:.0f} m", 11) for x_m in (left_m, left_m + self.side_m))
        label_m = step_m * math.ceil(1.1 * widest_px * self.side_m / self._side_px / step_m)
        grid = np.zeros_like(image)
        for x_m, y_m in np.c_[int(left_m // step_m) * step_m + steps_m, int(top_m // step_m) * step_m - steps_m]:
            column, row = np.rint(self._pixels((x_m, y_m))).astype(int).tolist()
            if x_m % label_m == 0 and 3 * margin_px < column < self._side_px - 1.5 * margin_px:
                painter.text(image, f"{x_m} m", (column, self._side_px - margin_px), MUTED, 11)
            if margin_px < row < self._side_px - 2 * margin_px:
                painter.text(image, f"{y_m} m", (margin_px / 2, row), MUTED, 11, align=0)
            cv2.line(grid, (column, 0), (column, round(self._side_px - 2 * margin_px)), (16, 14, 13))
            cv2.line(grid, (round(3 * margin_px), row), (self._side_px, row), (16, 14, 13))
        cv2.add(image, grid, image)

    def _draw_site(self, image: np.ndarray) -> None:
        site, painter = self._site, self._painter
        if site.area:
            painter.line(image, self._pixels(site.area), MUTED, closed=True)
        for polygon in site.exclusions:
            self._draw_region(image, polygon, "excluded", _EXCLUSION)
        for polygon in site.entrances:
            self._draw_region(image, polygon, "entrance", _ENTRANCE)
        for name, polygon in site.zones.items():
            self._draw_region(image, polygon, str(name), _ZONE)

    def _draw_region(self, image: np.ndarray, polygon: Polygon, name: str, color: Color) -> None:
        corners, filled = self._pixels(polygon), image.copy()
        self._painter.fill(filled, corners, color)
        cv2.addWeighted(filled, 0.14, image, 0.86, 0, image)
        self._painter.line(image, corners, mix(BACKGROUND, color, 0.7), closed=True)
        self._painter.text(image, name, corners.mean(axis=0), color, 11)

    def _draw_camera(self, image: np.ndarray, view: Viewpoint) -> None:
        painter, place, (x, y, z) = self._painter, self._pixels(view.position_m[:2]), view.rotation[2]
        heading = math.atan2(x, y)
        turn = np.array([(math.cos(heading), math.sin(heading)), (-math.sin(heading), math.cos(heading))])
        painter.fill(image, place + outline(7 * painter.unit_px, square=True) @ turn, BRIGHT)
        if -z >= math.sin(math.radians(OVERHEAD_DEG)):
            painter.fill(image, place + outline(3.5 * painter.unit_px), BACKGROUND)
        else:
            painter.fill(image, place + painter.unit_px * np.array([(0, -4), (-6, -14), (6, -14)]) @ turn, BRIGHT)
        if len(self._views) > 1:
            behind = np.array([0, 1]) @ turn
            half_px = np.array([painter.width_px(view.name, 11) / 2, 6 * painter.unit_px])
            painter.text(image, view.name, place + behind * (14 * painter.unit_px + half_px), BRIGHT, 11)


def _square(views: Sequence[Viewpoint], site: Site, shown_m: np.ndarray) -> tuple[np.ndarray, float]:
    """The top left corner and the side of the square to show."""
    shapes = [site.area or (), *site.exclusions, *site.entrances, *site.zones.values(), *site.lines.values()]
    places_m = [shown_m, *(view.position_m[None, :2] for view in views), *(np.reshape(s, (-1, 2)) for s in shapes)]
    all_m = np.concatenate(places_m)
    low_m, high_m = all_m.min(axis=0), all_m.max(axis=0)
    side_m = max(1.25 * float(max(high_m - low_m)), _SMALLEST_SIDE_M)
    return (low_m + high_m) / 2 + np.array([-side_m, side_m]) / 2, side_m
