"""Frames that come at their own pace, whether or not anybody is ready for them."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event
from typing import NamedTuple, Protocol

from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources import Frame, Gap, Recording

_LONGEST_WAIT_S = 10.0  # A recording's clock may jump ahead by years.

Note = Callable[[Gap], None]


class Arrival(NamedTuple):
    frame: Frame
    at_s: float
    """By `time.monotonic`."""


class Feed(Protocol):
    path: Path
    camera: Camera
    recording: Recording | None
    """If the frames come from one."""
    trouble: str | None
    """Why no frames come, while that lasts."""

    def arrivals(self, stop: Event, note: Note) -> Iterator[Arrival]:
        """Indices and times always rise. What lies between two frames is noted before the second is given."""


class Replay:
    """A recording, in real time."""

    trouble: str | None = None

    def __init__(self, recording: Recording) -> None:
        self.recording: Recording | None = recording
        self._played, self.path, self.camera = recording, recording.path, recording.camera

    def arrivals(self, stop: Event, note: Note) -> Iterator[Arrival]:
        due_s, last_s = None, 0.0
        for frame in self._played.frames(threads=1):
            due_s = time.monotonic() if due_s is None else due_s + min(frame.time_s - last_s, _LONGEST_WAIT_S)
            if stop.wait(due_s - time.monotonic()):
                return
            for gap in self._played.take_gaps():
                note(gap)
            last_s = frame.time_s
            yield Arrival(frame, due_s)
        for gap in self._played.take_gaps():
            note(gap)
