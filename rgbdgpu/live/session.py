"""Track a feed for as long as it lasts, into one run after another."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

from rgbdgpu.api import Pipeline
from rgbdgpu.calibrate.walkers.ruler import NOBODY
from rgbdgpu.compute import Backend, frame_by_frame, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.timeline import SavePoint, Step, Timeline
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.detect.detector import Detector
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH, Site
from rgbdgpu.live.check import EVIDENCE_S, LiveCheck
from rgbdgpu.live.feed import Feed
from rgbdgpu.live.moment import ENDED, Moment, RateMeter
from rgbdgpu.live.source import LiveSource
from rgbdgpu.page.health import Health
from rgbdgpu.pipeline.loop import Checkpoint
from rgbdgpu.results import store
from rgbdgpu.results.run import INFO_FILE, Run, RunInfo
from rgbdgpu.results.writer import RunWriter
from rgbdgpu.sources.formats import refuse_inside_recording
from rgbdgpu.track import link

_MOST_GAPS = 3000  # run.json is written whole at every save.
_CLOCK_STEP_S = 5.0
_KNOCKED = "the camera has moved too far to be located; move it back, or start again and check the site"


class Live:
    """Entering it finds the floor. Then `run` tracks until the feed ends, or until `stop` is called."""

    def __init__(
        self, feed: Feed, out: Path, settings: Settings, site: Site | Path | None = None, backend: Backend | None = None
    ) -> None:
        check_out(out)
        backend = frame_by_frame(backend or open_backend(settings.backend, settings.threads))
        self._feed, self._out, self._settings, self._stopping, self._turning = feed, out, settings, False, False
        self._pose: Pose
        self._source = LiveSource(feed, settings, lambda: self._stopping or self._turning)
        self._pipeline = Pipeline(self._source, settings.replace(checkpoint_s=settings.live.save_s), site, backend)

    def __enter__(self) -> Self:
        try:
            self.info = self._pipeline.info()
            """What each run starts from."""
            self.site = self.info.site
            """Set it to change all but the pose and the mesh. Zones and lines go into the run that is going."""
            self.site_file = self.info.site_file
            """Where `site` is kept, for the runs to record."""
            self._warm_up()
            self._start_check()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._source.buffer.close()

    def stop(self) -> None:
        """From any thread, or from a signal handler."""
        self._stopping = True

    def run(self, show: Callable[[Moment], object], finished: Callable[[Run], object] = id) -> None:
        """`show` must be quick. It gets every frame, a few moments a second in an outage, and each run's end."""
        start, finishing = Checkpoint(calibration=self._pipeline.calibration), list[_Segment]()

        def collect(wait: bool) -> None:
            while finishing and (wait or finishing[0].is_finished):
                if run := finishing.pop(0).result():
                    finished(run)

        try:
            while not (self._stopping or self._source.buffer.ended):
                segment = self._next_segment()
                try:
                    for step in self._pipeline.steps(start):
                        for moment in segment.take(step):
                            show(moment)
                        self._pose = step.moves[-1].mount.pose if step.moves else self._pose
                        self._follow_site(segment)
                        self._follow_check(segment)
                        collect(wait=False)
                finally:
                    finishing.append(segment.finishing())
                start = segment.handover()
        finally:
            collect(wait=True)

    def _next_segment(self) -> "_Segment":
        old = self._pipeline
        site = self.site.replace(camera=old.site.camera, mesh=old.site.mesh)
        self._turning, start_time = False, self._source.begin(site.time_zone)
        if site.differs(old.site, TRACKED_WITH):
            self._pipeline = Pipeline(self._source, old.settings, site, old.backend)
            self._pipeline.calibration = old.calibration
        name = f"{start_time:%Y-%m-%d_%H-%M-%S}"
        if self._feed.recording is not None:
            path = self._feed.path.resolve()
            name = path.name if path.is_dir() else path.stem
        info = self._pipeline.info()
        config = info.config | {"live": old.settings.live.model_dump(mode="json")}
        info = info.replace(live=True, config=config, site=site, site_file=self.site_file)
        info = _judged(info, self._check.verdict).replace(contents=self._source.contents_from_start(), frames=0)
        self._source.contradiction = self._contradiction
        return _Segment(self._source, _new_folder(self._out / name), info)

    def _follow_site(self, segment: "_Segment") -> None:
        """A run is tracked with one area throughout, so a new area begins a new run."""
        site, info = self.site, segment.writer.info
        if (changed := site != info.site) and site.differs(info.site, COUNTED_WITH):
            counted = info.site.replace(**{key: getattr(site, key) for key in COUNTED_WITH})
            segment.writer.info = info.replace(site=counted, site_file=self.site_file)
        self._turning = (changed and site.differs(info.site, TRACKED_WITH)) or segment.is_over

    def _start_check(self) -> None:
        pipeline, origin = self._pipeline, self.site_file or "the calibration"
        verdict, self._pose = pipeline.calibration.verdict or NOBODY, pipeline.pose
        self._check = LiveCheck(self._feed.path, self._feed.camera, self._settings, verdict, origin)
        self._source.on_frame = lambda frame: self._check.add(frame, self._pose)

    @property
    def _contradiction(self) -> str | None:
        if self._settings.calibrate.check and (reason := self._check.verdict.contradiction):
            return f"nobody is counted until this is corrected and live is started again: {reason}"
        return None

    def _follow_check(self, segment: "_Segment") -> None:
        """A new run begins when the calibration comes to be contradicted, and when it no longer is."""
        verdict, writer = self._check.verdict, segment.writer
        if bool(self._contradiction) != bool(self._source.contradiction):
            self._turning, segment.withdrawal = True, self._contradiction
        elif verdict is not writer.info.verdict:
            writer.info = _judged(writer.info, verdict)

    def _warm_up(self) -> None:
        """Whatever loads or compiles on first use would cost frames later, when the first people come."""
        pipeline, settings = self._pipeline, self._pipeline.settings
        eager = settings.detector.replace(min_score=-99, appearance=settings.detector.appearance.replace(min_score=-99))
        detector = Detector(self._feed.camera, pipeline.pose, eager, pipeline.backend, settings.classifier)
        list(link(detector.detect(self._source.sample(2)), settings.tracker))
        pipeline.front_end.visibility(pipeline.calibration, ())
        Checkpoint(calibration=pipeline.calibration).model_dump_json()


