"""Which candidates are people: from marks on their heads, and from what stays in place."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

PERSON, UNSURE, OTHER = 1, 0, -1
_HEAD_RADIUS_M = 0.17
_CROWN_ERROR_M = (-0.2, 0.1)  # hair that returns no depth, or the edge of the image, lowers a crown
_BODY_REACH_M = 0.35  # from a head with no crown of its own to the shoulders or the back that stand in for it
_SAME_PLACE_M = 0.08
_PERIODS, _LEAST_PRESENCE = 3, 0.25


class Mark(NamedTuple):
    """The middle of somebody's head. `crown_m` may be NaN. Where a mark is not `sure`, nothing near it is learnt."""

    x_m: float
    y_m: float
    crown_m: float
    sure: bool


def label(places_m: np.ndarray, marks: Iterable[Mark], doubt_m: float) -> np.ndarray:
    """For candidates (n, 3). The one on each sure head is a PERSON; round other marks, to `doubt_m`, all are UNSURE.

    A head that hangs low or returns no depth may have none. Then the nearest on the body takes its place.
    """
    labels = np.full(len(places_m), OTHER)
    for mark in marks:
        apart_m = np.hypot(places_m[:, 0] - mark.x_m, places_m[:, 1] - mark.y_m)
        near = apart_m < _HEAD_RADIUS_M
        above_m = places_m[:, 2] - (places_m[near, 2].max(initial=0) if math.isnan(mark.crown_m) else mark.crown_m)
        on_head = near & (above_m > _CROWN_ERROR_M[0]) & (above_m < _CROWN_ERROR_M[1]) & mark.sure
        labels[(labels == OTHER) & (near if on_head.any() else apart_m < doubt_m)] = UNSURE
        off_m = np.hypot(apart_m, above_m)
        if (own := on_head if on_head.any() else (off_m < _BODY_REACH_M) & mark.sure).any():
            labels[np.where(own, off_m, np.inf).argmin()] = PERSON
    return labels


def in_static_room(places_m: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each frame's candidates, which recur at the very same place early, midway and late in these frames."""
    everywhere_m = np.concatenate(places_m)
    recurs = np.ones(len(everywhere_m), bool)
    for period in np.array_split(np.arange(len(places_m)), min(_PERIODS, len(places_m))):
        tree = KDTree(np.concatenate([places_m[frame] for frame in period]))
        sightings = tree.query_ball_point(everywhere_m, _SAME_PLACE_M, return_length=True)
        recurs &= sightings >= _LEAST_PRESENCE * len(period)
    return np.split(recurs, np.cumsum([len(places) for places in places_m])[:-1])
