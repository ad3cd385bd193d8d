"""Where on the floor people can be seen. The tracker, the page, the video and the report all read this one map."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Protocol, Self

import cv2
import numpy as np
from pydantic import Field, field_validator

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.mesh import Mesh, read_mesh
from rgbdgpu.geometry.pose import raised
from rgbdgpu.geometry.site import TRACKED_WITH, Site, inside
from rgbdgpu.geometry.viewpoint import Viewpoint

ADULT_M = 1.75
CROWN_TO_MIDDLE_M = 0.11
HEIGHT_STEP_M, LAYERS = 0.1, 26
"""Layer i is for people who are i steps tall."""

_CROWN_TO_NECK_M = 0.25  # a head is not found without its shoulders
_SMALLEST_PX = 20  # of a person in a colour camera
_FARTHEST_M = 80.0
_CELL_M, _MOST_CELLS_A_SIDE = 0.1, 500
_REACH_M = 0.4  # people are lost and found about this far from the edge of an occluded region
_UNNOTICED_M = 0.5  # of open floor, which somebody can cross before a track begins
_LEAST_M2 = 0.2
_WIDEST_STRIP_M = 3.0


class Kind(IntEnum):
    """People leave by going outside or through an entrance, and come back from an occluded region."""

    OUTSIDE = 0
    VISIBLE = 1
    ENTRANCE = 2
    OCCLUDED = 3


REGION = np.dtype([("kind", np.int32), ("closed", np.int32), ("area_m2", np.float64)])
"""An occluded region is a connected piece of floor. A closed one can be entered and left only in view."""


@dataclass(frozen=True)
class Layer:
    """The map as a raster, for people of one height. All beyond it is outside. `native/visibility.hpp` reads it."""

    corner_m: np.ndarray
    """The middle of the first cell."""
    cell_m: float
    labels: np.ndarray
    """(y, x) int32: each cell's row of `regions`."""
    regions: np.ndarray
    """One for each `Kind` before the occluded one, and then the occluded regions."""

    def at(self, xy_m: np.ndarray) -> np.ndarray:
        """The region of each place (..., 2)."""
        column, row = np.moveaxis(np.rint((xy_m - self.corner_m) / self.cell_m).astype(int), -1, 0)
        within = (column >= 0) & (column < self.labels.shape[1]) & (row >= 0) & (row < len(self.labels))
        return self.regions[self.labels[row * within, column * within] * within]


