"""The floor plan: x to the right and y up, on a square that holds the camera, the site and all tracks."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rgbdgpu.geometry.pose import OVERHEAD_DEG
from rgbdgpu.geometry.site import Polygon, Site
from rgbdgpu.results.render.furniture import HIGH_M, LOW_M, Furniture
from rgbdgpu.results.render.pen import BACKGROUND, BRIGHT, MUTED, Color, Pen, blank, mix, outline, track_color
from rgbdgpu.results.render.people import Person
from rgbdgpu.results.render.sight import Sight

_FIELD = (54, 41, 33)
_FURNITURE = (150, 126, 108)
_ZONE = (222, 176, 104)
_ENTRANCE = (140, 200, 120)
_EXCLUSION = (104, 100, 214)
_LINE = (110, 200, 240)
_SMALLEST_SIDE_M = 4.0
_ROOM_RADIUS_M = 7.0
_FRAMES_BETWEEN_LOOKS = 8
_TRAIL_PIECES = 4


class FloorPlan:
    def __init__(
        self, sight: Sight, site: Site, walked_m: np.ndarray, depth: np.ndarray, side_px: int, pen: Pen
    ) -> None:
        self._sight, self._site, self._pen = sight, site, pen
        self._corner_m, self._side_m = _square(sight, site, walked_m, depth)
        self._side_px = side_px
        self._furniture = Furniture(sight, self._corner_m, self._side_m)
        self._frames_drawn = 0
        self._empty = self._furnished = self._draw_room()

    def draw(self, depth: np.ndarray, people: list[Person]) -> np.ndarray:
        if self._frames_drawn % _FRAMES_BETWEEN_LOOKS == 0:
            self._furniture.look(depth, people)
            self._furnished = cv2.add(self._empty, self._furniture_glow())
        self._frames_drawn += 1
        image = self._furnished.copy()
        for person in people:
            self._draw_trail(image, person)
        for person in people:
            place = self._pixels(person.xy_m)
            self._pen.badge(image, person.track_id, place, hollow=not person.observed, square=person.static)
        return image

    def _pixels(self, xy_m: ArrayLike) -> np.ndarray:
        return (np.asarray(xy_m) - self._corner_m) * (1, -1) * self._side_px / self._side_m - 0.5

    def _draw_trail(self, image: np.ndarray, person: Person) -> None:
        trail, color = self._pixels(person.trail_m), track_color(person.track_id)
        joints = np.linspace(0, len(trail) - 1, _TRAIL_PIECES + 1).round().astype(int)
        for piece in range(_TRAIL_PIECES):
            faded = mix(_FIELD, color, (piece + 1) / _TRAIL_PIECES)
            self._pen.line(image, trail[joints[piece] : joints[piece + 1] + 1], faded, 2)

    def _furniture_glow(self) -> np.ndarray:
        strength = np.sqrt(self._furniture.height_m / HIGH_M) * np.minimum(self._furniture.height_m / LOW_M, 1)
        glow = (0.55 * strength[..., None] * np.array(_FURNITURE, np.float32)).astype(np.uint8)
        return cv2.resize(glow, (self._side_px, self._side_px))

    def _draw_room(self) -> np.ndarray:
        image = blank(self._side_px, self._side_px)
        field_m = self._sight.field_m()
        if len(field_m):
            hull = cv2.convexHull(self._pixels(field_m).astype(np.float32))[:, 0]
            self._pen.fill(image, hull, _FIELD)
            self._pen.line(image, hull, mix(_FIELD, MUTED, 0.3), closed=True)
        self._draw_grid(image)
        self._draw_site(image)
        self._draw_camera(image)
        return image

    def _draw_grid(self, image: np.ndarray) -> None:
        pen, (left_m, top_m) = self._pen, self._corner_m
        step_m = 1 if self._side_m <= 16 else 5 * int(np.ceil(self._side_m / 80))
        steps_m = step_m * np.arange(np.ceil(self._side_m / step_m) + 1, dtype=int)
        margin_px = 12 * pen.unit_px
        grid = np.zeros_like(image)
        for x_m, y_m in np.c_[int(left_m // step_m) * step_m + steps_m, int(top_m // step_m) * step_m - steps_m]:
            column, row = np.rint(self._pixels((x_m, y_m))).astype(int).tolist()
            if 3 * margin_px < column < self._side_px - 1.5 * margin_px:
                pen.text(image, f"{x_m} m", (column, self._side_px - margin_px), MUTED, 11)
            if margin_px < row < self._side_px - 2 * margin_px:
                pen.text(image, f"{y_m} m", (margin_px / 2, row), MUTED, 11, align=0)
            cv2.line(grid, (column, 0), (column, round(self._side_px - 2 * margin_px)), (16, 14, 13))
            cv2.line(grid, (round(3 * margin_px), row), (self._side_px, row), (16, 14, 13))
        cv2.add(image, grid, image)

    def _draw_site(self, image: np.ndarray) -> None:
        site, pen = self._site, self._pen
        if site.area:
            pen.line(image, self._pixels(site.area), MUTED, closed=True)
        for polygon in site.exclusions:
            self._draw_region(image, polygon, "excluded", _EXCLUSION)
        for polygon in site.entrances:
            self._draw_region(image, polygon, "entrance", _ENTRANCE)
        for name, polygon in site.zones.items():
            self._draw_region(image, polygon, str(name), _ZONE)
        for name, ends_m in site.lines.items():
            ends = self._pixels(ends_m)
            pen.line(image, ends, _LINE)
            for end in ends:
                pen.fill(image, end + outline(2.5 * pen.unit_px), _LINE)
            pen.text(image, str(name), ends[ends[:, 1].argmin()] - (0, 12 * pen.unit_px), _LINE, 11)

    def _draw_region(self, image: np.ndarray, polygon: Polygon, name: str, color: Color) -> None:
        corners, filled = self._pixels(polygon), image.copy()
        self._pen.fill(filled, corners, color)
        cv2.addWeighted(filled, 0.14, image, 0.86, 0, image)
        self._pen.line(image, corners, mix(BACKGROUND, color, 0.7), closed=True)
        self._pen.text(image, name, corners.mean(axis=0), color, 11)

    def _draw_camera(self, image: np.ndarray) -> None:
        pen, origin = self._pen, self._pixels((0, 0))
        pen.fill(image, origin + outline(7 * pen.unit_px, square=True), BRIGHT)
        if self._sight.pose.down_deg >= OVERHEAD_DEG:
            pen.fill(image, origin + outline(3.5 * pen.unit_px), BACKGROUND)
        else:
            pen.fill(image, origin + pen.unit_px * np.array([(0, -4), (-6, -14), (6, -14)]), BRIGHT)


def _square(sight: Sight, site: Site, walked_m: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, float]:
    """The top left corner and the side of the square to show. It also takes in the bulk of the nearby room."""
    shapes = [[(0, 0)], site.area or (), *site.exclusions, *site.entrances, *site.zones.values(), *site.lines.values()]
    places_m = [walked_m, *(np.reshape(shape, (-1, 2)) for shape in shapes)]
    room_m, _ = sight.points_m(depth, -LOW_M, HIGH_M)
    room_m = room_m[np.hypot(*room_m.T) < _ROOM_RADIUS_M]
    if len(room_m):
        places_m.append(np.percentile(room_m, [1, 99], axis=0))
    all_m = np.concatenate(places_m)
    low_m, high_m = all_m.min(axis=0), all_m.max(axis=0)
    side_m = max(1.2 * float(max(high_m - low_m)), _SMALLEST_SIDE_M)
    return (low_m + high_m) / 2 + np.array([-side_m, side_m]) / 2, side_m
