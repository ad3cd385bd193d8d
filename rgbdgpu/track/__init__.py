"""Detections in, people with lasting ids out."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.core.frames import Person, TrackedFrame
    from rgbdgpu.track.settings import TrackerSettings
    from rgbdgpu.track.tracker import Tracker, TrackerState, link, make_tracker
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["Person", "TrackedFrame", "Tracker", "TrackerSettings", "TrackerState", "link", "make_tracker"]
