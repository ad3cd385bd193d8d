"""What really happened, from the actors' true paths. It shares no code with the analytics, only the definitions."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

import cv2
import numpy as np
import shapely

from rgbdgpu.simulate import Actor, Scene
from rgbdgpu.simulate.body import draw_person
from rgbdgpu.simulate.solids import Pen

CLEAR_M, SHORTEST_VISIT_S = 0.3, 1.0
"""Clearly across a line or out of a zone, and the least time that makes a visit."""
_STEP_S = 0.02


def walks(scene: Scene) -> dict[str, list[np.ndarray]]:
    """Each shopper's places, at short even steps while the camera runs: those of the head, and of the feet."""
    shoppers = [actor for actor in scene.actors if not actor.look.mannequin]
    return {
        part: [_evenly(actor.times_s, path_m(actor), scene.duration_s) for actor in shoppers]
        for part, path_m in (("head", _head_path_m), ("feet", lambda actor: actor.path_m))
    }


def crossings(walk_m: np.ndarray, ends_m: tuple, clear_m: float = CLEAR_M) -> Counter[str]:
    """Between one place that is clear of the line and the next, the path must cut it an odd number of times."""
    (x0, y0), (x1, y1) = ends_m
    line = shapely.LineString(ends_m)
    left_m = ((x1 - x0) * (walk_m[:, 1] - y0) - (y1 - y0) * (walk_m[:, 0] - x0)) / line.length
    counts: Counter[str] = Counter()
    for before, after in pairwise(np.flatnonzero(np.abs(left_m) > clear_m)):
        if left_m[before] * left_m[after] < 0:
            steps = shapely.linestrings(np.stack([walk_m[before:after], walk_m[before + 1 : after + 1]], axis=1))
            counts["in" if left_m[after] > 0 else "out"] += int(shapely.intersects(steps, line).sum() % 2)
    return counts


def dwells_s(walk_m: np.ndarray, zone_m: tuple) -> Iterator[float]:
    corners = np.array(zone_m, np.float32)
    depths_m = [cv2.pointPolygonTest(corners, place, True) for place in walk_m.tolist()]
    stays = [list(stay) for near, stay in groupby(depths_m, lambda depth_m: depth_m > -CLEAR_M) if near]
    for stay in stays:
        if (dwell_s := _STEP_S * sum(depth_m >= 0 for depth_m in stay)) >= SHORTEST_VISIT_S:
            yield dwell_s


def _head_path_m(actor: Actor) -> np.ndarray:
    return np.array([draw_person(Pen(), actor.look, actor.stance(time_s)).head[:2, 3] for time_s in actor.times_s])


def _evenly(times_s: np.ndarray, path_m: np.ndarray, duration_s: float) -> np.ndarray:
    steps_s = np.arange(max(times_s[0], 0), min(times_s[-1], duration_s), _STEP_S)
    return np.stack([np.interp(steps_s, times_s, metres) for metres in path_m.T], axis=1)
