"""Frames that come at their own pace, whether or not anybody is ready for them."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Condition, Event, Thread
from typing import NamedTuple, Protocol

import numpy as np

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Frame, LoadColor, no_color
from rgbdgpu.core.gaps import Gap, GapLog
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.live.film import RigFile
from rgbdgpu.live.rig_start import RigStart
from rgbdgpu.sources import Recording, Source
from rgbdgpu.sources.rig.depth import DepthRig, DepthRigFrame

_LONGEST_WAIT_S = 10.0  # A recording's clock may jump ahead by years.
_CLOSING_S = 3.0  # An SDK that hangs on a camera that has gone must not keep the command from ending.
_OVERTAKEN = "newer frames came while the computer was busy; close other programs, or lower live.fps"

Note = Callable[[Gap], None]


class Arrival(NamedTuple):
    number: int
    time_s: float
    views: tuple[Frame | None, ...]
    """A frame for each camera; None for one that has none."""
    at_s: float
    """By `time.monotonic`."""
    skew_s: float = 0.0
    """From the first of those frames to the last."""


class Feed(Protocol):
    """Of one camera, or of a rig's."""

    path: Path
    cameras: list[Camera]
    rig: RigFile | None
    start: RigStart | None
    """Of a rig whose cameras are plugged in."""

    @property
    def recording(self) -> Recording | DepthRig | None:
        """If the frames come from one."""

    @property
    def trouble(self) -> str | None:
        """Why no frames come, while that lasts."""

    def arrivals(self, stop: Event, note: Note) -> Iterator[Arrival]:
        """Numbers and times always rise. What lies between two frames is noted before the second is given."""


class Replay:
    """A recording or an RGB-D rig, in real time."""

    trouble = None
    start: RigStart | None = None

    def __init__(self, recording: Source) -> None:
        if not isinstance(recording, Recording | DepthRig):
            raise UserError(f"{recording.path}: live takes RGB-D cameras, and these have colour alone; use 'track'")
        self.recording, self.path = recording, recording.path
        self.rig = RigFile(recording.file, recording.document) if isinstance(recording, DepthRig) else None
        self.cameras = [own.camera for own in getattr(recording, "recordings", [recording])]

    def arrivals(self, stop: Event, note: Note) -> Iterator[Arrival]:
        due_s, last_s = None, 0.0
        for frame in self.recording.frames(threads=1):
            due_s = time.monotonic() if due_s is None else due_s + min(frame.time_s - last_s, _LONGEST_WAIT_S)
            if stop.wait(due_s - time.monotonic()):
                return
            for gap in self.recording.take_gaps():
                note(gap)
            last_s = frame.time_s
            if isinstance(frame, Frame):
                yield Arrival(frame.index, frame.time_s, (frame,), due_s)
            else:
                yield Arrival(frame.index, frame.time_s, tuple(self._views(frame, note)), due_s, frame.skew_s)
        for gap in self.recording.take_gaps():
            note(gap)

    def _views(self, frame: DepthRigFrame, note: Note) -> Iterator[Frame | None]:
        def damaged() -> None:
            span = {"frame": frame.index, "time_s": frame.time_s, "duration_s": 1 / self.recording.fps}
            note(Gap.model_validate({**span, "stream": "color", "reason": "a camera's colour image is damaged"}))

        for own in frame.frames:
            yield own and replace(own, load_color=noting_damage(own.load_color, damaged))


def noting_damage(load: Callable[[int], np.ndarray | None], damaged: Callable[[], None]) -> LoadColor:
    def load_color(shrink: int = 1) -> np.ndarray | None:
        with suppress(Unreadable):
            if (image := load(shrink)) is not None:
                return image
        damaged()
        return None

    return no_color if load is no_color else load_color


class NewestFrameBuffer:
    """A feed, read on a thread of its own. Only its newest frame is kept."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self.gaps, self.period_s = feed, GapLog(), 1 / min(camera.fps for camera in feed.cameras)
        self.newest: Arrival | None = None
        """Taken or not."""
        self.ended = False
        """The feed has no more, and its last frame has been taken."""
        self._waiting: Arrival | None = None
        self._done, self._changed, self._stop = False, Condition(), Event()
        self._failure: Exception | None = None
        self._thread = Thread(target=self._fill, name="feed", daemon=True)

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
        return newest.time_s + time.monotonic() - newest.at_s if newest else 0.0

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
        at = {"frame": arrival.number, "time_s": arrival.time_s, "duration_s": self.period_s}
        self.gaps.add(Gap.model_validate({**at, "stream": "depth", "kind": "dropped", "reason": _OVERTAKEN}))
