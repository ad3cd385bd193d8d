"""Detections in, people with lasting ids out."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.people import Person, TrackedFrame
from rgbdgpu.track.settings import TrackerSettings

__all__ = ["Person", "TrackedFrame", "TrackerSettings", "link"]


def link(
    detections: Iterable[Detections],
    settings: TrackerSettings,
    in_sight: Callable[[np.ndarray, float], bool] = lambda xy_m, height_m: True,
) -> Iterator[TrackedFrame]:
    """Link detections into tracks. `in_sight` tells where heads can be followed, and so who has left."""
    # filterpy takes a second to import, which commands that do not track should not pay.
    from rgbdgpu.track.default import DefaultTracker
    from rgbdgpu.track.paper import PaperTracker

    tracker = PaperTracker(settings) if settings.method == "paper" else DefaultTracker(settings, in_sight)
    return tracker.track(detections)