class Occluder(Protocol):
    def hides(self, eye_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """Which points (n, 3) cannot be seen from the eye."""


class VisibilityMap(Schema):
    """Making one costs nothing: the site's mesh is read, and each layer is drawn, when it is first needed."""

    views: tuple[Viewpoint, ...] = Field(min_length=1)
    site: Site = Field(default_factory=Site)
    max_depth_m: float = Field(default=_FARTHEST_M, gt=0)
    """The depth cameras' range."""
    silhouettes: bool = False
    """They are colour cameras, which need a body to be large enough in the image, and in two images to place it."""

    @field_validator("site")
    @classmethod
    def _only_what_counts(cls, site: Site) -> Site:
        return Site.model_construct(**{name: getattr(site, name) for name in (*TRACKED_WITH, "mesh")})

    def __iter__(self) -> Any:
        """Its fields, without what has been worked out from them."""
        return ((name, getattr(self, name)) for name in type(self).model_fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VisibilityMap) and dict(self) == dict(other)

    def in_view(self, xy_m: np.ndarray, height_m: float = ADULT_M) -> np.ndarray:
        """(views, ...): which camera could find a person at each place (..., 2), if nothing stood in the way."""
        if self.silhouettes:
            return np.array([_frames_a_body(view, xy_m) for view in self.views])
        heads_m = raised(xy_m, height_m - CROWN_TO_MIDDLE_M)
        return np.array([_frames_a_head(view, heads_m, self.max_depth_m) for view in self.views])

    def unoccluded(self, xy_m: np.ndarray, height_m: float, occluder: Occluder | None = None) -> np.ndarray:
        """Like `in_view`, without what the mesh hides. An `occluder` counts only if the site has no mesh."""
        seen, occluder = self.in_view(xy_m, height_m), self.mesh or occluder
        for view, own in zip(self.views, seen, strict=True):
            if occluder and own.any():
                own[own] = ~occluder.hides(view.position_m, raised(xy_m[own], height_m - _CROWN_TO_NECK_M))
        return seen

    def covered(self, xy_m: np.ndarray, height_m: float = ADULT_M) -> np.ndarray:
        """Which places (..., 2) are in view of enough cameras."""
        return self.in_view(xy_m, height_m).sum(axis=0) >= self.fewest_views

    @property
    def fewest_views(self) -> int:
        """One colour camera alone places people only roughly, so it is believed only where the user asks for it."""
        return 2 if self.silhouettes and not self.site.area else 1

    def layer(self, height_m: float) -> Layer:
        steps = min(max(round((ADULT_M if self.silhouettes else height_m) / HEIGHT_STEP_M), 0), LAYERS - 1)
        if steps not in self._layers:
            self._layers[steps] = self._new_layer(steps * HEIGHT_STEP_M)
        return self._layers[steps]

    def prepared(self) -> Self:
        """With the mesh read and one layer drawn, so that neither an error nor a long wait comes in mid-run."""
        self.layer(ADULT_M)
        return self

    @cached_property
    def mesh(self) -> Mesh | None:
        path = self.site.mesh
        return _mesh_at(path, path.is_file() and path.stat().st_mtime_ns) if path else None

    @cached_property
    def bounds_m(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner of a box round all that is tracked."""
        eyes_m = np.array([view.position_m[:2] for view in self.views])
        if not self.silhouettes:
            slants = np.sqrt([[1 + min(view.lens.widest_r2(), 4)] for view in self.views])
            return (eyes_m - self.max_depth_m * slants).min(axis=0), (eyes_m + self.max_depth_m * slants).max(axis=0)
        if area := self.site.area:
            low_m, high_m = np.min(area, axis=0), np.max(area, axis=0)
            xy_m = cell_centres_m(low_m, high_m, float(max(high_m - low_m)) / 100)
        else:
            xy_m = cell_centres_m(eyes_m.min(axis=0) - _FARTHEST_M, eyes_m.max(axis=0) + _FARTHEST_M, 0.5)
        if not len(shared_m := xy_m[self.in_view(xy_m).sum(axis=0) >= 2]):
            heights = " and ".join(f"{bound(view.position_m[2] for view in self.views):.3g}" for bound in (min, max))
            where = "the site's area; give its corners in metres, in the calibration's frame" if area else "any floor"
            raise UserError(
                f"no two cameras see a person of {_SMALLEST_PX} pixels or more on {where}. "
                f"The cameras hang between {heights} m high; if they do not, correct the rig's 'unit'"
            )
        return (low_m, high_m) if area else (shared_m.min(axis=0), shared_m.max(axis=0))

    @cached_property
    def _layers(self) -> dict[int, Layer]:
        return {}

    @cached_property
    def _raster(self) -> "_Raster":
        return _Raster(*self.bounds_m, self.site, None if self.silhouettes else self.mesh)

    def _new_layer(self, height_m: float) -> Layer:
        raster = self._raster
        labels = self.covered(raster.xy_m, height_m).astype(np.int32)
        regions = [(kind, False, 0.0) for kind in Kind if kind < Kind.OCCLUDED]
        # A colour rig's own detector reasons about what hides a body.
        if not self.silhouettes and (self.mesh or len(self.views) > 1):
            seen = self.unoccluded(raster.xy_m, height_m).sum(axis=0) > 0
            for cells, closed, area_m2 in raster.occluded_regions(self.in_view(raster.xy_m, height_m), seen):
                labels[cells] = len(regions)
                regions.append((Kind.OCCLUDED, closed, area_m2))
        labels[raster.off_site] = Kind.OUTSIDE
        labels[raster.entrances] = Kind.ENTRANCE
        return Layer(raster.xy_m[0, 0], raster.cell_m, labels, np.array(regions, REGION))


def adult_px(view: Viewpoint, xy_m: np.ndarray) -> np.ndarray:
    """About how tall an adult at each place would be if seen from the side."""
    return view.lens.fy * ADULT_M / np.maximum(view.depth_m(raised(xy_m, ADULT_M / 2)), 0.1)


def cell_centres_m(low_m: np.ndarray, high_m: np.ndarray, cell_m: float) -> np.ndarray:
    """(y, x, 2), of a grid that covers the box."""
    axes = (np.arange(low + cell_m / 2, high, cell_m) for low, high in zip(low_m, high_m, strict=True))
    return np.stack(np.meshgrid(*axes), axis=-1)


def _frames_a_head(view: Viewpoint, heads_m: np.ndarray, max_depth_m: float) -> np.ndarray:
    depth_m = view.depth_m(heads_m)
    framed = np.asarray((depth_m > 0) & (depth_m < max_depth_m))
    framed[framed] = view.sees(heads_m[framed])
    return framed


def _frames_a_body(view: Viewpoint, xy_m: np.ndarray) -> np.ndarray:
    parts_m = np.array([raised(xy_m, share * ADULT_M) for share in (0.3, 0.7)])
    return view.sees(parts_m).any(axis=0) & (adult_px(view, xy_m) >= _SMALLEST_PX)


@lru_cache(1)
def _mesh_at(path: Path, changed_ns: int) -> Mesh:
    """The maps before and after a knock share it."""
    return read_mesh(path)


class _Raster:
    """What all layers share. Its masks are (y, x)."""

    def __init__(self, low_m: np.ndarray, high_m: np.ndarray, site: Site, mesh: Mesh | None) -> None:
        self.cell_m = max(_CELL_M, float(max(high_m - low_m)) / _MOST_CELLS_A_SIDE)
        # Cells have their edges at round numbers, as most drawings do.
        self.xy_m = cell_centres_m((low_m - 1) // self.cell_m * self.cell_m, high_m + 1, self.cell_m)
        self.off_site = ~site.covers(self.xy_m)
        self.entrances, self._free = np.zeros_like(self.off_site), np.ones_like(self.off_site)
        # A wall or a doorway may be thinner than a cell.
        for third in product((-1, 0, 1), repeat=2) if mesh or site.entrances else ():
            xy_m = self.xy_m + np.multiply(third, self.cell_m / 3)
            if mesh:
                self._free &= ~mesh.blocks(xy_m)
            for entrance in site.entrances:
                self.entrances |= inside(entrance, xy_m)

    def occluded_regions(self, in_view: np.ndarray, seen: np.ndarray) -> list[tuple[np.ndarray, bool, float]]:
        """Behind fixtures, and between views: the cells at or beside each, whether it is closed, and its area."""
        covered = np.any(in_view, axis=0) | self._strips(list(in_view))
        outside = self._free & (~covered | self.entrances | self.off_site)
        _, pieces = cv2.connectedComponents((self._free & ~outside & ~seen).astype(np.uint8), connectivity=4)
        hidden = (pieces > 0) & np.isin(pieces, pieces[self._grown(seen & self._free, self.cell_m)])
        count, labels = cv2.connectedComponents(self._grown(hidden, _UNNOTICED_M / 2 - self.cell_m).astype(np.uint8))
        areas_m2 = np.bincount(labels[hidden], minlength=count) * self.cell_m**2
        leaking = set(labels[hidden & self._grown(outside, self.cell_m)].tolist())
        _, nearest = cv2.distanceTransformWithLabels((~hidden).astype(np.uint8), cv2.DIST_L2, 5)
        label_of = np.zeros(nearest.max() + 1, int)
        label_of[nearest[hidden]] = labels[hidden]
        beside = label_of[nearest] * self._grown(hidden, _REACH_M)
        roomy = np.flatnonzero(areas_m2 >= _LEAST_M2).tolist()
        return [(beside == label, label not in leaking, float(areas_m2[label])) for label in roomy]

    def _strips(self, in_view: Sequence[np.ndarray]) -> np.ndarray:
        """The floor between two views that come near each other and do not meet."""
        between = np.zeros_like(self._free)
        away_m = [self._away_m(own) for own in in_view]
        for place, one_m in enumerate(away_m):
            for other_m in away_m[:place]:
                if (via_m := one_m + other_m).min() > 0:
                    between |= (via_m <= _WIDEST_STRIP_M) & (np.maximum(one_m, other_m) < via_m.min() + 2 * _REACH_M)
        return between

    def _away_m(self, cells: np.ndarray) -> np.ndarray:
        return cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * self.cell_m

    def _grown(self, cells: np.ndarray, by_m: float) -> np.ndarray:
        return self._away_m(cells) <= by_m + self.cell_m / 2
