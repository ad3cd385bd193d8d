"""Detections of a made-up crowd, to time the tracker at a known load."""

import numpy as np

from rgbdgpu.core.frames import Detections
from rgbdgpu.detect.settings import BODY_SHADES

_NEAR_MISSES = 5
_LAYERS = 5


def crowd(people: int, frames: int, fps: float = 30) -> list[Detections]:
    """Everybody wanders through a room of 6 m by 6 m, with their own colours, and is missed in one frame of 20."""
    rng = np.random.default_rng(0)
    rate, phase = rng.uniform(0.15, 0.35, (people, 2)), rng.uniform(0, 2 * np.pi, (people, 2))
    heights_m = np.r_[rng.uniform(1.5, 1.9, people), rng.uniform(0.9, 1.4, _NEAR_MISSES)]
    scores = np.r_[np.full(people, 1.3), np.full(_NEAR_MISSES, -0.7)]
    looks = rng.dirichlet(np.full(_LAYERS * BODY_SHADES, 0.05), len(scores)).astype(np.float32)
    clutter_m, found = rng.uniform(-3, 3, (_NEAR_MISSES, 2)), []
    for frame in range(frames):
        xy_m = np.r_[3 * np.sin(rate * frame / fps + phase), clutter_m] + rng.normal(0, 0.02, (len(scores), 2))
        everything = Detections(frame, frame / fps, xy_m, heights_m, scores, looks.reshape(len(scores), _LAYERS, -1))
        found.append(everything.where(rng.random(len(scores)) > 0.05))
    return found
