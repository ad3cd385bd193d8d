"""Track one recording: in a loop, or into a run on disk."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.detect import Detections
from rgbdgpu.detect.model import load_model
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.sight import Sight
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.pipeline.cache import cached
from rgbdgpu.pipeline.checkpoint import Checkpoint, read_checkpoint
from rgbdgpu.pipeline.observer import Observer, Pause
from rgbdgpu.pipeline.survey import Survey, survey
from rgbdgpu.results import store
from rgbdgpu.results.run import Move, Run, RunInfo
from rgbdgpu.results.tables import join_parts, write_part
from rgbdgpu.sources import Recording, open_recording, refuse_inside_recording
from rgbdgpu.track import TrackedFrame, TrackerMemory, make_tracker

_DETECTING = {"source", "classifier", "calibrate", "watch", "detector"}


class Pipeline:
    """Loop over it for each frame's people, or `save` it as a run.

    Without a `site`, the recording's own is used; without a camera pose, the floor is found. Pipelines that are
    given one `cache` folder, and differ only in the tracker, share their detections through it.
    """

    def __init__(
        self,
        recording: Recording | str | Path,
        settings: Settings | None = None,
        site: Site | str | Path | None = None,
        backend: Backend | None = None,
        cache: Path | None = None,
    ) -> None:
        self.settings = settings or load_settings()
        source = self.settings.source
        self.recording = recording if isinstance(recording, Recording) else open_recording(recording, source)
        self.backend = backend or open_backend(self.settings.backend, self.settings.threads)
        self._model, self._cache = load_model(self.settings.detector), cache
        given = site or self.recording.site_file or Site()
        self._stated = given if isinstance(given, Site) else read_site(given)
        self._site_file = None if isinstance(given, Site) else Path(given)

    @property
    def pose(self) -> Pose:
        """At the first frame."""
        return self._survey.pose

    @property
    def site(self) -> Site:
        return self._stated.replace(camera=self.pose)

    def __iter__(self) -> Iterator[TrackedFrame]:
        return (item for item in self._track(Checkpoint()) if isinstance(item, TrackedFrame))

    def save(self, folder: str | Path, overwrite: bool = False, progress: Callable[[int], object] = int) -> Run:
        """Track into `folder`, or carry on there, or find this very run finished. `progress` is told each frame."""
        folder = Path(folder)
        refuse_inside_recording(folder)
        if overwrite or not self._is_done(folder):
            with store.claimed(folder) as work:
                if overwrite or not self._is_done(folder):  # Another process may just have finished it.
                    self._write(folder, work, overwrite, progress)
        store.tidy(folder)
        return Run(folder)

    def _is_done(self, folder: Path) -> bool:
        earlier = store.earlier_info(folder)
        if earlier and earlier.fingerprint != self._fingerprint:
            store.refuse_to_replace(folder, earlier, self._identity)
            return False
        return earlier is not None and store.is_whole(folder, earlier)

    def _write(self, folder: Path, work: Path, overwrite: bool, progress: Callable[[int], object]) -> None:
        recording, path = self.recording, work / store.CHECKPOINT_FILE
        info = RunInfo(
            **self._identity,
            fingerprint=self._fingerprint,
            backend=self.backend.name,
            camera=recording.camera,
            site=self.site,
            site_file=str(self._site_file.absolute()) if self._site_file else None,
            floor_residual_m=self._survey.residual_m,
            pose_doubt=self._survey.doubt,
            start_time=recording.start_time,
            frames=len(recording),
        )
        if overwrite or not (folder / store.INFO_FILE).exists():
            path.unlink(missing_ok=True)
        start = read_checkpoint(path)
        store.write_info(folder, info)
        pause, parts, frames = start.pause, start.parts, []
        for item in self._track(start):
            if isinstance(item, TrackedFrame):
                frames.append(item)
                progress(item.frame)
                continue
            if frames:
                write_part(work, parts, frames)
                parts, frames = parts + 1, []
            pause, memory = item
            Checkpoint(pause, memory, parts).save(path)
        static = join_parts(work, parts, folder)
        outcome = {"frames": max(info.frames, pause.frame + 1), "frames_read": pause.frames_read}
        outcome |= {"moving_tracks": len(static) - sum(static.values()), "static_tracks": sum(static.values())}
        duration_s = pause.bookmark.time_s + 1 / recording.camera.fps if pause.bookmark else 0
        store.write_info(
            folder, info.replace(**outcome, duration_s=duration_s, gaps=pause.gaps, moves=pause.moves, finished=True)
        )

    def _track(self, start: Checkpoint) -> Iterator[TrackedFrame | tuple[Pause, TrackerMemory]]:
        if start.pause.final:
            return
        settings, site = self.settings, self.site

        def observe(pause: Pause) -> Observer:
            return Observer(self.recording, site, self.pose, settings, self.backend, pause)

        def sight_from(mount: Mount) -> Sight:
            return Sight(
                self.recording.camera.depth, mount.world_from_camera, site, settings.detector.points.max_depth_m
            )

        sight = sight_from(start.pause.moves[-1].mount if start.pause.moves else Mount(pose=self.pose))
        tracker = make_tracker(settings.tracker, lambda xy_m, height_m: sight.holds(xy_m, height_m), start.tracker)
        events = (
            cached(self._cache / self._detection_key, observe, start.pause) if self._cache else observe(start.pause)
        )
        for event in events:
            if isinstance(event, Detections):
                yield from tracker.update(event)
            elif isinstance(event, Move):
                sight = sight_from(event.mount)
            else:
                yield from tracker.finish() if event.final else ()
                yield event, tracker.memory

    @cached_property
    def _survey(self) -> Survey:
        return survey(self.recording, self._stated.camera, self._site_file or "the site", self.settings)

    @cached_property
    def _identity(self) -> dict[str, Any]:
        config = self.settings.model_dump(mode="json", include={*_DETECTING, "tracker"})
        return {"input": str(self.recording.path.resolve()), "config": config}

    @cached_property
    def _detection_key(self) -> str:
        config = self.settings.model_dump(mode="json", include=_DETECTING)
        site = self._stated.model_dump(include={"camera", "area", "exclusions"})
        return _digest(self.recording.fingerprint(), config, site, self._model.weights, self._model.bias)

    @cached_property
    def _fingerprint(self) -> str:
        return _digest(self._detection_key, self.settings.tracker.model_dump(), self._stated.model_dump())


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
