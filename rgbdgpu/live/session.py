"""Track a feed for as long as it lasts, into one run after another."""

from collections.abc import Callable
from concurrent.futures import Future
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Self

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.detect import Detector
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH, Site
from rgbdgpu.live.feed import Feed
from rgbdgpu.live.moment import Moment
from rgbdgpu.live.recorder import check_out
from rgbdgpu.live.shift import Shift
from rgbdgpu.live.source import LiveSource
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.pipeline.observer import Pause
from rgbdgpu.results.run import Run
from rgbdgpu.track import make_tracker

_STRETCH_S = 0.25


class Live:
    """Entering it finds the floor. Then `run` tracks until the feed ends, or until `stop` is called."""

    def __init__(
        self, feed: Feed, out: Path, settings: Settings, site: Site | Path | None = None, backend: Backend | None = None
    ) -> None:
        check_out(out)
        backend = copy(backend or open_backend(settings.backend, settings.threads))
        backend.lanes = backend.batch_frames = 1  # No frame waits for the next.
        self._feed, self._out, self._stopping, self._turning = feed, out, False, False
        self._source = LiveSource(feed, settings, lambda: self._stopping or self._turning)
        self._pipeline = Pipeline(self._source, settings.replace(checkpoint_s=_STRETCH_S), site, backend)

    def __enter__(self) -> Self:
        try:
            self.info = self._pipeline.info()
            """What each run starts from."""
            self.site = self.info.site
            """Set it to change all but the pose and the mesh. Zones and lines go into the run that is going."""
            self.site_file = self.info.site_file
            """Where `site` is kept, for the runs to record."""
            self._warm_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._source.mailbox.close()

    def stop(self) -> None:
        """From any thread, or from a signal handler."""
        self._stopping = True

    def run(self, show: Callable[[Moment], object], finished: Callable[[Run], object] = id) -> None:
        """`show` must be quick. It gets every frame, a few moments a second in an outage, and each run's end."""
        start, dropped, finishing = Pause(), 0, list[Future[Run | None]]()

        def collect(wait: bool) -> None:
            while finishing and (wait or finishing[0].done()):
                if run := finishing.pop(0).result():
                    finished(run)

        try:
            while not (self._stopping or self._source.mailbox.ended):
                shift = self._next_shift(start)
                try:
                    for moment in shift.moments(dropped):
                        show(moment)
                        self._follow_site(shift)
                        collect(wait=False)
                finally:
                    finishing.append(shift.finish())
                start, dropped = shift.handover(), dropped + self._source.dropped
        finally:
            collect(wait=True)

    def _next_shift(self, start: Pause) -> Shift:
        old, recording = self._pipeline, self._feed.recording
        site = self.site.replace(camera=old.pose, mesh=old.site.mesh)
        self._turning, start_time = False, self._source.begin(site.time_zone)
        if site.differs(old.site, TRACKED_WITH):
            self._pipeline = Pipeline(self._source, old.settings, site, old.backend)
        path, name = self._feed.path, f"{start_time:%Y-%m-%d_%H-%M-%S}"
        if recording is not None:
            path = path.resolve()
            name = path.name if path.is_dir() else path.stem
        info = self._pipeline.info()
        config = info.config | {"live": old.settings.live.model_dump(mode="json")}
        surveyed = {key: getattr(self.info, key) for key in ("pose_doubt", "floor_residual_m")}
        info = info.replace(**surveyed, live=True, input=str(path), config=config, site=site)
        return Shift(self._pipeline, self._source, info.replace(site_file=self.site_file), self._out / name, start)

    def _follow_site(self, shift: Shift) -> None:
        """A run is tracked with one area throughout, so a new area begins a new run."""
        site, used = self.site, shift.site
        if site != used:
            shift.site_file = self.site_file
            shift.site = used.replace(**{key: getattr(site, key) for key in COUNTED_WITH})
        self._turning = (site != used and site.differs(used, TRACKED_WITH)) or shift.is_over

    def _warm_up(self) -> None:
        """Whatever loads or compiles on first use would cost frames later, when the first people come."""
        pipeline, settings = self._pipeline, self._pipeline.settings
        eager = settings.detector.replace(min_score=-99, appearance=settings.detector.appearance.replace(min_score=-99))
        detector = Detector(self._feed.camera, pipeline.pose, eager, pipeline.backend, settings.classifier)
        list(detector.detect(self._source.sample(2)))
        make_tracker(settings.tracker, pipeline.station.sight(()))
        import_module("scipy.optimize")
