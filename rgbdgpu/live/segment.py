"""One run of a live session: the loop's steps become moments at once, and rows on disk soon after."""

import math
import time
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import TrackedFrame
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.timeline import SavePoint, Step, Timeline
from rgbdgpu.live.moment import ENDED, CrossingEvent, CrossingEvents, Moment, RateMeter
from rgbdgpu.live.source import LiveSource
from rgbdgpu.live.views import Views
from rgbdgpu.page.counters import Counters
from rgbdgpu.page.health import Health
from rgbdgpu.pipeline.loop import Checkpoint
from rgbdgpu.results import store
from rgbdgpu.results.run import INFO_FILE, Run, RunInfo
from rgbdgpu.results.writer import RunWriter

_MOST_GAPS = 3000  # run.json is written whole at every save.
_CLOCK_STEP_S = 5.0
_CONFIRMING_S = 0.5
_KNOCKED = "the camera has moved too far to be located; move it back, or start again and check the site"


class Segment:
    def __init__(self, source: LiveSource, folder: Path, info: RunInfo, counters: Counters) -> None:
        self._source, self._counters, self._claim, self._rate = source, counters, ExitStack(), RateMeter()
        self.began_s = info.start_time.timestamp() if info.start_time else time.time()
        self._clocks_apart_s, self._period_s = time.time() - time.monotonic(), 1 / info.fps
        self._claim.enter_context(store.claimed(folder))
        self.writer = self._claim.enter_context(RunWriter(folder, info))
        self._names, self._events = [view.name for view in info.views] or ["camera"], CrossingEvents(folder.name, info)
        self.views = Views(len(self._names), info.config["tracker"].get("lag_s", 0) / 2 + _CONFIRMING_S)
        self._saved: SavePoint | None = None
        self._marks = [array("d"), array("d"), array("d")]
        """Of one frame a second: its time, its number, and how many were read before it."""
        self._read, self._last = 0, (0, 0.0)
        self._withdrawal: tuple[int, str] | None = None

    @property
    def is_over(self) -> bool:
        """Just after midnight, and when `start_time` is no longer true: the clock was set, or the computer slept."""
        return (
            self.wall(time.time() - 1).date() > self.wall(self.began_s).date()
            or abs(time.time() - time.monotonic() - self._clocks_apart_s) > _CLOCK_STEP_S
            or (self._saved is not None and len(self._saved.timeline.gaps) > _MOST_GAPS)
        )

    def take(self, step: Step) -> Moment | None:
        with self._explained():
            self.writer.write(step)
        self._saved = step.save or self._saved
        source, name = self._source, self.writer.folder.name
        final = [frame for block in step.final for frame in block]
        crossings = self._count(final, step.is_last)
        if len(step.found) and (latest := source.latest):
            self._note(latest.number, latest.time_s, step.found.gaps)
            people, latency_ms = step.present(), self._rate.count(latest.at_s)
            is_rig, troubles = bool(self.writer.info.views), self.views.troubles
            frame = TrackedFrame(latest.number, latest.time_s, people) if is_rig else latest.views[0]
            cameras = {name: view not in troubles for view, name in enumerate(self._names)}
            health = self._rate.health(source.dropped)
            health = health._replace(trouble="; ".join(troubles.values()) or None, cameras=cameras, frames=source.given)
            mount = step.moves[-1].mount if step.moves and not is_rig else None
            at, counts = self.wall(self.began_s + latest.time_s), self._counters.counts(people)
            return Moment(name, at, frame, people, latency_ms, health, counts, mount, final, crossings, latest.views)
        if problem := self._problem(step):
            health = Health(0, None, source.dropped, *problem, dict.fromkeys(self._names, False), source.given)
            counts = self._counters.counts(None)
            return Moment(name, self.wall(time.time()), None, [], None, health, counts, None, final, crossings)
        return None

    def withdraw(self, since_s: float, reason: str) -> None:
        """All that it tracks from that time on will become a gap."""
        if self._read and not self._withdrawal:
            self._withdrawal = max(bisect_right(self._marks[0], since_s) - 1, 0), reason

    def handover(self) -> Checkpoint:
        """After the last step. The next run keeps the background and the world frame, even after a knock."""
        last = self._saved and self._saved.checkpoint
        assert isinstance(last, Checkpoint)
        moves = {move.view: move.replace(frame=0, time_s=0.0) for move in last.timeline.moves}
        timeline = Timeline(moves=list(moves.values()))
        return Checkpoint(calibration=last.calibration, front_end=last.front_end, timeline=timeline)

    def finishing(self) -> Self:
        self._finishing: Future[Run | None] = self.writer.finish(self._withdrawn())
        return self

    @property
    def is_finished(self) -> bool:
        return self._finishing.done()

    def result(self) -> Run | None:
        with self._claim, self._explained():
            return self._finishing.result()

    def wall(self, since_1970_s: float) -> datetime:
        return datetime.fromtimestamp(since_1970_s, UTC).astimezone(self.writer.info.site.time_zone)

    def _note(self, frame: int, time_s: float, gaps: Sequence[Gap]) -> None:
        if not self._read or time_s >= self._marks[0][-1] + 1:
            for column, value in zip(self._marks, (time_s, frame, self._read), strict=True):
                column.append(value)
        self._read, self._last = self._read + 1, (frame, time_s)
        out = {gap.view: gap.reason for gap in gaps if gap.view is not None and gap.frame == frame}
        self.views.add(time_s, self._period_s, out)
        self._counters.observe(self._period_s, frozenset(out), self.views.unsure)

    def _count(self, final: list[TrackedFrame], is_last: bool) -> list[CrossingEvent]:
        crossings = [own for frame in final for own in self._counters.count(frame.time_s, frame.people)]
        void_from_s = withdrawn.time_s if (withdrawn := self._withdrawn()) else math.inf
        crossings += self._counters.end_run(void_from_s) if is_last else []
        return [self._events.of(crossing) for crossing in crossings if crossing.time_s < void_from_s]

    def _withdrawn(self) -> Gap | None:
        if not self._withdrawal:
            return None
        (mark, reason), (last, last_s) = self._withdrawal, self._last
        first_s, first, read = (column[mark] for column in self._marks)
        span = {"frame": first, "time_s": first_s, "last_frame": last, "end_s": last_s + self._period_s}
        lost = {"duration_s": span["end_s"] - first_s, "events": self._read - read}
        return Gap.model_validate({**span, **lost, "stream": "camera", "kind": "contradicted", "reason": reason})

    def _problem(self, step: Step) -> tuple[str, str | None] | None:
        """The state and the reason, if nothing is being observed."""
        if step.is_last:
            return ENDED, None
        for gap in (gap for gap in step.found.gaps if gap.stream == "camera"):
            return gap.kind, _KNOCKED if gap.kind == "knocked" and len(self._names) == 1 else gap.reason
        return next((("reconnecting", gap.reason) for gap in step.found.open_gaps if gap.kind == "outage"), None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not (self.writer.folder / INFO_FILE).exists():
                store.remove(self.writer.folder)
            raise UserError(
                f"{self.writer.folder}: cannot be written ({error.strerror or error}), so tracking has stopped. "
                "What was saved can be read; make room or choose another -o, and start again"
            ) from None
