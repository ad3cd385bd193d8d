"""The floor as a grid: where people can be, where they are reported, and where they come and go."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import raised, transform
from rgbdgpu.geometry.sight import Door, Whereabouts
from rgbdgpu.geometry.site import Polygon, Site
from rgbdgpu.geometry.viewpoint import Viewpoint

TALL_M = 1.75
_FARTHEST_M = 80.0
_SMALLEST_PX = 20
_MARGIN_M = 3.0  # People just outside must be explained too, or their pixels would make ghosts inside.
_EDGE_M = 0.8
_FINEST_CELL_M, _MOST_CELLS = 0.2, 20_000


class Ground:
    """Its arrays are (rows, columns), with rows along y."""

    def __init__(self, views: Sequence[Viewpoint], site: Site, mesh: Mesh | None) -> None:
        low_m, high_m = _bounds_m(views, site)
        self.corner_m = low_m
        self.cell_m = max(_FINEST_CELL_M, float(np.sqrt(np.prod(high_m - low_m) / _MOST_CELLS)))
        self.xy_m = _grid_m(low_m, high_m, self.cell_m)
        self.in_view = np.array([_in_view(view, self.xy_m) for view in views])
        """For each view."""
        self.possible = self.in_view.any(axis=0)
        self.furnished = mesh.blocks(self.xy_m) if mesh else np.zeros_like(self.possible)
        self._site = site
        # One camera alone places people only roughly, so it is believed only where the user asks for it.
        self.reported = self.in_view.sum(axis=0) >= (1 if site.area else 2)
        self.entrance = self._within(site.entrances)
        if not site.entrances:
            inland = cv2.distanceTransform(np.pad(self.possible, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
            self.entrance = inland * self.cell_m <= _EDGE_M

    def at(self, cells: np.ndarray, xy_m: np.ndarray) -> np.ndarray:
        """Which places (n, 2) lie in a cell that is true."""
        column, row = np.floor((xy_m - self.corner_m) / self.cell_m).astype(int).T
        within = (column >= 0) & (column < cells.shape[1]) & (row >= 0) & (row < cells.shape[0])
        return within & cells[row * within, column * within]

    def reports(self, xy_m: np.ndarray) -> np.ndarray:
        return self.at(self.reported, xy_m) & self._site.covers(xy_m)

    def holds(self, xy_m: np.ndarray, height_m: float) -> Whereabouts:
        """Whether somebody there is followed, as `Sight.holds` tells for depth cameras."""
        if self._site.entrances and self.at(self.entrance, xy_m[None])[0]:
            return Door.ENTRANCE
        return bool(self.reports(xy_m[None])[0])

    @property
    def watched(self) -> np.ndarray:
        return self.reported & self._within([self._site.area]) if self._site.area else self.reported

    def _within(self, polygons: Sequence[Polygon]) -> np.ndarray:
        union = shapely.union_all([shapely.Polygon(corners).buffer(self.cell_m / 2) for corners in polygons])
        return shapely.contains_xy(union, self.xy_m[..., 0], self.xy_m[..., 1])


def tall_px(view: Viewpoint, xy_m: np.ndarray) -> np.ndarray:
    """About how tall a person at each place would be if seen from the side."""
    depth_m = transform(view.camera_from_world, raised(xy_m, TALL_M / 2))[..., 2]
    return view.lens.fy * TALL_M / np.maximum(depth_m, 0.1)


def _in_view(view: Viewpoint, xy_m: np.ndarray) -> np.ndarray:
    parts_m = np.array([raised(xy_m, share * TALL_M) for share in (0.3, 0.7)])
    return view.sees(parts_m).any(axis=0) & (tall_px(view, xy_m) >= _SMALLEST_PX)


def _grid_m(low_m: np.ndarray, high_m: np.ndarray, cell_m: float) -> np.ndarray:
    axes = (np.arange(low + cell_m / 2, high, cell_m) for low, high in zip(low_m, high_m, strict=True))
    return np.stack(np.meshgrid(*axes), axis=-1)


def _bounds_m(views: Sequence[Viewpoint], site: Site) -> tuple[np.ndarray, np.ndarray]:
    if site.area:
        corners_m = np.array(site.area)
        low_m, high_m = corners_m.min(axis=0), corners_m.max(axis=0)
        xy_m = _grid_m(low_m, high_m, float(max(high_m - low_m)) / 100)
    else:
        eyes_m = np.array([view.position_m[:2] for view in views])
        xy_m = _grid_m(eyes_m.min(axis=0) - _FARTHEST_M, eyes_m.max(axis=0) + _FARTHEST_M, 0.5)
    common_m = xy_m[sum(_in_view(view, xy_m) for view in views) >= 2]
    if not len(common_m):
        heights = " and ".join(f"{bound(view.position_m[2] for view in views):.3g}" for bound in (min, max))
        raise UserError(
            f"no two cameras see a person of {_SMALLEST_PX} pixels or more on "
            + ("the site's area; give its corners in metres, in the calibration's frame" if site.area else "any floor")
            + f". The cameras hang between {heights} m high; if they do not, correct the rig's 'unit'"
        )
    spots_m = corners_m if site.area else common_m
    return spots_m.min(axis=0) - _MARGIN_M, spots_m.max(axis=0) + _MARGIN_M
