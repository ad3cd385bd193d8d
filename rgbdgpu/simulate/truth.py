"""Where people really are, and how much of them a picture shows."""

from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.simulate.body import Figure
from rgbdgpu.simulate.raycast import Picture
from rgbdgpu.simulate.stances import Posture
from rgbdgpu.simulate.view import View

_SAMPLES = 96
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True)
class Person:
    """Someone who is at least partly in the field of view, hidden or not."""

    track_id: int
    x_m: float
    y_m: float
    head_z_m: float
    """With `x_m` and `y_m`, the middle of the head."""
    crown_m: float
    """The top of the head, hair or hat."""
    posture: Posture
    head_visible: float
    """The share of the head's outline that is in the image and not hidden; `body_visible` is that of the chest."""
    body_visible: float
    scored: bool
    """Whether a tracker is expected to find them: no mannequin, within range, and half of the head shows."""
    mannequin: bool


def visibility(figure: Figure, picture: Picture, first_id: int, view: View) -> tuple[float, float]:
    """Of the head and of the chest. The figure's solids are numbered from `first_id` in the picture."""
    return (
        _visible_share(figure.head, figure.head_solids, picture, first_id, view),
        _visible_share(figure.chest, figure.solids, picture, first_id, view),
    )


def _visible_share(world_from_ball: np.ndarray, own: slice, picture: Picture, first_id: int, view: View) -> float:
    """Look at points spread evenly over the ball's outline. Only solids other than its `own` can hide them."""
    eye = np.linalg.solve(world_from_ball, (0, 0, view.pose.height_m, 1))[:3]
    across = np.linalg.svd(eye[None])[2][1:]
    steps = np.arange(_SAMPLES) + 0.5
    disc = np.sqrt(steps / _SAMPLES) * np.array([np.cos(steps * _GOLDEN_ANGLE), np.sin(steps * _GOLDEN_ANGLE)])
    points_m = transform(world_from_ball, disc.T @ across)
    points_m = transform(view.camera_from_world, points_m[view.sees(points_m)])
    u, v = np.rint(view.lens.project(points_m)).astype(int).T
    inside = (u >= 0) & (u < view.lens.width) & (v >= 0) & (v < view.lens.height)
    pixels = v[inside], u[inside]
    ids = picture.ids[pixels] - first_id
    shown = ((ids >= own.start) & (ids < own.stop)) | (picture.depth_m[pixels] > points_m[inside, 2] - 0.03)
    return int(shown.sum()) / _SAMPLES
