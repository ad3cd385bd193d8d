"""What a tracker does, and the choice of one."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Protocol

from pydantic import Field

from rgbdgpu.core.blocks import DetectionBlock, TrackBlock
from rgbdgpu.core.frames import Detections, Person, TrackedFrame
from rgbdgpu.track.default import DefaultState, DefaultTracker
from rgbdgpu.track.paper import PaperState, PaperTracker
from rgbdgpu.track.settings import TrackerSettings

TrackerState = Annotated[DefaultState | PaperState, Field(discriminator="method")]
"""All that a tracker knows. A new tracker that is given it carries on exactly as the old one would have."""


class Tracker(Protocol):
    """Its results do not depend on how the frames are cut into blocks."""

    def update(self, found: DetectionBlock) -> TrackBlock:
        """The frames that are now final, if any. It raises `ValueError` if time does not advance."""

    def finish(self) -> TrackBlock:
        """The frames that are still held back."""

    def present(self) -> list[Person]:
        """The people of the latest frame at once, as far as they are known."""

    def state(self) -> TrackerState:
        """A snapshot, which later frames do not change."""


def make_tracker(settings: TrackerSettings, state: TrackerState | None = None) -> Tracker:
    """Settings that are still `auto` take their values for depth cameras."""
    if settings.method == "default" and isinstance(state, DefaultState | None):
        return DefaultTracker(settings.for_depth() if settings.has_auto else settings, state)
    if settings.method == "paper" and isinstance(state, PaperState | None):
        return PaperTracker(settings, state or PaperState())
    raise ValueError(f"this state is not that of tracker={settings.method}")


def link(detections: Iterable[Detections], settings: TrackerSettings) -> Iterator[TrackedFrame]:
    """Link detections into tracks, from start to end, one frame at a time."""
    tracker = make_tracker(settings)
    for found in detections:
        yield from tracker.update(DetectionBlock.of([found]))
    yield from tracker.finish()
