"""The floor plan as SVG path data: x to the right and y up. It is drawn from tracks and the site, not from footage."""

import base64
import math
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from rgbdgpu.analytics.place import Place
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.floor_plan import laid_on_floor

SIDE = 1000
HEAT_LEVELS = 8
_MARGIN_M, _SMALLEST_M, _BLUR_M, _NARROWEST, _WIDEST = 0.6, 4.0, 0.16, 1.0, 1.6
_ARROW = 0.05 * SIDE


class Label(NamedTuple):
    text: str
    kind: str
    left: float
    top: float
    """As shares of the plan's size."""


class Plan:
    def __init__(self, place: Place, most_paths: int) -> None:
        self._place, site = place, place.site
        visibility = place.visibility
        cameras_m = np.reshape([view.position_m[:2] for view in visibility.views] if visibility else [], (-1, 2))
        shapes = [site.area or (), *site.entrances, *site.zones.values(), *site.lines.values(), cameras_m]
        places_m = np.concatenate([place.heat[["x_m", "y_m"]], *(np.array(shape).reshape(-1, 2) for shape in shapes)])
        low_m, high_m = (places_m.min(axis=0), places_m.max(axis=0)) if len(places_m) else np.zeros((2, 2))
        width_m, height_m = np.maximum(high_m - low_m + 2 * _MARGIN_M, _SMALLEST_M)
        width_m, height_m = max(width_m, _NARROWEST * height_m), max(height_m, width_m / _WIDEST)
        self._corner_m, self._per_m = (low_m + high_m + (-width_m, height_m)) / 2, SIDE / width_m
        self.height = round(height_m * self._per_m)
        self.grid_m = next(
            step_m for power in range(30) for unit in (1, 2, 5) if 16 * (step_m := unit * 10**power) >= width_m
        )
        self.grid, self.origin = self.grid_m * self._per_m, self._at((0, 0))
        self.cameras = self._at(cameras_m)
        self.area = self._outline(site.area) if site.area else ""
        self.exclusions, self.entrances = map(self._outlines, (site.exclusions, site.entrances))
        self.zones = [self._outline(zone) for zone in site.zones.values()]
        self.lines = [self._line(ends_m) for ends_m in site.lines.values()]
        self.labels = [self._zone_label(*zone) for zone in site.zones.items()]
        self.labels += [self._line_label(*line) for line in site.lines.items()]
        self.in_view, self.heat, self.paths = self._in_view(), self._heat(), self._paths(most_paths)
        self.picture, self.no_picture = self._picture()

    def _picture(self) -> tuple[str, str]:
        """The site's floor plan as a data URL, or else why it is not shown. That names no folder."""
        if not (plan := self._place.site.floor_plan):
            return "", ""
        try:
            laid = laid_on_floor(plan, self._corner_m, self._per_m, (SIDE, self.height))
        except UserError as error:
            return "", str(error).replace(str(plan.image), plan.image.name)
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(laid, cv2.COLOR_BGR2GRAY), [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
        return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode(), ""

    def _at(self, xy_m: ArrayLike) -> np.ndarray:
        return (np.asarray(xy_m) - self._corner_m) * (self._per_m, -self._per_m)

    def _outline(self, polygon_m: ArrayLike) -> str:
        return _data(self._at(polygon_m)) + "z"

    def _outlines(self, polygons_m: tuple[ArrayLike, ...]) -> list[str]:
        return list(map(self._outline, polygons_m))

    def _inward(self, ends_m: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The line's middle, and an arrow's length towards "in"."""
        start, end = self._at(ends_m)
        return (start + end) / 2, _ARROW * (end - start)[::-1] * (1, -1) / math.dist(start, end)

    def _line(self, ends_m: ArrayLike) -> str:
        middle, inward = self._inward(ends_m)
        head = (
            middle + 0.65 * inward + 0.3 * np.outer((-1, 0, 1), inward[::-1] * (1, -1)) + np.outer((0, 0.35, 0), inward)
        )
        return _data(self._at(ends_m)) + _data(np.array([middle, middle + inward])) + _data(head)

    def _zone_label(self, name: object, zone_m: ArrayLike) -> Label:
        """On the zone's upper edge, where it hides little."""
        zone = shapely.Polygon(self._at(zone_m))
        x = shapely.point_on_surface(zone).x
        y = zone.intersection(shapely.LineString([(x, 0), (x, self.height)])).bounds[1]
        return Label(str(name), "zone", x / SIDE, y / self.height)

    def _line_label(self, name: object, ends_m: ArrayLike) -> Label:
        """Past an upright line's upper end, or else behind the arrow."""
        (middle, inward), ends = self._inward(ends_m), self._at(ends_m)
        x, y = ends[ends[:, 1].argmin()] - (0, _ARROW / 2) if abs(inward[0]) > abs(inward[1]) else middle - 0.7 * inward
        return Label(str(name), "line", x / SIDE, y / self.height)

    def _in_view(self) -> str:
        pixels = np.dstack(np.meshgrid(np.arange(0, SIDE, 2), np.arange(0, self.height, 2)))
        return _regions(self._place.in_view(pixels / (self._per_m, -self._per_m) + self._corner_m), 2)

    def _heat(self) -> list[str]:
        """Nested regions, from the faintest to the hottest."""
        heat, seconds = self._place.heat, np.zeros((self.height, SIDE), np.float32)
        if heat.empty:
            return []
        columns, rows = self._at(heat[["x_m", "y_m"]]).astype(int).T
        np.add.at(seconds, (rows.clip(0, self.height - 1), columns.clip(0, SIDE - 1)), heat["seconds"])
        blur_m = max(_BLUR_M, 0.7 * self._place.settings.heat_cell_m)
        smooth = cv2.GaussianBlur(seconds, (0, 0), max(blur_m * self._per_m, 6), borderType=cv2.BORDER_CONSTANT)
        # One person who stands still for hours must not wash out the rest.
        top = np.quantile(smooth[smooth > smooth.max() / 1e4], 0.997)
        return [_regions(smooth > top * (level / HEAT_LEVELS) ** 2, 1) for level in range(1, HEAT_LEVELS + 1)]

    def _paths(self, most: int) -> list[str]:
        """An even sample of all the runs' people."""
        share, due = most / max(len(self._place.people), most), 0.0
        paths: list[str] = []
        for own in self._place.totals:
            due += share * len(own.people)
            drawn = np.random.default_rng(0).permutation(list(own.paths))[: max(round(due) - len(paths), 0)]
            for path in (self._at(own.paths[track_id]) for track_id in drawn):
                stretches = np.split(path, np.flatnonzero(np.isnan(path[:, 0])))
                paths.append("".join(_data(_simplified(s[~np.isnan(s[:, 0])], False)) for s in stretches))
        return paths


def _data(points: np.ndarray) -> str:
    return "M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in points.tolist())


def _simplified(points: np.ndarray, closed: bool, tolerance: float = 1.0) -> np.ndarray:
    return cv2.approxPolyDP(points.astype(np.float32).reshape(-1, 1, 2), tolerance, closed)[:, 0]


def _regions(mask: np.ndarray, scale: int) -> str:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return "".join(_data(scale * _simplified(contour, True)) + "z" for contour in contours)
