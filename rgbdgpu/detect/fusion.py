"""Several cameras' detections of one moment become one set, in which nobody is twice."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from rgbdgpu.core.frames import Detections

# Two cameras' sightings of one head differ by less, errors of their poses included.
_APART_M, _APART_IN_HEIGHT_M = 0.45, 0.6
_BRISK_M_S = 1.5
_GOOD_RANGE_M = 3.0  # depth noise grows with the square of the range, and beyond this it is the larger error
_LEAST_SCORE = 0.02


def fused(sightings: Sequence[tuple[Detections, np.ndarray]], frame: int, time_s: float, skew_s: float) -> Detections:
    """Each camera gives its detections and its position, in the world frame. Their shutters are `skew_s` apart."""
    heads_m = np.concatenate([np.column_stack([found.xy_m, found.height_m]) for found, _ in sightings])
    scores = np.concatenate([found.score for found, _ in sightings])
    cameras = np.repeat(np.arange(len(sightings)), [len(found) for found, _ in sightings])
    range_m = np.linalg.norm(heads_m - np.array([eye_m for _, eye_m in sightings])[cameras], axis=1)
    weights = np.clip(scores, _LEAST_SCORE, 1) / (1 + (range_m / _GOOD_RANGE_M) ** 4)
    apart_m = _APART_M + _BRISK_M_S * skew_s
    groups = _groups(heads_m / (apart_m, apart_m, _APART_IN_HEIGHT_M), scores > 0, cameras)
    groups.sort(key=lambda group: -scores[group].max())
    shares = np.zeros((len(groups), len(scores)))
    for row, group in zip(shares, groups, strict=True):
        row[group] = weights[group] / weights[group].sum()
    places_m = (shares[..., None] * heads_m).sum(axis=1)
    score = np.array([scores[group].max() for group in groups])
    looks = _looks([found for found, _ in sightings], groups, weights)
    return Detections(frame, time_s, places_m[:, :2], places_m[:, 2], score, looks)


def _groups(places: np.ndarray, sure: np.ndarray, cameras: np.ndarray) -> list[list[int]]:
    """Sightings less than 1 apart, one of each camera at most. Near misses come last, so they displace nobody."""
    closeness = 1 - ((places[:, None] - places) ** 2).sum(axis=-1)
    near, camera_of = closeness.tolist(), cameras.tolist()
    turns: dict[tuple[bool, int], list[int]] = {}
    for index, key in enumerate(zip((~sure).tolist(), camera_of, strict=True)):
        turns.setdefault(key, []).append(index)
    groups: list[list[int]] = []
    for (_, camera), newcomers in sorted(turns.items()):
        gains = np.zeros((len(groups), len(newcomers)))
        for row, group in enumerate(groups):
            if all(camera_of[member] != camera for member in group):
                gains[row] = [max(0, *(near[index][member] for member in group)) for index in newcomers]
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        homes = {newcomers[column]: row for row, column in pairs if gains[row, column] > 0}
        for index in newcomers:
            if index in homes:
                groups[homes[index]].append(index)
            else:
                groups.append([index])
    return groups


def _looks(found: list[Detections], groups: list[list[int]], weights: np.ndarray) -> np.ndarray | None:
    """Each is a mean of the cameras that saw colour, so it changes gradually on the way from one view to the next."""
    shape = next((own.appearance.shape[1:] for own in found if own.appearance is not None), None)
    if shape is None:
        return None
    each = [np.zeros((len(own), *shape), np.float32) if own.appearance is None else own.appearance for own in found]
    weighted = np.concatenate(each) * weights[:, None, None].astype(np.float32)
    sums = np.array([weighted[group].sum(axis=0) for group in groups])
    return sums / np.maximum(sums.sum(axis=(1, 2), keepdims=True), np.finfo(np.float32).tiny)
