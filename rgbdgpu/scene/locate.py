"""Where a fixed camera hangs in a scanned place."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.scene.colmap import HALF_PX, camera_of, fitted_lens, import_pycolmap
from rgbdgpu.scene.depth import fitted
from rgbdgpu.scene.features import Features, Lookalikes, detect, match
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.scene.work import Work

_CANDIDATES, _BEST_CANDIDATES = 40, 12
_FOCALS, _LENS_REFITS = (0.4, 0.55, 0.7, 0.9, 1.15, 1.5), 2  # in longer sides of the image: 100° to 37° across it
_MOST_ERROR = 0.006  # of the image's longer side
_LEAST_SPOTS, _SPOTS_A_SIDE = 25, 32
_LEAST_SPREAD = 0.1  # of the image: a poster alone may be another copy of it, and fixes a pose badly


class Located(NamedTuple):
    name: str
    view: Viewpoint | None
    spots: int
    """The separate places in its image that agree with the pose."""


class Landmarks:
    """The features of a scan's frames, each where its ray meets the mesh."""

    def __init__(
        self,
        greys: Sequence[np.ndarray],
        lens: Lens,
        poses: np.ndarray,
        mesh: Mesh,
        settings: SceneSettings,
        work: Work,
    ) -> None:
        self._settings, self._points_m = settings, []
        self._features = work("landmarks", lambda grey: detect(grey, settings.motion.features), greys)
        self._lookalikes = Lookalikes(self._features, settings.seed)
        for features, pose in zip(self._features, poses, strict=True):
            rays = lens.unproject(features.pixels) @ pose[:3, :3].T if len(features.pixels) else np.zeros((0, 3))
            rays /= np.linalg.norm(rays, axis=1, keepdims=True)
            reach_m = mesh.reach_m(pose[:3, 3], rays)
            self._points_m.append(pose[:3, 3] + rays * np.where(np.isfinite(reach_m), reach_m, np.nan)[:, None])

    def locate(self, name: str, grey: np.ndarray, lens: Lens | None) -> Located:
        """An unknown lens is fitted too."""
        size = fitted(grey.shape[::-1], 2 * self._settings.side_px)
        features = detect(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), 2 * self._settings.motion.features)
        pixels, points_m = self._correspondences(features)

        def attempt(camera: Any, fit_lens: bool) -> tuple[Any, Any]:
            ransac = {
                "max_error": _MOST_ERROR * max(size),
                "min_inlier_ratio": 0.05,
                "random_seed": self._settings.seed,
            }
            refinement = {"refine_focal_length": fit_lens, "refine_extra_params": fit_lens}
            solve = import_pycolmap().estimate_and_refine_absolute_pose
            return camera, solve(pixels + HALF_PX, points_m, camera, {"ransac": ransac}, refinement)

        if lens:
            camera, found = attempt(camera_of(lens.resized(*size), *size), False)
        else:
            # COLMAP's solver for an unknown focal length gives up when most matches are wrong.
            tries = [attempt(camera_of(None, *size, focal), True) for focal in _FOCALS]
            camera, found = max(tries, key=lambda pair: pair[1]["num_inliers"] if pair[1] else 0)
            for _ in range(_LENS_REFITS):
                camera, found = attempt(camera, True)
        if found is None:
            return Located(name, None, 0)
        agreeing = (pixels[found["inlier_mask"]] / size).astype(np.float32)
        spots = len(np.unique((agreeing * _SPOTS_A_SIDE).astype(int), axis=0))
        pose = found["cam_from_world"]
        enough = spots >= _LEAST_SPOTS * (1 if lens else 2)  # A lens is more to fit.
        if (
            not enough
            or cv2.contourArea(cv2.convexHull(agreeing)) < _LEAST_SPREAD
            or pose.inverse().translation[2] <= 0
        ):
            return Located(name, None, spots)
        lens = lens or fitted_lens(camera).resized(*grey.shape[::-1])
        return Located(name, Viewpoint.at(name, lens, pose.matrix()), spots)

    def _correspondences(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """With the frames that share the most with it."""
        found = []
        for frame in self._lookalikes.ranked(features)[:_CANDIDATES]:
            own, theirs = match(features, self._features[frame]).T
            on_mesh = np.isfinite(self._points_m[frame][theirs, 0])
            found.append((features.pixels[own[on_mesh]], self._points_m[frame][theirs[on_mesh]]))
        pixels, points_m = zip(*sorted(found, key=lambda pair: -len(pair[0]))[:_BEST_CANDIDATES], strict=True)
        return np.concatenate(pixels), np.concatenate(points_m)
