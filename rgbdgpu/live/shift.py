"""One live run: the pipeline's events become moments at once, and rows on disk soon after."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from datetime import UTC, datetime
from pathlib import Path

from rgbdgpu.detect import Detections
from rgbdgpu.live.moment import ENDED, Moment, Pulse
from rgbdgpu.live.recorder import Recorder
from rgbdgpu.live.source import LiveSource
from rgbdgpu.page.health import Health
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.pipeline.checkpoint import Checkpoint
from rgbdgpu.pipeline.observer import Pause, stretches
from rgbdgpu.pipeline.tracking import Tracking
from rgbdgpu.results.run import Move, Run, RunInfo
from rgbdgpu.track import TrackedFrame

_MOST_GAPS = 3000  # run.json is written whole at every save.
_CLOCK_STEP_S = 5.0
_KNOCKED = "the camera has moved too far to be located; move it back, or start again and check the site"


class Shift:
    def __init__(self, pipeline: Pipeline, source: LiveSource, info: RunInfo, folder: Path, start: Pause) -> None:
        """It takes `folder`, or the next free name. `start` is what the run before knew of the camera."""
        self._pipeline, self._source, self._info, self._pause = pipeline, source, info, start
        self.site, self.site_file = info.site, info.site_file
        """What the run is saved with."""
        self._began_s = info.start_time.timestamp() if info.start_time else time.time()
        self._clocks_apart_s, self._pulse = time.time() - time.monotonic(), Pulse()
        self._final: list[TrackedFrame] = []
        self._provisional: deque[TrackedFrame] = deque()
        self._recorder, self._saved_s, self._cameras = Recorder(folder, info), time.monotonic(), start.cameras

    @property
    def is_over(self) -> bool:
        """Just after midnight, and when `start_time` is no longer true: the clock was set, or the computer slept."""
        return (
            self._wall(time.time() - 1).date() > self._wall(self._began_s).date()
            or abs(time.time() - time.monotonic() - self._clocks_apart_s) > _CLOCK_STEP_S
            or len(self._pause.gaps) > _MOST_GAPS
        )

    def moments(self, dropped_before: int) -> Iterator[Moment]:
        source, station, settings = self._source, self._pipeline.station, self._pipeline.settings
        tracking, name = Tracking(station, settings.tracker, Checkpoint(self._pause)), self._recorder.folder.name
        mount = self._pause.moves[-1].mount if self._pause.moves else None
        for event in stretches(source, station, settings, self._pause):
            final, dropped = tracking.take(event), dropped_before + source.dropped
            self._final += final
            mount = event.mount if isinstance(event, Move) else mount
            if isinstance(event, Detections) and source.latest:
                people = tracking.tracker.present()
                self._provisional.append(TrackedFrame(event.without_appearance(), [p for p in people if p.observed]))
                at, latency_ms = self._wall(self._began_s + event.time_s), self._pulse.beat(source.latest.at_s)
                health = self._pulse.health(dropped)
                yield Moment(name, at, source.latest.frame, people, latency_ms, health, mount=mount, final=final)
            elif isinstance(event, Pause) and (problem := self._take(event)):
                at, (state, trouble) = self._wall(time.time()), problem
                yield Moment(name, at, None, [], None, Health(0, None, dropped, state), trouble, final=final)

    def finish(self) -> Future[Run | None]:
        return self._recorder.finish(self._so_far(), [*self._final, *self._pending()])

    def handover(self) -> Pause:
        """The next run keeps the room and the world frame, even if the camera has been knocked."""
        moves = tuple(move.replace(frame=0, time_s=0.0) for move in self._pause.moves[-1:])
        return Pause(moves=moves, cameras=self._cameras)

    def _take(self, pause: Pause) -> tuple[str, str | None] | None:
        """Saves, if that is due. Gives the state and the reason, if nothing is being observed."""
        lost = pause.frame > self._pause.frame and pause.frames_read == self._pause.frames_read
        self._pause, self._cameras = pause, pause.cameras or self._cameras
        if pause.final:
            return ENDED, None
        if self._recorder.is_ready() and time.monotonic() >= self._saved_s + self._pipeline.settings.live.save_s:
            self._recorder.save(self._so_far(), self._final, self._pending())
            self._final, self._saved_s = [], time.monotonic()
        silence = self._source.silence()
        return ("reconnecting", silence.reason) if silence else ("knocked", _KNOCKED) if lost else None

    def _pending(self) -> list[TrackedFrame]:
        """The frames that the tracker still holds back, with the people as they were shown."""
        while self._final and self._provisional and self._provisional[0].frame <= self._final[-1].frame:
            self._provisional.popleft()
        return list(self._provisional)

    def _so_far(self) -> RunInfo:
        info, held = self._pause.written_into(self._info), () if self._pause.final else self._source.open_gaps()
        gaps = sorted([*info.gaps, *held], key=lambda gap: gap.time_s)
        ends_s = [gap.end_s or gap.time_s + gap.duration_s for gap in gaps if gap.kind == "outage"]
        return info.replace(
            site=self.site,
            site_file=self.site_file,
            gaps=gaps,
            duration_s=max([info.duration_s, *ends_s]),
            frames_dropped=self._source.dropped,
        )

    def _wall(self, since_1970_s: float) -> datetime:
        return datetime.fromtimestamp(since_1970_s, UTC).astimezone(self._info.site.time_zone)
