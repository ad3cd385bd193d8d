"""How the light differs between two images, each float32 (3, height, width)."""

import math

import cv2
import numpy as np

_DARK, _CLIPPED = 15, 245  # Pixels outside these tell nothing of the light.
_LIGHT_SAMPLES = 1000
_LIGHT_PATCHES = 12
_LOCAL_CHANGE = 0.2  # of the logarithm; a larger change in a few pixels is a thing and not the light


def light_on(image: np.ndarray, background: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The smooth factor, for each pixel and channel, by which the image is brighter than the background."""
    step = math.ceil(math.sqrt(free.size / _LIGHT_SAMPLES))
    some = np.s_[..., step // 2 :: step, step // 2 :: step]
    seen = image[some]
    change = np.log((seen + 1) / (np.maximum(background[some], 0) + 1))
    telling = free[some] & (seen.min(axis=0) > _DARK) & (seen.max(axis=0) < _CLIPPED)
    overall = np.sort(change[:, telling])[:, telling.sum() // 2] if telling.any() else np.zeros(3, np.float32)
    change -= overall[:, None, None]
    votes = (telling & ((change**2).sum(axis=0) < 3 * _LOCAL_CHANGE**2)).astype(np.float32)
    blurred = cv2.GaussianBlur(cv2.merge([*change * votes, votes]), (0, 0), max(votes.shape) / _LIGHT_PATCHES)
    factors = np.exp(overall + blurred[..., :3] / (blurred[..., 3:] + 0.02))
    return np.array([cv2.resize(factor, free.shape[::-1]) for factor in cv2.split(factors)])
