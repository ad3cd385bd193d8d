"""Whether a camera still shows its place."""

import cv2
import numpy as np

_SHARP, _ENOUGH_EDGE_PX, _LEAST_EDGES_KEPT = 10.0, 100, 0.25
_LEAST_CONTRAST = 4.0


def is_blank(image: np.ndarray) -> bool:
    """For a camera's own image: a lens cap, a dead feed or darkness."""
    return bool(cv2.meanStdDev(np.ascontiguousarray(image[::4, ::4]))[1].max() < _LEAST_CONTRAST)


def is_aligned(image: np.ndarray, expected: np.ndarray, free: np.ndarray) -> bool:
    """Whether the image still has the background's edges. People add edges, but take away only those behind them."""
    inner = cv2.erode((free & (expected[1] > 0)).view(np.uint8), np.ones((3, 3), np.uint8))
    for order in (1, 0), (0, 1):
        known, seen = (cv2.Sobel(planes[1], cv2.CV_32F, *order, ksize=1) for planes in (expected, image))
        sharp = np.flatnonzero(inner.view(bool) & (np.abs(known) > _SHARP))
        kept = (seen.take(sharp) / known.take(sharp)).clip(-1, 1)
        if len(sharp) > _ENOUGH_EDGE_PX and kept.mean() < _LEAST_EDGES_KEPT:
            return False
    return True
