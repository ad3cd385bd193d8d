"""Track a feed for as long as it lasts, into one run after another."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from rgbdgpu.api import Pipeline
from rgbdgpu.calibrate.walkers.ruler import NOBODY
from rgbdgpu.compute import Backend, frame_by_frame, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.timeline import Step
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.detect.detector import Detector
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH, Site
from rgbdgpu.live.check import LiveCheck
from rgbdgpu.live.feed import Feed
from rgbdgpu.live.moment import Moment
from rgbdgpu.live.segment import Segment
from rgbdgpu.live.source import LiveSource
from rgbdgpu.live.today import counted_today
from rgbdgpu.page.counters import Counters
from rgbdgpu.pipeline.loop import Checkpoint
from rgbdgpu.results.run import INFO_FILE, Run, RunInfo
from rgbdgpu.sources.formats import refuse_inside_recording
from rgbdgpu.track import link


class Live:
    """Entering it finds the floor. Then `run` tracks until the feed ends, or until `stop` is called."""

    def __init__(
        self, feed: Feed, out: Path, settings: Settings, site: Site | Path | None = None, backend: Backend | None = None
    ) -> None:
        check_out(out)
        self._backend = frame_by_frame(backend or open_backend(settings.backend, settings.threads))
        self._feed, self._out, self._settings, self._stopping, self._turning = feed, out, settings, False, False
        self._stated = site
        self._source = LiveSource(feed, settings, lambda: self._stopping or self._turning)

    def __enter__(self) -> Self:
        try:
            settings = self._settings.replace(checkpoint_s=self._settings.live.save_s)
            if self._feed.recording is None:  # The first few seconds are too short to place cameras by.
                settings = settings.replace(calibrate=settings.calibrate.replace(refine=False))
            self._pipeline = pipeline = Pipeline(self._source.footage, settings, self._stated, self._backend)
            if start := self._feed.start:
                pipeline.calibration = start.calibration(self._films, lambda: pipeline.calibration, settings.watch)
            self.info = pipeline.info()
            """What each run starts from."""
            self.site = self.info.site
            """Set it to change all but the pose and the mesh. Zones and lines go into the run that is going."""
            self.site_file = self.info.site_file
            """Where `site` is kept, for the runs to record."""
            self.visibility = pipeline.front_end.visibility(pipeline.calibration, ())
            self.counters = Counters(self.site, settings, self.visibility)
            """Today's, from midnight in the site's time zone."""
            self.counters.reset(counted_today(self._out, self.info, settings))
            self._counted = self.site
            self._warm_up()
            origin, verdict = self.site_file or "the calibration", pipeline.calibration.verdict or NOBODY
            origin = str(self._feed.rig.file) if self._feed.rig else origin
            self._check = LiveCheck(self._feed, settings, verdict, pipeline.calibration.mounts, origin)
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
        start, finishing = Checkpoint(calibration=self._pipeline.calibration), list[Segment]()

        def collect(wait: bool) -> None:
            while finishing and (wait or finishing[0].is_finished):
                if run := finishing.pop(0).result():
                    finished(run)

        try:
            while not (self._stopping or self._source.buffer.ended):
                segment = self._next_segment()
                try:
                    for step in self._pipeline.steps(start, self._source.blocks(self._backend.host_array)):
                        if moment := segment.take(step):
                            show(moment)
                        self._follow_site(segment)
                        self._follow_check(segment, step)
                        collect(wait=False)
                finally:
                    finishing.append(segment.finishing())
                start = segment.handover()
                if segment.wall(time.time()).date() != segment.wall(segment.began_s).date():
                    self.counters.reset()
        finally:
            collect(wait=True)

    def _next_segment(self) -> Segment:
        old = self._pipeline
        site = self.site.replace(camera=old.site.camera, mesh=old.site.mesh)
        self._turning, start_time = False, self._source.begin(site.time_zone)
        if site.differs(old.site, TRACKED_WITH):
            self._pipeline = Pipeline(old.source, old.settings, site, old.backend)
            self._pipeline.calibration = old.calibration
        name = f"{start_time:%Y-%m-%d_%H-%M-%S}"
        if self._feed.recording is not None:
            path = self._feed.path.resolve()
            name = path.name if path.is_dir() else path.stem
        info = self._pipeline.info()
        config = info.config | {"live": old.settings.live.model_dump(mode="json")}
        info = info.replace(live=True, config=config, site=site, site_file=self.site_file, start_time=start_time)
        info = info.replace(fingerprint="live", source_extent=(), zone_is_assumed=False, frames=0)
        info = _judged(info, self._check.verdict).replace(contents=self._source.contents_from_start())
        self._source.contradiction = self._contradiction
        return Segment(self._source, _new_folder(self._out / name), info, self.counters)

    def _follow_site(self, segment: Segment) -> None:
        """A run is tracked with one area throughout, so a new area begins a new run."""
        site, info = self.site, segment.writer.info
        if site is not self._counted:
            self._counted = site
            self.counters.follow(site)
        if (changed := site != info.site) and site.differs(info.site, keys := (*COUNTED_WITH, "floor_plan")):
            counted = info.site.replace(**{key: getattr(site, key) for key in keys})
            segment.writer.info = info.replace(site=counted, site_file=self.site_file)
        self._turning = (changed and site.differs(info.site, TRACKED_WITH)) or segment.is_over

    @property
    def _contradiction(self) -> str | None:
        if self._settings.calibrate.check and (reason := self._check.verdict.contradiction):
            return f"nobody is counted until this is corrected and live is started again: {reason}"
        return None

    def _follow_check(self, segment: Segment, step: Step) -> None:
        """A new run begins when the calibration comes to be contradicted, and when it no longer is."""
        source, is_contradicted = self._source, any(gap.kind == "contradicted" for gap in step.found.gaps)
        if source.taken and (len(step.found) or is_contradicted):
            moved = {move.view: move.mount for move in step.moves}
            mounts = [moved.get(view, mount) for view, mount in enumerate(self._pipeline.calibration.mounts)]
            frames = [None if view in segment.views.out else own for view, own in enumerate(source.taken.views)]
            self._check.add(source.taken.time_s, frames, mounts)
        verdict, writer = self._check.verdict, segment.writer
        if bool(self._contradiction) != bool(source.contradiction):
            self._turning = True
            if reason := self._contradiction:
                segment.withdraw(self._check.contradicted_since_s - source.start_s, reason)
        elif verdict is not writer.info.verdict:
            writer.info = _judged(writer.info, verdict)

    @property
    def _films(self) -> list[Any]:
        """Each camera's footage."""
        return getattr(self._source.footage, "recordings", [self._source.footage])

    def _warm_up(self) -> None:
        """Whatever loads or compiles on first use would cost frames later, when the first people come."""
        pipeline, settings = self._pipeline, self._pipeline.settings
        eager = settings.detector.replace(min_score=-99, appearance=settings.detector.appearance.replace(min_score=-99))
        film, mount = max(zip(self._films, pipeline.calibration.mounts, strict=True), key=lambda own: len(own[0]))
        detector = Detector(film.camera, mount.pose, eager, pipeline.backend, settings.classifier)
        list(link(detector.detect(film.sample(2)), settings.tracker))
        Checkpoint(calibration=pipeline.calibration).model_dump_json()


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
