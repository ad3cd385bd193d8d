"""Where people really are, and how much of them a picture shows."""

from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.simulate.body import Figure
from rgbdgpu.simulate.raycast import Picture
from rgbdgpu.simulate.stances import Posture
from rgbdgpu.simulate.view import FieldOfView

_SAMPLES = 96
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True)
class Placed:
    """A row of the truth."""

    track_id: int
    x_m: float
    y_m: float
    head_z_m: float
    """Of the middle of the head."""
    crown_m: float
    """The top of the head, hair or hat."""
    posture: Posture
    scored: bool
    """Whether a tracker is expected to find them."""


@dataclass(frozen=True)
class Person(Placed):
    """Someone who is at least partly in a depth camera's field of view, hidden or not.

    Their place is that of their head. They are scored if they are no mannequin, in range, and half of the head shows.
    """

    head_visible: float
    """The share of the head's outline that is in the image and not hidden; `body_visible` is that of the chest."""
    body_visible: float
    mannequin: bool


def visibility(figure: Figure, picture: Picture, first_id: int, view: FieldOfView) -> tuple[float, float]:
    """Of the head and of the chest. The figure's solids are numbered from `first_id` in the picture."""

    def among(ids: np.ndarray, solids: slice) -> np.ndarray:
        return (ids >= first_id + solids.start) & (ids < first_id + solids.stop)

    ids, ahead_m = _look_at(figure.head, picture, view)
    # One's own neck and collar do not hide one's head, but one's back or forearm may.
    head = among(ids, figure.head_solids) | (ahead_m < np.where(among(ids, figure.solids), 0.14, 0.03))
    ids, ahead_m = _look_at(figure.chest, picture, view)
    chest = among(ids, figure.solids) | (ahead_m < 0.03)
    return int(head.sum()) / _SAMPLES, int(chest.sum()) / _SAMPLES


def _look_at(world_from_ball: np.ndarray, picture: Picture, view: FieldOfView) -> tuple[np.ndarray, np.ndarray]:
    """For those of some even samples of a ball's outline that are in the image: what is seen, and how far ahead."""
    eye = np.linalg.solve(world_from_ball, (*view.eye_m, 1))[:3]
    across = np.linalg.svd(eye[None])[2][1:]
    steps = np.arange(_SAMPLES) + 0.5
    disc = np.sqrt(steps / _SAMPLES) * np.array([np.cos(steps * _GOLDEN_ANGLE), np.sin(steps * _GOLDEN_ANGLE)])
    points_m = transform(world_from_ball, disc.T @ across)
    points_m = transform(view.camera_from_world, points_m[view.sees(points_m)])
    u, v = np.rint(view.lens.project(points_m)).astype(int).T
    inside = (u >= 0) & (u < view.lens.width) & (v >= 0) & (v < view.lens.height)
    pixels = v[inside], u[inside]
    return picture.ids[pixels], points_m[inside, 2] - picture.depth_m[pixels]
