"""A feed as a pipeline's source: one run after another, each with its frames and its time counted from 0."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path

import numpy as np

from rgbdgpu.calibrate.survey import Footage
from rgbdgpu.config import Settings
from rgbdgpu.core.blocks import Allocate, FrameBlock
from rgbdgpu.core.contents import Contents
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Bookmark, Frame
from rgbdgpu.core.gaps import Gap, merged
from rgbdgpu.live.check import Film
from rgbdgpu.live.feed import Arrival, Feed, NewestFrameBuffer
from rgbdgpu.sources.source import DepthSource

_BEAT_S = 0.25
_PATIENCE_S = 20.0
_BRIEF_S, _SPAN_S = 1.0, 60.0


class LiveSource(DepthSource):
    """Call `begin` before each pass over its `blocks`. A pass ends with the feed, or once `enough` says so."""

    is_resumable = False

    def __init__(self, feed: Feed, settings: Settings, enough: Callable[[], bool]) -> None:
        self._feed, self._settings, self._enough, self.buffer = feed, settings, enough, NewestFrameBuffer(feed)
        self.path, self.camera, self.start_time = feed.path, feed.camera, None
        self.contents = None if feed.recording is None else feed.recording.contents
        self.latest: Arrival | None = None
        """The last frame that was given."""
        self._taken: Arrival | None = None
        self.dropped = 0
        """Frames, over all runs."""
        self.contradiction: str | None = None
        """While this is set, each frame becomes a gap with this reason."""
        self.on_frame: Callable[[Frame], object] = id
        """Gets each frame that is taken, on the feed's own clock."""
        self._spans, self._first, self._start_s, self._end_s = Spans(), 0, 0.0, 0.0

    def __len__(self) -> int:
        """Of the footage that the floor is found in."""
        return len(self._surveyed)

    @property
    def origin(self) -> str:
        return str(self.path) if self._feed.recording is None else super().origin

    @property
    def site_file(self) -> Path | None:
        return None if self._feed.recording is None else self._feed.recording.site_file

    def fingerprint(self) -> str:
        return "live"

    def sample(self, count: int) -> list[Frame]:
        return self._surveyed.sample(count)

    def burst(self, index: int, offsets: Sequence[int]) -> list[Frame]:
        return self._surveyed.burst(index, offsets)

    def begin(self, zone: tzinfo | None) -> datetime:
        """A run starts where the last ended. The first starts now. Gives its `start_time`."""
        if self.start_time is None and (newest := self.buffer.newest):
            self._taken, self._end_s = newest, newest.frame.time_s + 1 / self.fps
            self.buffer.gaps.take(newest.frame.index)
        self._first, self._start_s = self._next_index, self._end_s
        self._spans = Spans()
        since_1970_s = time.time() - self.buffer.now_s() + self._start_s
        self.start_time = datetime.fromtimestamp(since_1970_s, UTC).astimezone(zone)
        return self.start_time

    def contents_from_start(self) -> Contents | None:
        """With this run's times: a replay's second run begins in the middle of its recording."""
        return self.contents and Contents.of(image.later(-self._start_s) for image in self.contents.images)

    def blocks(
        self, size: int, after: Bookmark | None = None, threads: int | None = None, allocate: Allocate = np.empty
    ) -> Iterator[FrameBlock]:
        """Of the newest frame alone or, a few times a second while none comes, of no frame."""
        self.buffer.open()
        last_s = -math.inf
        while not self._enough():
            arrival = self.buffer.take(_BEAT_S + 1 / self.fps)
            if self.buffer.ended:
                break
            if arrival is None:
                yield self._block([], allocate)
            elif (frame := self._own_frame(arrival.frame)).index >= 0 and frame.time_s > last_s:
                self._taken, self._end_s, last_s = arrival, arrival.frame.time_s + 1 / self.fps, frame.time_s
                self.latest = Arrival(frame, arrival.at_s)
                self.on_frame(arrival.frame)
                yield self._block([frame], allocate)
        last = self._block([], allocate)
        for outage in (gap for gap in last.open_gaps if gap.kind == "outage"):
            self._end_s = self._start_s + outage.time_s + outage.duration_s
        yield last

    def _block(self, frames: list[Frame], allocate: Allocate) -> FrameBlock:
        taken = self.buffer.gaps.take(math.inf if self.buffer.ended else self._next_index - 1)
        gaps = [self._own_gap(gap) for gap in taken if gap.frame >= self._first]
        self.dropped += sum(gap.events for gap in gaps if gap.kind == "dropped")
        whole, silence = self._spans.add(gaps), None if frames else self.silence()
        block = FrameBlock.of(frames, self.camera.depth.shape, 1 / self.fps, allocate)
        if frames and self.contradiction:
            whole, block = [*whole, block.gap_at(0, "camera", "contradicted", self.contradiction)], block.part(0, 0)
        return replace(block, gaps=whole, open_gaps=[*self._spans.open, *filter(None, [silence])])

    def silence(self) -> Gap | None:
        """The outage so far, while there is one."""
        lost_s, trouble = self.buffer.now_s() - self._end_s, self._feed.trouble
        idle = self.buffer.newest is self._taken and not self.buffer.ended
        if not (idle and lost_s > (0 if trouble else self._settings.live.stall_s)):
            return None
        at = {"frame": self._next_index - self._first, "time_s": self._end_s - self._start_s, "duration_s": lost_s}
        return Gap.model_validate({**at, "stream": "depth", "kind": "outage", "reason": trouble or "no frames come"})

    @property
    def _next_index(self) -> int:
        return self._taken.frame.index + 1 if self._taken else 0

    def _own_frame(self, frame: Frame) -> Frame:
        return Frame(frame.index - self._first, max(frame.time_s - self._start_s, 0.0), frame.depth, frame.load_color)

    def _own_gap(self, gap: Gap) -> Gap:
        """An outage may have begun in the run before."""
        early_s = max(self._start_s - gap.time_s, 0.0)
        at = {"frame": gap.frame - self._first, "time_s": gap.time_s + early_s - self._start_s}
        return gap.model_copy(update={**at, "duration_s": max(gap.duration_s - early_s, 0.0)})

    @cached_property
    def _surveyed(self) -> Footage:
        if self._feed.recording is not None:
            return self._feed.recording
        live, count = self._settings.live, self._settings.calibrate.frames
        film = Film(self.path, self.camera, live.survey_s / count, count)
        self.buffer.open()
        until_s = time.monotonic() + live.survey_s + _PATIENCE_S
        while not film.is_full:
            if time.monotonic() > until_s or self.buffer.ended:
                cause = self._feed.trouble or "too few frames come"
                raise UserError(f"{self.path}: {cause}; try the camera in k4aviewer, or with live.fps=15")
            if arrival := self.buffer.take(_BEAT_S):
                film.add(arrival.frame)
        return film


class Spans:
    """Brief gaps are summed into spans, so that a camera that drops frames all day makes a short list."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Gap] = {}

    @property
    def open(self) -> list[Gap]:
        """Those that may still grow."""
        return list(self._open.values())

    def add(self, gaps: Iterable[Gap]) -> list[Gap]:
        """Gives those that are now whole. An outage or a long gap always stands alone, and ends the spans before it."""
        whole = []
        for gap in merged(gaps):
            if gap.kind == "outage" or gap.duration_s >= _BRIEF_S:
                whole += [self._open.pop(key) for key, span in list(self._open.items()) if key[0] == gap.stream]
                whole.append(gap)
            elif (span := self._open.get(key := (gap.stream, gap.kind))) and gap.time_s < span.time_s + _SPAN_S:
                (self._open[key],) = merged([span.model_copy(update={"last_frame": gap.frame}), gap])
            else:
                whole += [span] if span else []
                self._open[key] = gap
        return whole
