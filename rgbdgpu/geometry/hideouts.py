"""Where people are out of sight without having left: behind fixtures, and in the strips between a rig's views."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

import cv2
import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import Point, Site
from rgbdgpu.geometry.viewpoint import Viewpoint

if TYPE_CHECKING:
    from rgbdgpu.geometry.mesh import Mesh

_CELL_M, _MOST_CELLS_A_SIDE = 0.1, 500
_HEIGHT_STEP_M = 0.1
_CROWN_TO_NECK_M = 0.25  # a head is not found without its shoulders
_REACH_M = 0.4  # people are lost and found about this far from the edge of a hideout
_UNNOTICED_M = 0.5  # of open floor, which somebody can cross before a track begins
_LEAST_M2 = 0.2
_WIDEST_STRIP_M = 3.0


@dataclass(frozen=True, eq=False)
class Hideout:
    """A connected piece of floor."""

    area_m2: float
    closed: bool
    """It can be entered and left only in sight."""


class Hideouts:
    def __init__(self, views: Sequence[Viewpoint], site: Site, mesh: "Mesh | None", max_depth_m: float) -> None:
        self._views, self._mesh, self._max_depth_m = views, mesh, max_depth_m
        reaches_m = np.array([[max_depth_m * np.sqrt(1 + min(view.lens.widest_r2(), 4)) + 1] for view in views])
        places_m = np.array([view.position_m[:2] for view in views])
        self._corner_m, far_m = (places_m - reaches_m).min(axis=0), (places_m + reaches_m).max(axis=0)
        self._cell_m = max(_CELL_M, (far_m - self._corner_m).max() / _MOST_CELLS_A_SIDE)
        sides = (np.arange(low_m, high_m, self._cell_m) for low_m, high_m in zip(self._corner_m, far_m, strict=True))
        self._xy_m = np.stack(np.meshgrid(*sides), axis=-1)
        self._free = np.ones(self._xy_m.shape[:2], bool)
        if mesh:
            for third in product((-1, 0, 1), repeat=2):  # A wall may be thinner than a cell.
                self._free &= ~mesh.blocks(self._xy_m + np.multiply(third, self._cell_m / 3))
        self._doors = self._within(site.entrances)
        self._off_site = self._within(site.exclusions) | (~self._within([site.area]) if site.area else False)
        self._layer = cache(self._new_layer)

    def at(self, xy_m: np.ndarray, height_m: float) -> Hideout | None:
        """The one at or beside this place, for somebody of this height."""
        labels, hideouts = self._layer(round(height_m / _HEIGHT_STEP_M))
        column, row = np.rint((xy_m - self._corner_m) / self._cell_m).astype(int)
        return hideouts.get(labels[row, column]) if 0 <= row < len(labels) and 0 <= column < labels.shape[1] else None

    def _new_layer(self, steps: int) -> tuple[np.ndarray, dict[int, Hideout]]:
        neck_m = np.dstack([self._xy_m, np.full(self._free.shape, steps * _HEIGHT_STEP_M - _CROWN_TO_NECK_M)])
        framed, seen = [], np.zeros_like(self._free)
        for view in self._views:
            framed.append(view.sees(neck_m) & (transform(view.camera_from_world, neck_m)[..., 2] < self._max_depth_m))
            seen[framed[-1]] |= ~self._mesh.hides(view.position_m, neck_m[framed[-1]]) if self._mesh else True
        covered = np.any(framed, axis=0)
        if len(framed) > 1:
            covered |= self._between(framed)
        outside = self._free & (~covered | self._doors | self._off_site)
        _, pieces = cv2.connectedComponents((self._free & ~outside & ~seen).astype(np.uint8), connectivity=4)
        hidden = (pieces > 0) & np.isin(pieces, pieces[self._grown(seen & self._free, self._cell_m)])
        count, labels = cv2.connectedComponents(self._grown(hidden, _UNNOTICED_M / 2 - self._cell_m).astype(np.uint8))
        areas_m2 = np.bincount(labels[hidden], minlength=count) * self._cell_m**2
        leaking = set(labels[hidden & self._grown(outside, self._cell_m)].tolist())
        roomy = np.flatnonzero(areas_m2 >= _LEAST_M2).tolist()
        _, nearest = cv2.distanceTransformWithLabels((~hidden).astype(np.uint8), cv2.DIST_L2, 5)
        label_of = np.zeros(nearest.max() + 1, int)
        label_of[nearest[hidden]] = labels[hidden]
        return label_of[nearest] * self._grown(hidden, _REACH_M), {
            label: Hideout(float(areas_m2[label]), label not in leaking) for label in roomy
        }

    def _between(self, framed: list[np.ndarray]) -> np.ndarray:
        """The floor between two views that come near each other and do not meet."""
        between = np.zeros_like(self._free)
        away_m = [self._away_m(own) for own in framed]
        for place, one_m in enumerate(away_m):
            for other_m in away_m[:place]:
                if (via_m := one_m + other_m).min() > 0:
                    between |= (via_m <= _WIDEST_STRIP_M) & (np.maximum(one_m, other_m) < via_m.min() + 2 * _REACH_M)
        return between

    def _away_m(self, cells: np.ndarray) -> np.ndarray:
        return cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * self._cell_m

    def _grown(self, cells: np.ndarray, by_m: float) -> np.ndarray:
        return self._away_m(cells) <= by_m + self._cell_m / 2

    def _within(self, polygons: Sequence[Sequence[Point]]) -> np.ndarray:
        mask = np.zeros(self._xy_m.shape[:2], np.uint8)
        for polygon in polygons:
            cv2.fillPoly(mask, [np.rint((np.array(polygon) - self._corner_m) / self._cell_m).astype(np.int32)], 1)
        return mask > 0
