"""A feed as a pipeline's blocks: one run after another, each with its frames and its time counted from 0."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

from rgbdgpu.config import Settings
from rgbdgpu.core.blocks import Allocate, FrameBlock, SourceBlock
from rgbdgpu.core.contents import Contents
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.gaps import Gap, merged
from rgbdgpu.live.feed import Arrival, Feed, NewestFrameBuffer
from rgbdgpu.live.film import Film, RigFilm
from rgbdgpu.sources.rig.depth import DepthRigBlock
from rgbdgpu.sources.source import Source

_BEAT_S = 0.25
_PATIENCE_S = 20.0
_BRIEF_S, _SPAN_S = 1.0, 60.0


class LiveSource:
    """Call `begin` before each pass over its `blocks`. A pass ends with the feed, or once `enough` says so."""

    def __init__(self, feed: Feed, settings: Settings, enough: Callable[[], bool]) -> None:
        self._feed, self._settings, self._enough, self.buffer = feed, settings, enough, NewestFrameBuffer(feed)
        self.taken: Arrival | None = None
        """The last that was given, on the feed's own clock."""
        self.latest: Arrival | None = None
        """The same, on the run's."""
        self.given = self.dropped = 0
        """Frames, over all runs."""
        self.contradiction: str | None = None
        """While this is set, each frame becomes a gap with this reason."""
        self.start_s = 0.0
        """Of the run, on the feed's clock."""
        self._spans, self._first, self._end_s, self._period_s = Spans(), 0, 0.0, self.buffer.period_s
        self._has_begun = False

    @cached_property
    def footage(self) -> Source:
        """What the poses are found in: the recording, or the cameras' first seconds."""
        feed, live, count = self._feed, self._settings.live, self._settings.calibrate.frames
        if feed.recording is not None:
            return feed.recording
        names = (
            [f"{feed.rig.file}, camera {name}" for name in feed.rig.document.names] if feed.rig else [str(feed.path)]
        )
        films = [Film(Path(n), own, live.survey_s / count, count) for n, own in zip(names, feed.cameras, strict=True)]
        self.buffer.open()
        until_s, may_lack = time.monotonic() + live.survey_s + _PATIENCE_S, bool(feed.start and feed.start.last)
        while short := [film for film in films if not film.is_full]:
            is_late = time.monotonic() > until_s
            if may_lack and len(short) < len(films) and (is_late or not any(map(len, short))):
                break
            if is_late or self.buffer.ended:
                cause = feed.trouble or "too few frames come"
                raise UserError(f"{short[0].path}: {cause}; try the camera in its maker's viewer, or with live.fps=15")
            if arrival := self.buffer.take(_BEAT_S):
                for film, frame in zip(films, arrival.views, strict=True):
                    if frame:
                        film.add(frame)
        return RigFilm(feed.path, feed.rig, films) if feed.rig else films[0]

    def begin(self, zone: tzinfo | None) -> datetime:
        """A run starts where the last ended. The first starts now. Gives its `start_time`."""
        if not self._has_begun and (newest := self.buffer.newest):
            self.taken, self._end_s = newest, newest.time_s + self._period_s
            self.buffer.gaps.take(newest.number)
        self._first, self.start_s, self._spans, self._has_begun = self._next_number, self._end_s, Spans(), True
        return datetime.fromtimestamp(time.time() - self.buffer.now_s() + self.start_s, UTC).astimezone(zone)

    def contents_from_start(self) -> Contents | None:
        """With this run's times: a replay's second run begins in the middle of its recording."""
        contents = self.footage.contents
        return contents and Contents.of(image.later(-self.start_s) for image in contents.images)

    def blocks(self, allocate: Allocate) -> Iterator[SourceBlock]:
        """Of the newest frame alone or, a few times a second while none comes, of no frame."""
        self.buffer.open()
        last_s = -math.inf
        while not self._enough():
            arrival = self.buffer.take(_BEAT_S + self._period_s)
            if self.buffer.ended:
                break
            if arrival is None:
                yield self._block(None, allocate)
            elif (own := self._own_arrival(arrival)).number >= 0 and own.time_s > last_s:
                self.taken, self.latest, last_s = arrival, own, own.time_s
                self._end_s = arrival.time_s + self._period_s
                yield self._block(own, allocate)
        last = self._block(None, allocate)
        for outage in (gap for gap in last.open_gaps if gap.kind == "outage"):
            self._end_s = self.start_s + outage.time_s + outage.duration_s
        yield last

    def _block(self, arrival: Arrival | None, allocate: Allocate) -> SourceBlock:
        taken = self.buffer.gaps.take(math.inf if self.buffer.ended else self._next_number - 1)
        gaps = [self._own_gap(gap) for gap in taken if gap.frame >= self._first]
        self.dropped += sum(gap.events for gap in gaps if gap.kind == "dropped")
        whole, silence = self._spans.add(gaps), None if arrival else self._silence()
        if arrival and self.contradiction:
            span: dict[str, Any] = {"frame": arrival.number, "time_s": arrival.time_s, "duration_s": self._period_s}
            whole, arrival = (
                [*whole, Gap(**span, stream="camera", kind="contradicted", reason=self.contradiction)],
                None,
            )
        self.given += bool(arrival)
        frames = arrival.views if arrival else [None] * len(self._feed.cameras)
        views = tuple(
            FrameBlock.of([frame] if frame else [], camera.depth.shape, self._period_s, allocate)
            for frame, camera in zip(frames, self._feed.cameras, strict=True)
        )
        told: dict[str, Any] = {"gaps": whole, "open_gaps": [*self._spans.open, *filter(None, [silence])]}
        if not self._feed.rig:
            return replace(views[0], **told)
        any_view, rows = max(views, key=len), tuple([0] * len(view) for view in views)
        skew_s = [arrival.skew_s] if arrival else []
        return DepthRigBlock(
            frame=any_view.frame, time_s=any_view.time_s, views=views, rows=rows, skew_s=skew_s, **told
        )

    def _silence(self) -> Gap | None:
        """The outage so far, while there is one."""
        lost_s, trouble = self.buffer.now_s() - self._end_s, self._feed.trouble
        idle = self.buffer.newest is self.taken and not self.buffer.ended
        if not (idle and lost_s > (0 if trouble else self._settings.live.stall_s)):
            return None
        at = {"frame": self._next_number - self._first, "time_s": self._end_s - self.start_s, "duration_s": lost_s}
        return Gap.model_validate({**at, "stream": "depth", "kind": "outage", "reason": trouble or "no frames come"})

    @property
    def _next_number(self) -> int:
        return self.taken.number + 1 if self.taken else 0

    def _own_arrival(self, arrival: Arrival) -> Arrival:
        number, time_s = arrival.number - self._first, max(arrival.time_s - self.start_s, 0.0)
        views = tuple(frame and Frame(number, time_s, frame.depth, frame.load_color) for frame in arrival.views)
        return arrival._replace(number=number, time_s=time_s, views=views)

    def _own_gap(self, gap: Gap) -> Gap:
        """An outage may have begun in the run before."""
        early_s = max(self.start_s - gap.time_s, 0.0)
        at = {"frame": gap.frame - self._first, "time_s": gap.time_s + early_s - self.start_s}
        return gap.model_copy(update={**at, "duration_s": max(gap.duration_s - early_s, 0.0)})


class Spans:
    """Brief gaps are summed into spans, so that a camera that drops frames all day makes a short list."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Gap] = {}

    @property
    def open(self) -> list[Gap]:
        """Those that may still grow."""
        return list(self._open.values())

    def add(self, gaps: Iterable[Gap]) -> list[Gap]:
        """Gives those that are now whole.

        An outage, a long gap or a view's always stands alone, and ends the spans before it.
        """
        whole = []
        for gap in merged(gaps):
            if gap.kind == "outage" or gap.stream == "view" or gap.duration_s >= _BRIEF_S:
                whole += [self._open.pop(key) for key, span in list(self._open.items()) if key[0] == gap.stream]
                whole.append(gap)
            elif (span := self._open.get(key := (gap.stream, gap.kind))) and gap.time_s < span.time_s + _SPAN_S:
                (self._open[key],) = merged([span.model_copy(update={"last_frame": gap.frame}), gap])
            else:
                whole += [span] if span else []
                self._open[key] = gap
        return whole
