"""Depth from colour images with known poses: a plane sweep, smoothed semi-globally.

Lengths are in metres, or near enough: the scene has been scaled so that what is typically seen is `TYPICAL_M` away.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.scene.depth import DepthMap, matrix_of
from rgbdgpu.scene.settings import StereoSettings

TYPICAL_M = 2.5
_NEAREST_M, _FARTHEST_M = 0.7, 20.0
_WINDOW = (5, 5)
_NOISE_VARIANCE = 1.0  # of grey levels; a patch with less contrast matches nothing
_UNSEEN_COST = 0.7
_STEP_PENALTY, _JUMP_PENALTY = 0.15, 1.5
_WORST_COST = 0.6
_BEST_BASELINE_M = 0.1 * TYPICAL_M


def keyframes(poses: np.ndarray, apart_m: float) -> list[int]:
    """Frames that each have moved that far, or turned as much, since the one before."""
    marks = np.hstack([poses[:, :3, 3], poses[:, :3, 2] * TYPICAL_M / 2])
    chosen: list[int] = []
    for index in np.flatnonzero(np.isfinite(marks[:, 0])).tolist():
        if not chosen or np.linalg.norm(marks[index] - marks[chosen[-1]]) >= apart_m:
            chosen.append(index)
    return chosen


def overlaps(lens: Lens, pose: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of a typical view from `pose` that each of the others sees too."""
    pixels = np.stack(np.meshgrid(np.linspace(0, lens.width, 6), np.linspace(0, lens.height, 6)), -1).reshape(-1, 2)
    seen = (transform(pose, lens.unproject(pixels) * TYPICAL_M) - others[:, None, :3, 3]) @ others[:, :3, :3]
    there = lens.project(np.where(seen[..., 2:] > _NEAREST_M, seen, np.nan))
    return ((there >= 0) & (there <= (lens.width, lens.height))).all(axis=-1).mean(axis=1)


def partners(lens: Lens, poses: np.ndarray, index: int, count: int) -> list[int]:
    """Frames that see the same from a step to the side, and not from the same step as each other."""
    offsets_m = (poses[:, :3, 3] - poses[index, :3, 3]) @ poses[index, :3, :3]
    baselines_m = np.linalg.norm(offsets_m * (1, 1, 0.5), axis=1)  # a step forward gives less parallax
    worth = np.exp(-(np.log(np.maximum(baselines_m, 1e-9) / _BEST_BASELINE_M) ** 2))
    # Drift and changing light make frames from another visit worse partners.
    worth = np.nan_to_num(worth * overlaps(lens, poses[index], poses) ** 2)
    worth *= 0.3 + 0.7 * np.exp(-np.abs(np.arange(len(poses)) - index) / 20)
    chosen: list[int] = []
    while len(chosen) < count and worth.max() > 0.01:
        chosen.append(int(worth.argmax()))
        apart_m = np.linalg.norm(np.nan_to_num(offsets_m - offsets_m[chosen[-1]]), axis=1)
        worth *= np.minimum(apart_m / _BEST_BASELINE_M, 1)
    return chosen


def sweep(greys: Sequence[np.ndarray], lens: Lens, poses: np.ndarray, settings: StereoSettings) -> DepthMap:
    """The depth of the first image, by the others."""
    nearness = np.linspace(1 / _FARTHEST_M, 1 / _NEAREST_M, settings.planes)
    costs = _costs(greys, matrix_of(lens), np.linalg.inv(poses[1:]) @ poses[0], nearness)
    totals = _along(np.ascontiguousarray(costs.transpose(1, 0, 2))).transpose(1, 0, 2)
    totals += _along(np.ascontiguousarray(costs.transpose(2, 0, 1))).transpose(1, 2, 0)
    best = totals.argmin(axis=0)[None]
    inner = best.clip(1, settings.planes - 2)
    before, at, after = (np.take_along_axis(totals, inner + step, 0)[0] for step in (-1, 0, 1))
    between = inner[0] + (before - after) / np.maximum(2 * (before + after - 2 * at), 1e-6)
    # A bare patch takes its depth from the marks round it, so it is the neighbourhood that must match.
    sure = (best == inner)[0] & (cv2.blur(np.take_along_axis(costs, best, 0)[0], (11, 11)) < _WORST_COST)
    depth = 1 / np.interp(between, np.arange(settings.planes), nearness)
    return DepthMap(np.where(sure & np.isfinite(greys[0]), depth, np.nan).astype(np.float32), lens, poses[0])


def _costs(greys: Sequence[np.ndarray], matrix: np.ndarray, steps: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """(planes, height, width): one minus the normalised cross-correlation, which ignores changes of exposure."""
    first, *others = (np.nan_to_num(grey - 128) for grey in greys)
    mean, size, inverse = cv2.blur(first, _WINDOW), first.shape[::-1], np.linalg.inv(matrix)
    variance = cv2.blur(first * first, _WINDOW) - mean * mean + _NOISE_VARIANCE
    costs = np.empty((len(nearness), *first.shape), np.float32)
    flags, whole = cv2.WARP_INVERSE_MAP, np.full(first.shape, 255, np.uint8)
    for plane, near in enumerate(nearness):
        best = second = np.full_like(first, 1 - _UNSEEN_COST)
        for number, (other, step) in enumerate(zip(others, steps, strict=True)):
            homography = matrix @ (step[:3, :3] + np.outer(step[:3, 3], (0, 0, near))) @ inverse
            warped = cv2.warpPerspective(other, homography, size, None, flags | cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
            its_mean = cv2.blur(warped, _WINDOW)
            its_variance = cv2.blur(warped * warped, _WINDOW) - its_mean * its_mean + _NOISE_VARIANCE
            alike = (cv2.blur(warped * first, _WINDOW) - its_mean * mean) / np.sqrt(variance * its_variance)
            alike[cv2.warpPerspective(whole, homography, size, None, flags) == 0] = 1 - _UNSEEN_COST
            if number:
                second = np.maximum(np.minimum(best, alike), second if number > 1 else -1)
            best = np.maximum(best, alike) if number else alike
        costs[plane] = 1 - (best + second) / 2  # In the other images the point may be hidden.
    return costs


def _along(costs: np.ndarray) -> np.ndarray:
    """Hirschmüller's path costs, both ways along the first axis of (steps, planes, lines)."""
    totals = np.zeros_like(costs)
    for order in (range(len(costs)), range(len(costs))[::-1]):
        path = np.zeros_like(costs[0])
        for step in order:
            path -= path.min(axis=0)
            stepped = path + _STEP_PENALTY
            np.minimum(path[1:], stepped[:-1], out=path[1:])
            np.minimum(path[:-1], stepped[1:], out=path[:-1])
            path = np.minimum(path, _JUMP_PENALTY) + costs[step]
            totals[step] += path
    return totals
