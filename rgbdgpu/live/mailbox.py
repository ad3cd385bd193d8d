"""A feed, read on a thread of its own. Only its newest frame is kept."""

import time
from threading import Condition, Event, Thread

from rgbdgpu.live.feed import Arrival, Feed
from rgbdgpu.sources import Gap
from rgbdgpu.sources.gaps import GapLog

_CLOSING_S = 3.0  # An SDK that hangs on a camera that has gone must not keep the command from ending.
_OVERTAKEN = "newer frames came while the computer was busy; close other programs, or lower live.fps"


class Mailbox:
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
