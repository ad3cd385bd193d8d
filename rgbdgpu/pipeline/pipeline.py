"""Track one recording: in a loop, or into a run on disk."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.pipeline.cache import cached
from rgbdgpu.pipeline.checkpoint import Checkpoint, read_checkpoint
from rgbdgpu.pipeline.observer import Pause, stretches
from rgbdgpu.pipeline.stations import station_for
from rgbdgpu.pipeline.tracking import Tracking
from rgbdgpu.results import store
from rgbdgpu.results.run import Run, RunInfo
from rgbdgpu.results.tables import join_parts, write_part
from rgbdgpu.sources import Recording, Source, open_source, refuse_inside_recording
from rgbdgpu.track import TrackedFrame, TrackerMemory


class Pipeline:
    """Loop over it for each frame's people, or `save` it as a run.

    Without a `site`, the recording's own is used; without a camera pose, the floor is found. Pipelines that are
    given one `cache` folder, and differ only in the tracker, share their detections through it.
    """

    def __init__(
        self,
        source: Source | str | Path,
        settings: Settings | None = None,
        site: Site | str | Path | None = None,
        backend: Backend | None = None,
        cache: Path | None = None,
    ) -> None:
        self.settings = settings or load_settings()
        self.source = open_source(source, self.settings.source) if isinstance(source, str | Path) else source
        self.backend, self._cache = backend or open_backend(self.settings.backend, self.settings.threads), cache
        given = site or self.source.site_file or Site()
        self._stated = given if isinstance(given, Site) else read_site(given)
        self._site_file = None if isinstance(given, Site) else Path(given)
        origin = self._site_file or "the site"
        self.station = station_for(self.source, self._stated, origin, self.settings, self.backend)

    @property
    def recording(self) -> Recording:
        """The source, for work that needs one depth camera."""
        if not isinstance(self.source, Recording):
            raise UserError(f"{self.source.path}: this takes the recording of one RGB-D camera, not a rig")
        return self.source

    @property
    def pose(self) -> Pose:
        """Of the one camera, at the first frame."""
        if self.site.camera is None:
            raise UserError(f"{self.source.path}: a rig has no single pose")
        return self.site.camera

    @property
    def site(self) -> Site:
        return self.station.site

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

    def info(self) -> RunInfo:
        """Of its run, before the first frame."""
        return RunInfo(
            **self._identity,
            **self.station.facts(),
            fingerprint=self._fingerprint,
            backend=self.backend.name,
            site=self.site,
            site_file=str(self._site_file.absolute()) if self._site_file else None,
            start_time=self.source.start_time,
            fps=self.source.fps,
            frames=len(self.source),
        )

    def _is_done(self, folder: Path) -> bool:
        earlier = store.earlier_info(folder)
        if earlier and earlier.fingerprint != self._fingerprint:
            store.refuse_to_replace(folder, earlier, self._identity)
            return False
        return earlier is not None and store.is_whole(folder, earlier)

    def _write(self, folder: Path, work: Path, overwrite: bool, progress: Callable[[int], object]) -> None:
        info, path = self.info(), work / store.CHECKPOINT_FILE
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
        store.write_info(folder, pause.written_into(info).counting(static).replace(finished=True))

    def _track(self, start: Checkpoint) -> Iterator[TrackedFrame | tuple[Pause, TrackerMemory]]:
        if start.pause.final:
            return
        observe = partial(stretches, self.source, self.station, self.settings)
        tracking = Tracking(self.station, self.settings.tracker, start)
        events = (
            cached(self._cache / self._detection_key, observe, start.pause) if self._cache else observe(start.pause)
        )
        for event in events:
            yield from tracking.take(event)
            if isinstance(event, Pause):
                yield event, tracking.tracker.memory

    @cached_property
    def _identity(self) -> dict[str, Any]:
        config = self.settings.model_dump(mode="json", include={*self.station.setting_groups, "tracker"})
        return {"input": str(self.source.path.resolve()), "config": config}

    @cached_property
    def _detection_key(self) -> str:
        config = self.settings.model_dump(mode="json", include=set(self.station.setting_groups))
        return _digest(self.source.fingerprint(), config, self.station.identity())

    @cached_property
    def _fingerprint(self) -> str:
        return _digest(self._detection_key, self.settings.tracker.model_dump(), self._stated.identity())


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
