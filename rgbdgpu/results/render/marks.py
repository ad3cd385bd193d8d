"""People, marked in a camera's view. The mark of someone who is only predicted is dashed."""

import math
from collections.abc import Callable

import numpy as np

from rgbdgpu.results.render.painter import Painter, outline, track_color
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.window import Window

_HEAD_BELOW_TOP_M = 0.12
_RING_RADIUS_M = 0.16
_BODY_RADIUS_M = 0.25
_BADGE_GAP = 15

Marks = Callable[[np.ndarray, Window, list[DrawnPerson], Painter], None]


def ring_heads(image: np.ndarray, window: Window, people: list[DrawnPerson], painter: Painter) -> None:
    for person in _far_to_near(window, people):
        head_m = np.array([*person.xy_m, person.height_m - _HEAD_BELOW_TOP_M])
        radius_px = _RING_RADIUS_M * window.px_per_m(head_m)
        centre = window.pixels(head_m, radius_px / 2)
        if np.isfinite(centre).all():
            _trace(image, centre + outline(radius_px), person, painter)
            margin_px = _BADGE_GAP * painter.unit_px
            lift_px = radius_px + margin_px
            place = centre + np.array([0, -lift_px if centre[1] - lift_px > margin_px else lift_px])
            painter.badge(image, person.track_id, place, hollow=not person.observed, square=person.static)


def outline_bodies(image: np.ndarray, window: Window, people: list[DrawnPerson], painter: Painter) -> None:
    """Each is an upright ellipsoid from the floor to the person's height."""
    rims = [(person, window.pixels(_rim_m(person, window.eye_m))) for person in _far_to_near(window, people)]
    rims = [(person, rim) for person, rim in rims if np.isfinite(rim).any()]
    for person, rim in rims:
        _trace(image, rim, person, painter)
    for person, rim in rims:
        place = rim[np.nanargmin(rim[:, 1])] - (0, _BADGE_GAP * painter.unit_px)
        painter.badge(image, person.track_id, place, hollow=not person.observed, square=person.static)


def _far_to_near(window: Window, people: list[DrawnPerson]) -> list[DrawnPerson]:
    return sorted(people, key=lambda person: -math.dist(person.xy_m, window.eye_m[:2]))


def _rim_m(person: DrawnPerson, eye_m: np.ndarray) -> np.ndarray:
    """Where rays from the eye graze the ellipsoid. Squeezed into a unit ball, that is a circle."""
    radii_m = np.array([_BODY_RADIUS_M, _BODY_RADIUS_M, person.height_m / 2])
    centre_m = np.array([*person.xy_m, person.height_m / 2])
    eye = (eye_m - centre_m) / radii_m
    distance2 = max(eye @ eye, 1.0)
    across = np.linalg.svd(eye[None])[2][1:]
    return centre_m + radii_m * (eye / distance2 + outline(math.sqrt(1 - 1 / distance2)) @ across)


def _trace(image: np.ndarray, loop: np.ndarray, person: DrawnPerson, painter: Painter) -> None:
    """The loop is broken where its points are NaN."""
    color, drawn = track_color(person.track_id), np.isfinite(loop[:, 0])
    if not person.observed:
        drawn[3::4] = False
    if drawn.all():
        painter.line(image, loop, color, 2, closed=True)
        return
    order = np.roll(np.arange(len(loop)), -int(drawn.argmin()))
    for arc in np.split(order, np.flatnonzero(~drawn[order])):
        if len(arc) > 2:
            painter.line(image, loop[arc[1:]], color, 2)