class _Segment:
    """One run of a live session: the loop's steps become moments at once, and rows on disk soon after."""

    def __init__(self, source: LiveSource, folder: Path, info: RunInfo) -> None:
        self._source, self._claim, self._rate = source, ExitStack(), RateMeter()
        self._began_s = info.start_time.timestamp() if info.start_time else time.time()
        self._clocks_apart_s = time.time() - time.monotonic()
        self._claim.enter_context(store.claimed(folder))
        self.writer = self._claim.enter_context(RunWriter(folder, info))
        self._saved: SavePoint | None = None
        self._recent = deque[tuple[int, float]](maxlen=round(EVIDENCE_S * info.fps))
        self.withdrawal: str | None = None
        """If this is set, the frames in which people contradicted the calibration become a gap with this reason."""

    @property
    def is_over(self) -> bool:
        """Just after midnight, and when `start_time` is no longer true: the clock was set, or the computer slept."""
        return (
            self._wall(time.time() - 1).date() > self._wall(self._began_s).date()
            or abs(time.time() - time.monotonic() - self._clocks_apart_s) > _CLOCK_STEP_S
            or (self._saved is not None and len(self._saved.timeline.gaps) > _MOST_GAPS)
        )

    def take(self, step: Step) -> Iterator[Moment]:
        with self._explained():
            self.writer.write(step)
        self._saved = step.save or self._saved
        source, name, found = self._source, self.writer.folder.name, step.found
        self._recent += zip(found.frame.tolist(), found.time_s.tolist(), strict=True)
        final = [frame for block in step.final for frame in block]
        if len(found) and source.latest:
            people, latency_ms = step.present(), self._rate.count(source.latest.at_s)
            at, health = self._wall(self._began_s + source.latest.frame.time_s), self._rate.health(source.dropped)
            mount = step.moves[-1].mount if step.moves else None
            yield Moment(name, at, source.latest.frame, people, latency_ms, health, mount=mount, final=final)
        elif problem := self._problem(step):
            state, trouble = problem
            health = Health(0, None, source.dropped, state)
            yield Moment(name, self._wall(time.time()), None, [], None, health, trouble, final=final)

    def handover(self) -> Checkpoint:
        """After the last step. The next run keeps the background and the world frame, even after a knock."""
        last = self._saved and self._saved.checkpoint
        assert isinstance(last, Checkpoint)
        moves = [move.replace(frame=0, time_s=0.0) for move in last.timeline.moves[-1:]]
        return Checkpoint(calibration=last.calibration, front_end=last.front_end, timeline=Timeline(moves=moves))

    def finishing(self) -> Self:
        self._finishing: Future[Run | None] = self.writer.finish(self._withdrawn())
        return self

    def _withdrawn(self) -> Gap | None:
        if not (self.withdrawal and self._recent):
            return None
        (first, first_s), (last, last_s), period_s = self._recent[0], self._recent[-1], 1 / self.writer.info.fps
        return Gap(
            frame=first,
            time_s=first_s,
            stream="camera",
            kind="contradicted",
            reason=self.withdrawal,
            duration_s=len(self._recent) * period_s,
            events=len(self._recent),
            last_frame=last,
            end_s=last_s + period_s,
        )

    @property
    def is_finished(self) -> bool:
        return self._finishing.done()

    def result(self) -> Run | None:
        with self._claim, self._explained():
            return self._finishing.result()

    def _problem(self, step: Step) -> tuple[str, str | None] | None:
        """The state and the reason, if nothing is being observed."""
        if step.is_last:
            return ENDED, None
        for gap in (gap for gap in step.found.gaps if gap.stream == "camera"):
            return gap.kind, _KNOCKED if gap.kind == "knocked" else gap.reason
        return next((("reconnecting", gap.reason) for gap in step.found.open_gaps if gap.kind == "outage"), None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"{self.writer.folder}: cannot be written ({error.strerror or error}), so tracking has stopped. "
                "What was saved can be read; make room or choose another -o, and start again"
            ) from None

    def _wall(self, since_1970_s: float) -> datetime:
        return datetime.fromtimestamp(since_1970_s, UTC).astimezone(self.writer.info.site.time_zone)


def _judged(info: RunInfo, verdict: Verdict) -> RunInfo:
    return info.model_copy(update={"verdict": verdict, "pose_doubt": verdict.contradiction})


def check_out(out: Path) -> None:
    """A run within a run would be missing from a report over the folder that holds them."""
    refuse_inside_recording(out)
    if (out / INFO_FILE).exists():
        raise UserError(f"{out} is a run; give -o the folder that holds the runs, {out.absolute().parent}")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file; give -o a folder")


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    folder, others = wanted, (wanted.with_name(f"{wanted.name}-{number}") for number in count(2))
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = next(others)
