"""Points that can be found again in other images, and which images are worth comparing."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

_CONTRAST = 0.004  # a tenth of the usual: on bare walls and in blurred frames, faint marks are all there is
_RATIO = 0.85
_WORDS = 48
_SAMPLES_A_WORD = 500


@dataclass(frozen=True)
class Features:
    pixels: np.ndarray
    """(n, 2)"""
    descriptors: np.ndarray
    """(n, 128) bytes: RootSIFT, scaled to a length of 512."""

    def vectors(self) -> np.ndarray:
        return self.descriptors * np.float32(1 / 512)


def detect(grey: np.ndarray, most: int) -> Features:
    """The strongest SIFT features of an image."""
    sift = cv2.SIFT.create(most, contrastThreshold=_CONTRAST, enable_precise_upscale=True)
    points, descriptors = sift.detectAndCompute(grey, None)
    if not points:
        return Features(np.zeros((0, 2)), np.zeros((0, 128), np.uint8))
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    return Features(np.array([point.pt for point in points]), np.rint(512 * roots).clip(0, 255).astype(np.uint8))


def match(one: Features, other: Features) -> np.ndarray:
    """Pairs of indices (n, 2): features that are each other's nearest, with no close second."""
    if min(len(one.pixels), len(other.pixels)) < 2:
        return np.zeros((0, 2), np.uint32)
    # As a matrix product this is several times faster than OpenCV's or COLMAP's matcher on a CPU.
    cosines = one.vectors() @ other.vectors().T
    rows, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    mutual = best >= cosines.max(axis=0)[nearest]
    cosines[rows, nearest] = -1
    kept = mutual & (1.005 - best < _RATIO**2 * (1.005 - cosines.max(axis=1)))
    return np.stack([rows[kept], nearest[kept]], axis=1).astype(np.uint32)


class Lookalikes:
    """Which of a scan's images resemble another: VLAD, with a vocabulary learnt from the scan itself."""

    def __init__(self, features: Sequence[Features], seed: int) -> None:
        stride = 1 + sum(len(each.pixels) for each in features) // (_WORDS * _SAMPLES_A_WORD)
        samples = np.concatenate([each.vectors()[::stride] for each in features] + [np.eye(_WORDS, 128, dtype="f4")])
        cv2.setRNGSeed(seed)
        until = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0.0)
        self._words = cv2.kmeans(samples, _WORDS, np.zeros(0, "i4"), until, 1, cv2.KMEANS_PP_CENTERS)[2]
        self._summaries = np.stack([self._summary(each) for each in features])

    def ranked(self, features: Features) -> np.ndarray:
        """The images' indices, the most alike first."""
        return np.argsort(-self._summaries @ self._summary(features), kind="stable")

    def _summary(self, features: Features) -> np.ndarray:
        vectors = features.vectors()
        nearest = (vectors @ self._words.T - (self._words**2).sum(axis=1) / 2).argmax(axis=1)
        sums = np.eye(_WORDS, dtype="f4")[nearest].T @ (vectors - self._words[nearest])
        return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-6)).ravel()
