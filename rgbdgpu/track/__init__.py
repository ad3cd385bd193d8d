"""Detections in, people with lasting ids out."""

from collections.abc import Iterable, Iterator

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.default import DefaultMemory, DefaultTracker
from rgbdgpu.track.identity import InSight
from rgbdgpu.track.paper import PaperMemory, PaperTracker
from rgbdgpu.track.people import Person, TrackedFrame
from rgbdgpu.track.settings import TrackerSettings

__all__ = ["Person", "TrackedFrame", "Tracker", "TrackerMemory", "TrackerSettings", "link", "make_tracker"]

Tracker = DefaultTracker | PaperTracker
"""`update` takes a frame's detections and gives the frames that are now final; `finish` gives the rest.

`present` gives the people of the latest frame at once, as far as they are known.
"""
TrackerMemory = DefaultMemory | PaperMemory
"""All that a tracker knows. A new tracker that is given it carries on exactly as the old one would have."""


def _everywhere(xy_m: np.ndarray, height_m: float) -> bool:
    return True


def make_tracker(
    settings: TrackerSettings, in_sight: InSight = _everywhere, memory: TrackerMemory | None = None
) -> Tracker:
    """`in_sight` tells where heads can be followed, and so who has left."""
    if settings.method == "paper":
        return PaperTracker(settings, memory if isinstance(memory, PaperMemory) else PaperMemory())
    return DefaultTracker(settings, in_sight, memory if isinstance(memory, DefaultMemory) else DefaultMemory())


def link(
    detections: Iterable[Detections], settings: TrackerSettings, in_sight: InSight = _everywhere
) -> Iterator[TrackedFrame]:
    """Link detections into tracks, from start to end."""
    tracker = make_tracker(settings, in_sight)
    for found in detections:
        yield from tracker.update(found)
    yield from tracker.finish()
