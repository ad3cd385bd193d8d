"""All that is fixed about a rig in its place: the floor's grid, and a model of each view."""

from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import raised, transform
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import ADULT_M, VisibilityMap, adult_px
from rgbdgpu.multiview.ground import Ground

_FARTHEST_M = 5000  # Beyond, as in map coordinates, the kernels' floats no longer hold millimetres.
_RADIUS_M = 0.25
_REACH_M = 2.4
_FLOOR_M = 0.15  # The mesh's floor hides nobody, however roughly it was scanned.
_FAR_CM = 2**15 - 1
_WIDEST_RAY = 2.5
_SMALLEST_SIDE_PX = 16


class Layout:
    def __init__(self, views: Sequence[Viewpoint], site: Site, mesh: Mesh | None, person_px: float) -> None:
        if (away_m := max(np.abs(view.position_m).max() for view in views)) > _FARTHEST_M:
            raise UserError(f"a camera is {away_m / 1000:.0f} km from the origin; put the origin near the cameras")
        self.visibility = VisibilityMap(views=tuple(views), site=site, silhouettes=True)
        self.ground = ground = Ground(self.visibility, mesh)
        self.view_models = [
            ViewModel(view, in_view, ground, mesh, person_px)
            for view, in_view in zip(views, ground.in_view, strict=True)
        ]
        self.shrinks = tuple(model.shrink for model in self.view_models)
        """How many times smaller than its camera's each view's images must come."""


class ViewModel:
    """One camera as the chain sees it: small, free of distortion, and with the mesh's range in every pixel."""

    def __init__(self, view: Viewpoint, in_view: np.ndarray, ground: Ground, mesh: Mesh | None, person_px: float):
        """`in_view` marks the ground's cells that this camera sees."""
        places_m, useful = ground.xy_m[in_view], ground.watched[in_view]
        sizes_px = adult_px(view, places_m).clip(max=view.lens.height)
        # A place counts by its share of the image, or the far floor, which is endless, would decide.
        votes = np.where(useful, 1, 1e-3) * sizes_px**2
        typical_px = _median(sizes_px, votes)
        zoom = float(np.clip(person_px / typical_px, 1 / 16, 1))
        self.shrink = max(shrink for shrink in (1, 2, 4, 8) if shrink * zoom <= 1.1)
        """Its images come in this many times smaller than the camera's."""
        small = view.shrunk(self.shrink)
        self.view = _undistorted(small, zoom * self.shrink, places_m)
        lens = self.view.lens
        self.shape = lens.height, lens.width
        seen_at = small.pixels(self.view.position_m + 10 * self.view.rays())
        self._map = np.nan_to_num(seen_at, nan=-1).astype(np.float32)
        intrinsics = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        self.projection = intrinsics @ view.camera_from_world[:3]
        self.cells = np.flatnonzero(in_view)
        self._corners = self._boxes(places_m)
        self.weights = self._weights(places_m, zoom * sizes_px, votes) * np.isfinite(seen_at[..., 0])
        """Each pixel's share of the silhouette of a person who might cover it, so that near and far count alike."""
        self.occluder_cm = self._occluder_cm(mesh)

    def undistorted(self, image: np.ndarray) -> np.ndarray:
        """float32 (3, height, width). It is black where the camera sees nothing."""
        return cv2.remap(image, self._map, np.zeros(0), cv2.INTER_LINEAR).transpose(2, 0, 1).astype(np.float32, "C")

    def box_sums(self, image: np.ndarray) -> np.ndarray:
        """Over the box of a person in each of `cells`."""
        a, b, c, d = cv2.integral(image, sdepth=cv2.CV_32F).ravel()[self._corners]
        return a - b - c + d

    def pixels(self, points_m: np.ndarray) -> np.ndarray:
        """Also beyond the image's edge."""
        seen = points_m @ self.projection[:, :3].T + self.projection[:, 3]
        return seen[..., :2] / np.maximum(seen[..., 2:], 0.1)

    def _boxes(self, xy_m: np.ndarray) -> np.ndarray:
        """Their corners' places in an integral image."""
        radius_px = adult_px(self.view, xy_m)[:, None] * _RADIUS_M / ADULT_M
        ends = np.array([self.pixels(raised(xy_m, z_m)) for z_m in (_RADIUS_M, ADULT_M - _RADIUS_M)])
        low, high = ends.min(axis=0) - 0.8 * radius_px, ends.max(axis=0) + 0.8 * radius_px + 1
        (left, top), (right, bottom) = (np.rint(at).clip(0, self.shape[::-1]).astype(int).T for at in (low, high))
        return np.array([row * (self.shape[1] + 1) + column for row in (top, bottom) for column in (left, right)])

    def _weights(self, places_m: np.ndarray, sizes_px: np.ndarray, votes: np.ndarray) -> np.ndarray:
        height, width = self.shape

        def spread(values: np.ndarray) -> np.ndarray:
            signed = np.outer([1, -1, -1, 1], values)
            steps = np.bincount(self._corners.ravel(), signed.ravel(), (height + 1) * (width + 1))
            return cv2.GaussianBlur(steps.reshape(height + 1, -1).cumsum(0).cumsum(1, float)[:-1, :-1], (0, 0), 3)

        areas_px = np.pi / 2 * _RADIUS_M / ADULT_M * sizes_px**2
        weights = (spread(votes) / (spread(votes * areas_px) + 1)).clip(0)
        column, row = self.pixels(raised(places_m, ADULT_M / 2)).clip(0, (width - 1, height - 1)).astype(int).T
        return (weights / _median(weights[row, column] * areas_px, votes)).astype(np.float32)

    def _occluder_cm(self, mesh: Mesh | None) -> np.ndarray:
        if mesh is None:
            return np.full(self.shape, _FAR_CM, np.int16)
        eye_m, rays = self.view.position_m, self.view.rays()
        way_m = rays * np.minimum(mesh.reach_m(eye_m, rays), 1e4)[..., None]
        occluder_cm = np.minimum(100 * np.hypot(way_m[..., 0], way_m[..., 1]), _FAR_CM)
        return np.where(eye_m[2] + way_m[..., 2] > _FLOOR_M, occluder_cm, _FAR_CM).astype(np.int16)


def _median(values: np.ndarray, votes: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=votes, method="inverted_cdf"))


def _undistorted(view: Viewpoint, zoom: float, places_m: np.ndarray) -> Viewpoint:
    """The same camera without distortion, zoomed, and cut to where people at those places would show."""
    lens = view.lens
    rays = lens.rays()[..., :2].reshape(-1, 2).clip(-_WIDEST_RAY, _WIDEST_RAY)
    points_m = transform(view.camera_from_world, np.concatenate([raised(places_m, z_m) for z_m in (-0.3, _REACH_M)]))
    people = (points_m[:, :2] / np.maximum(points_m[:, 2:], 0.1)).clip(np.nanmin(rays, 0), np.nanmax(rays, 0))
    focal = zoom * np.array([lens.fx, lens.fy])
    low, high = focal * people.min(axis=0, initial=0), focal * people.max(axis=0, initial=0)
    size = np.rint(high - low + 1).clip(_SMALLEST_SIDE_PX).astype(int)
    changes = dict(zip(("width", "height", "fx", "fy", "cx", "cy"), (*size.tolist(), *focal, *-low), strict=True))
    return view.model_copy(update={"lens": lens.model_copy(update=changes | {"distortion": (), "max_radius": None})})
