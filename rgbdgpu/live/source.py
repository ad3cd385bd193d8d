"""A feed as a pipeline's source: one run after another, each with its frames and its time counted from 0."""

import math
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, tzinfo

from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.live.feed import Arrival, Feed
from rgbdgpu.live.mailbox import Mailbox
from rgbdgpu.live.spans import Spans
from rgbdgpu.sources import Bookmark, Frame, Gap

_BEAT_S = 0.25
_PATIENCE_S = 20.0


class LiveSource:
    """Call `begin` before each pass over its `frames`. A pass ends with the feed, or once `enough` says so."""

    def __init__(self, feed: Feed, settings: Settings, enough: Callable[[], bool]) -> None:
        self._feed, self._settings, self._enough, self.mailbox = feed, settings, enough, Mailbox(feed)
        self.path, self.camera, self.fps = feed.path, feed.camera, feed.camera.fps
        self.site_file = feed.recording.site_file if feed.recording is not None else None
        self.start_time: datetime | None = None
        self.latest: Arrival | None = None
        """The last frame that was given."""
        self._taken: Arrival | None = None
        self.dropped = 0
        """In this run, up to the last `take_gaps`."""
        self._samples: list[Frame] = []
        self._spans, self._first, self._start_s, self._end_s = Spans(), 0, 0.0, 0.0

    def __len__(self) -> int:
        return 0

    def fingerprint(self) -> str:
        return "live"

    def sample(self, count: int) -> list[Frame]:
        """None once tracking has begun: the pose is settled by then, and checking it again would cost frames."""
        if self.start_time:
            return []
        if self._feed.recording is not None:
            return self._feed.recording.sample(count)
        self._samples = self._samples or self._film()
        return self._samples[:: max(len(self._samples) // count, 1)][:count]

    def begin(self, zone: tzinfo | None) -> datetime:
        """A run starts where the last ended. The first starts now. Gives its `start_time`."""
        if self.start_time is None and (newest := self.mailbox.newest):
            self._taken, self._end_s = newest, newest.frame.time_s + 1 / self.fps
            self.mailbox.gaps.take(newest.frame.index)
        self._first, self._start_s = self._next_index, self._end_s
        self._spans, self.dropped = Spans(), 0
        since_1970_s = time.time() - self.mailbox.now_s() + self._start_s
        self.start_time = datetime.fromtimestamp(since_1970_s, UTC).astimezone(zone)
        return self.start_time

    def frames(self, after: Bookmark | None = None, threads: int | None = None) -> Iterator[Frame | None]:
        """None stands for a moment without a frame."""
        self.mailbox.open()
        last_s = -math.inf
        while not self._enough():
            arrival = self.mailbox.take(_BEAT_S + 1 / self.fps)
            if self.mailbox.ended:
                return
            if arrival is None:
                yield None
            elif (frame := self._own_frame(arrival.frame)).index >= 0 and frame.time_s > last_s:
                self._taken, self._end_s, last_s = arrival, arrival.frame.time_s + 1 / self.fps, frame.time_s
                self.latest = Arrival(frame, arrival.at_s)
                yield frame

    def take_gaps(self, last_frame: float = math.inf) -> list[Gap]:
        """Without a `last_frame`, the run ends here."""
        taken = self.mailbox.gaps.take(math.inf if self.mailbox.ended else self._next_index - 1)
        gaps = [self._own_gap(gap) for gap in taken if gap.frame >= self._first]
        self.dropped += sum(gap.events for gap in gaps if gap.kind == "dropped")
        whole = self._spans.add(gaps)
        if last_frame < math.inf:
            return whole
        silence = self.silence()
        self._end_s = self._start_s + silence.time_s + silence.duration_s if silence else self._end_s
        return [*whole, *self._spans.open, *filter(None, [silence])]

    def open_gaps(self) -> list[Gap]:
        """Those that `take_gaps` holds back, as they stand now."""
        return [*self._spans.open, *filter(None, [self.silence()])]

    def silence(self) -> Gap | None:
        """The outage so far, while there is one."""
        lost_s, trouble = self.mailbox.now_s() - self._end_s, self._feed.trouble
        idle = self.mailbox.newest is self._taken and not self.mailbox.ended
        if not (idle and lost_s > (0 if trouble else self._settings.live.stall_s)):
            return None
        at = {"frame": self._next_index - self._first, "time_s": self._end_s - self._start_s, "duration_s": lost_s}
        return Gap.model_validate({**at, "stream": "depth", "kind": "outage", "reason": trouble or "no frames come"})

    @property
    def _next_index(self) -> int:
        return self._taken.frame.index + 1 if self._taken else 0

    def _own_frame(self, frame: Frame) -> Frame:
        index, time_s = frame.index - self._first, max(frame.time_s - self._start_s, 0.0)
        at = Bookmark(index=index, time_s=time_s, origin_s=self._start_s, position=(), position_index=index)
        return Frame(index, time_s, frame.depth, frame.load_color, at)

    def _own_gap(self, gap: Gap) -> Gap:
        """An outage may have begun in the run before."""
        early_s = max(self._start_s - gap.time_s, 0.0)
        at = {"frame": gap.frame - self._first, "time_s": gap.time_s + early_s - self._start_s}
        return gap.model_copy(update={**at, "duration_s": max(gap.duration_s - early_s, 0.0)})

    def _film(self) -> list[Frame]:
        live, count, frames = self._settings.live, self._settings.calibrate.frames, list[Frame]()
        self.mailbox.open()
        until_s = time.monotonic() + live.survey_s + _PATIENCE_S
        while len(frames) < count:
            if time.monotonic() > until_s or self.mailbox.ended:
                cause = self._feed.trouble or "too few frames come"
                raise UserError(f"{self.path}: {cause}; try the camera in k4aviewer, or with live.fps=15")
            arrival = self.mailbox.take(_BEAT_S)
            if arrival and (not frames or arrival.frame.time_s >= frames[-1].time_s + live.survey_s / count):
                frames.append(arrival.frame)
        return frames
