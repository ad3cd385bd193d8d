"""Frames that come at their own pace, whether or not anybody is ready for them."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Condition, Event, Thread
from typing import NamedTuple, Protocol

from rgbdgpu.core.frames import Frame
from rgbdgpu.core.gaps import Gap, GapLog
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources import Recording

_LONGEST_WAIT_S = 10.0  # A recording's clock may jump ahead by years.
_CLOSING_S = 3.0  # An SDK that hangs on a camera that has gone must not keep the command from ending.
_OVERTAKEN = "newer frames came while the computer was busy; close other programs, or lower live.fps"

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


class NewestFrameBuffer:
    """A feed, read on a thread of its own. Only its newest frame is kept."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self.gaps = feed, GapLog()
        self.newest: Arrival | None = None
        """Taken or not."""
        self.ended = False
        """The feed has no more, and its last frame has been taken."""
        self._waiting: Arrival | None = None
        self._done, self._changed, self._stop = False, Condition(), Event()
        self._failure: Exception | None = None
        self._thread = Thread(target=self._fill, name="camera", daemon=True)

    def open(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread.ident:
            self._thread.join(_CLOSING_S)

    def take(self, timeout_s: float) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._done, timeout_s)
            taken, self._waiting = self._waiting, None
            self.ended = self._done and not taken
        if self.ended and self._failure:
            raise self._failure
        return taken

    def now_s(self) -> float:
        """On the feed's clock."""
        newest = self.newest
        return newest.frame.time_s + time.monotonic() - newest.at_s if newest else 0.0

    def _fill(self) -> None:
        try:
            for arrival in self._feed.arrivals(self._stop, self.gaps.add):
                with self._changed:
                    if self._waiting:
                        self._drop(self._waiting)
                    self._waiting = self.newest = arrival
                    self._changed.notify()
        except Exception as error:  # For whoever takes the frames.
            self._failure = error
        finally:
            with self._changed:
                self._done = True
                self._changed.notify()

    def _drop(self, arrival: Arrival) -> None:
        at = {"frame": arrival.frame.index, "time_s": arrival.frame.time_s, "duration_s": 1 / self._feed.camera.fps}
        self.gaps.add(Gap.model_validate({**at, "stream": "depth", "kind": "dropped", "reason": _OVERTAKEN}))
