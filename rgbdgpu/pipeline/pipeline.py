"""One source from end to end: as a loop over its frames' people, or into a run on disk."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from rgbdgpu.compute import Backend
from rgbdgpu.core.blocks import SourceBlock
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import TrackedFrame
from rgbdgpu.core.parallel import Pool
from rgbdgpu.core.resources import KERNEL_DIR, NATIVE_DIR, PACKAGE_DIR
from rgbdgpu.core.timeline import Step
from rgbdgpu.detect.own import MakeDetector, OwnDetector
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.pipeline import loop
from rgbdgpu.pipeline.cache import DetectionCache
from rgbdgpu.pipeline.depth_camera import DepthCamera
from rgbdgpu.pipeline.front_end import Calibration, FrontEnd, FrontEndState
from rgbdgpu.pipeline.loop import Checkpoint
from rgbdgpu.pipeline.settings import PipelineSettings
from rgbdgpu.results import store
from rgbdgpu.results.run import Run, RunInfo
from rgbdgpu.results.writer import RunWriter
from rgbdgpu.sources.formats import refuse_inside_recording
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.source import DepthSource, Source

_DECIDING_PACKAGES = ("calibrate", "core", "detect", "geometry", "multiview", "pipeline", "sources", "track")


class Pipeline:
    """`rgbdgpu.Pipeline` describes it, and gives its arguments their defaults."""

    def __init__(
        self,
        source: Source,
        settings: PipelineSettings,
        site: Site | str | Path | None,
        backend: Backend,
        cache: Path | None = None,
        detector: MakeDetector | None = None,
    ) -> None:
        if not isinstance(source, Source):
            raise UserError(
                f"Pipeline takes a path or a source, not {type(source).__name__}; wrap arrays in ArraySource"
            )
        self.source, self.settings, self.backend, self._cache_folder = source, settings, backend, cache
        self._detection_keys: dict[tuple[int, ...], str] = {}
        given = site or source.site_file or Site()
        self._stated = given if isinstance(given, Site) else read_site(given)
        self._site_file = None if isinstance(given, Site) else Path(given)
        self._own = OwnDetector.given(detector) if detector else None
        if settings.own_detector and not detector:
            self._own = OwnDetector.configured(settings.own_detector)
        self.front_end = self._front_end()
        self._tracker = settings.tracker.for_silhouettes() if is_color_rig(source) else settings.tracker.for_depth()

    @property
    def recording(self) -> Recording:
        """The source, for work that needs one depth camera."""
        if not isinstance(self.source, Recording):
            raise UserError(f"{self.source.path}: this takes the recording of one RGB-D camera, not a rig")
        return self.source

    @cached_property
    def calibration(self) -> Calibration:
        """Refuses one that the footage contradicts."""
        found = self._cache.calibration(self.front_end.calibrate) if self._cache else self.front_end.calibrate()
        if found.verdict and self.settings.calibrate.check:
            found.verdict.enforce(self.source.path)
        return found

    @property
    def pose(self) -> Pose:
        """Of the one camera, at the first frame."""
        if self.calibration.pose is None:
            raise UserError(f"{self.source.path}: a rig has no single pose")
        return self.calibration.pose

    @property
    def site(self) -> Site:
        """As stated, with the camera's pose and outline as they were found, where it states none."""
        stated, found = self._stated, self.calibration
        return stated.replace(camera=stated.camera or found.pose, outline=stated.outline or found.outline)

    def __iter__(self) -> Iterator[TrackedFrame]:
        return chain.from_iterable(block for step in self.steps() for block in step.final)

    def steps(self, start: Checkpoint | None = None, blocks: Iterator[SourceBlock] | None = None) -> Iterator[Step]:
        """Block by block: what was detected, and the tracks that have become final. Live gives its own `blocks`."""
        front_end, pool = self.front_end, Pool(self.backend.lanes)
        start = start or Checkpoint(calibration=self.calibration)
        self.source.set_offsets([own.offset_s for own in start.calibration.placements])

        def detect(state: FrontEndState) -> Iterator[loop.Detected]:
            detector = front_end.detector(start.calibration, state, pool)
            frames = blocks or front_end.blocks(state.cursor)
            return loop.detect(frames, detector, pool, state.cursor, self.settings.checkpoint_s)

        detected = self._cache.detected(detect, start.front_end) if self._cache else detect(start.front_end)
        visibility = partial(front_end.visibility, start.calibration)
        return loop.track(detected, start, self._tracker, visibility, 1 / self.source.fps)

    def save(
        self,
        folder: str | Path,
        overwrite: bool = False,
        progress: Callable[[int], object] = int,
        keep_others: bool = False,
    ) -> Run:
        """Track into `folder`, or carry on there, or find this very run finished.

        `progress` is told the last frame of each block. With `keep_others`, not even `overwrite` replaces the run of
        another recording.
        """
        folder = Path(folder)
        refuse_inside_recording(folder, self.source.path)

        def is_wanted() -> bool:
            if keep_others:
                store.refuse_another_recordings(folder, self.source.origin)
            return overwrite or not self._is_done(folder)

        if is_wanted():
            with store.claimed(folder):
                if is_wanted():  # Another process may just have finished a run there.
                    self._write(folder, overwrite, progress)
        if (run := Run(folder)).info.finished:
            store.tidy_if_idle(folder)
        return run

    def info(self) -> RunInfo:
        """Of its run, before the first frame."""
        self.source.set_offsets([own.offset_s for own in self.calibration.placements])
        start_time, zone = self.source.start_time, self._stated.time_zone
        if start_time and zone and self.source.zone_is_assumed:  # It was opened without this site.
            start_time = start_time.replace(tzinfo=zone)
        return RunInfo(
            **self.identity,
            **{name: getattr(self.calibration, name) for name in ("camera", "views", "floor_residual_m", "verdict")},
            outline=self.calibration.outline,
            first_outline=self.calibration.first_outline,
            placements=self.calibration.placements,
            serial=getattr(self.source, "serial", ""),
            pose_doubt=self.calibration.verdict.contradiction if self.calibration.verdict else None,
            fingerprint=self._fingerprint(self._extent),
            contents=self.source.contents,
            source_extent=self._extent,
            backend=self.backend.name,
            site=self.site,
            site_file=str(self._site_file.absolute()) if self._site_file else None,
            start_time=start_time,
            zone_is_assumed=self.source.zone_is_assumed and not zone,
            fps=self.source.fps,
            frames=len(self.source),
        )

    def _front_end(self) -> FrontEnd:
        """A rig's code loads only for a rig."""
        source, site, origin = self.source, self._stated, self._site_file or "the site"
        if hasattr(source, "camera"):
            return DepthCamera(cast(DepthSource, source), site, origin, self.settings, self.backend, self._own)
        if site.camera or (site.outline and is_color_rig(source)):
            raise UserError(
                f"{origin}: has a 'camera' or an 'outline', so it was drawn for one depth camera, in that camera's "
                f"frame, and not for the rig {source.path}; draw the rig's own with 'rgbdgpu site'"
            )
        if not is_color_rig(source):
            from rgbdgpu.pipeline.depth_rig import DepthRigFrontEnd

            return DepthRigFrontEnd(cast(Any, source), site, self.settings, self.backend, self._own)
        if self._own:
            raise UserError(f"{source.path}: a detector of your own takes depth cameras, and this rig has none")
        from rgbdgpu.pipeline.color_rig import ColorRigFrontEnd

        return ColorRigFrontEnd(cast(Any, source), site, self.settings, self.backend)

    def _is_done(self, folder: Path) -> bool:
        earlier = store.earlier_info(folder)
        if earlier and not self._continues(earlier):
            store.refuse_to_replace(folder, earlier, self.identity)
            return False
        return earlier is not None and earlier.source_extent == self._extent and store.is_whole(folder, earlier)

    def _continues(self, earlier: RunInfo | None) -> bool:
        """Whether that is this very run or, for a series that has grown, its beginning."""
        return earlier is not None and earlier.fingerprint == self._fingerprint(earlier.source_extent)

    def _write(self, folder: Path, overwrite: bool, progress: Callable[[int], object]) -> None:
        # A rig whose series have grown starts over, since its cameras' earlier parts did not end together.
        can_grow = bool(self._extent) and isinstance(self.source, Recording)
        key = next(self.recording.frames(threads=1)).depth.tobytes() if can_grow else None
        file, start = store.CheckpointFile(folder, key), None
        earlier = store.earlier_info(folder) if file.path.exists() and not overwrite else None
        if earlier and self._continues(earlier):
            start = _read_checkpoint(file)
            if earlier.source_extent != self._extent:
                start = self._checked_again(start) if can_grow else None
        if start:
            self.calibration = start.calibration
        resumed = start.timeline if start else None
        with RunWriter(folder, self.info(), resumed, file if self._resumable else None) as writer:
            for step in self.steps(start):
                writer.write(step)
                if len(step.found):
                    progress(int(step.found.frame[-1]))
            (writer.leave_unfinished if self.source.is_being_written() else writer.finish)().result()

    def _checked_again(self, start: Checkpoint) -> Checkpoint | None:
        """A series often begins in an empty shop. If its people now show other poses, it must start over."""
        before = start.calibration
        if before.verdict is None or before.verdict.state == "verified":
            return start
        if not before.hangs_like(now := self.calibration):
            return None
        return start.replace(calibration=before.replace(verdict=now.verdict))

    @cached_property
    def _cache(self) -> DetectionCache | None:
        if self._cache_folder is None:
            return None
        return DetectionCache(self._cache_folder / self._detection_key(self._extent), self._resumable)

    @property
    def _resumable(self) -> bool:
        return self.source.is_resumable and not self._own

    @cached_property
    def _extent(self) -> tuple[int, ...]:
        return self.source.extent()

    @cached_property
    def _detection_config(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", include=set(self.front_end.setting_groups))

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What its run.json will say of the input, the settings and the code."""
        config = {group: value for group, value in self._detection_config.items() if value is not None}
        config["tracker"] = self._tracker.model_dump(mode="json")
        return {"input": self.source.origin, "config": config, "algorithm": algorithm_version()}

    def _detection_key(self, extent: tuple[int, ...]) -> str:
        """With only that much of a source that may grow."""
        if extent not in self._detection_keys:
            source, config = self.source.fingerprint_up_to(extent), self._detection_config
            self._detection_keys[extent] = _digest(algorithm_version(), source, config, self.front_end.identity())
        return self._detection_keys[extent]

    def _fingerprint(self, extent: tuple[int, ...]) -> str:
        return _digest(self._detection_key(extent), self._tracker.model_dump(), self._site_identity)

    @cached_property
    def _site_identity(self) -> object:
        return self._stated.identity()


def is_color_rig(source: Source) -> bool:
    return hasattr(source, "views")


@cache
def algorithm_version() -> str:
    """A digest of the code that decides a run's tables, so that nobody need remember to raise a number."""
    python = (path for package in _DECIDING_PACKAGES for path in (PACKAGE_DIR / package).rglob("*.py"))
    digest = hashlib.sha256()
    for paths in (python, KERNEL_DIR.glob("*.cu*"), NATIVE_DIR.glob("*.[ch]pp")):
        for path in sorted(map(str, paths)):
            digest.update(Path(path).read_bytes())
    return digest.hexdigest()[:16]


def _read_checkpoint(file: store.CheckpointFile) -> Checkpoint:
    try:
        return Checkpoint.model_validate_json(file.read())
    except (ValidationError, TypeError):
        raise store.NeedsOverwrite(f"{file.path}: damaged; start the run again with --overwrite") from None


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
