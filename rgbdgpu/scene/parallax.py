"""Whether poses that were given fit the images, and how far away things are in their units."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.scene.features import Features, detect, match

_PAIRS, _FEATURES, _LEAST_MATCHES = 16, 1000, 60
_MOST_MISS_RAD, _LEAST_PARALLAX_RAD = 0.01, 0.02
_LEAST_FITTING_SHARE = 0.5

Sighting = tuple[int, int, np.ndarray, np.ndarray]
"""Two frames, and the rays (n, 3) along which each sees the same points."""


def typical_depth(greys: Sequence[np.ndarray], lens: Lens, poses: np.ndarray) -> float:
    sightings = _sightings(greys, lens, np.flatnonzero(np.isfinite(poses[:, 0, 0])).tolist())
    if not sightings:
        raise UserError("its frames have too little in common; film slowly, in good light, and keep them in order")
    share, depths = _triangulated(sightings, poses)
    if share < _LEAST_FITTING_SHARE:
        others = {
            "they seem to be world-to-camera, so invert them": np.linalg.inv(poses),
            "their cameras seem to look along -z, so negate the second and third columns": poses * (1, -1, -1, 1),
        }
        fitting = (hint for hint, other in others.items() if _triangulated(sightings, other)[0] >= _LEAST_FITTING_SHARE)
        remedy = next(fitting, "check the lens, and that there is one pose for each frame, in order")
        raise UserError(f"the poses fit only {share:.0%} of the points that its frames share; {remedy}")
    if len(depths) < _LEAST_MATCHES:
        raise UserError("the camera hardly moves from its place, so nothing tells depth; walk with it")
    return float(np.median(depths))


def _sightings(greys: Sequence[np.ndarray], lens: Lens, posed: list[int]) -> list[Sighting]:
    """Some frames, each with the latest that still shows the same."""

    @cache
    def features(place: int) -> Features:
        return detect(greys[place], _FEATURES)

    found: dict[int, Sighting] = {}
    for start in range(0, len(posed), -(-len(posed) // _PAIRS)):
        one, step = posed[start], 1
        while start + step < len(posed):
            other, step = posed[start + step], 2 * step
            if len(matches := match(features(one), features(other))) < _LEAST_MATCHES:
                break
            here, there = features(one).pixels[matches[:, 0]], features(other).pixels[matches[:, 1]]
            found[one] = one, other, np.nan_to_num(lens.unproject(here)), np.nan_to_num(lens.unproject(there))
    return list(found.values())


def _triangulated(sightings: list[Sighting], poses: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of the points at which the rays meet, and the depths of those with enough parallax."""
    fits, depths = [], []
    for one, other, here, there in sightings:
        step = np.linalg.inv(poses[other]) @ poses[one]
        turned = here @ step[:3, :3].T
        shift = np.linalg.norm(there[:, :2] - turned[:, :2] / turned[:, 2:], axis=1)
        homogeneous = cv2.triangulatePoints(np.eye(4)[:3], step[:3], here[:, :2].T, there[:, :2].T)
        with np.errstate(all="ignore"):
            points = (homogeneous[:3] / homogeneous[3]).T
            seen = transform(step, points)
            misses = [np.linalg.norm(at / at[:, 2:] - rays, axis=1) / 2 for at, rays in ((points, here), (seen, there))]
        meet = (sum(misses) < _MOST_MISS_RAD / 2) & (points[:, 2] > 0)
        fits.append(meet | (shift < _MOST_MISS_RAD))
        depths.append(points[meet & (shift > _LEAST_PARALLAX_RAD), 2])
    return float(np.concatenate(fits).mean()), np.concatenate(depths)
