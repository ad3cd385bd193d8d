"""One recording from end to end: source -> detect -> track -> results."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.detect import Detector
from rgbdgpu.detect.model import load_model
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.floor import FloorFit, contradiction, find_floor
from rgbdgpu.geometry.sight import Sight
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.results.run import Run, RunInfo
from rgbdgpu.results.writer import is_done, write_info, write_tables
from rgbdgpu.sources import Recording, open_recording, refuse_inside_recording
from rgbdgpu.track import TrackedFrame, link

Progress = Callable[[Iterable[TrackedFrame]], Iterable[TrackedFrame]]


def calibrate(recording: Recording, settings: Settings) -> FloorFit:
    depths = [frame.depth for frame in recording.sample(settings.calibrate.frames)]
    try:
        return find_floor(depths, recording.camera.depth, settings.calibrate)
    except UserError as error:
        raise UserError(f"{recording.path}: {error}") from None


class Pipeline:
    """Loop over it for each frame's people, or `save` it as a run.

    Without a `site`, the recording's own `site.yaml` is used; without a camera pose, the floor is found.
    """

    def __init__(
        self,
        recording: Recording | str | Path,
        settings: Settings | None = None,
        site: Site | str | Path | None = None,
        backend: Backend | None = None,
    ) -> None:
        self.settings = settings or load_settings()
        source = self.settings.source
        self.recording = recording if isinstance(recording, Recording) else open_recording(recording, source)
        self.backend = backend or open_backend(self.settings.backend)
        self._model = load_model(self.settings.detector)
        given = site or self.recording.site_file or Site()
        stated = given if isinstance(given, Site) else read_site(given)
        self.floor: FloorFit | None = None
        """The fit, if the floor had to be found."""
        if stated.camera is None:
            self.floor = calibrate(self.recording, self.settings)
            self.pose = self.floor.pose
        else:
            self.pose = stated.camera
            depths = [frame.depth for frame in self.recording.sample(3)]
            if reason := contradiction(depths, self.recording.camera.depth, self.pose):
                origin = "the site" if given is stated else given
                raise UserError(
                    f"{origin}: the camera pose does not fit {self.recording.path}: {reason}. "
                    "Correct it, or leave it out so that the floor is found"
                )
        self.site = stated.replace(camera=self.pose)

    def __iter__(self) -> Iterator[TrackedFrame]:
        camera, settings = self.recording.camera, self.settings
        detector = Detector(camera, self.pose, settings.detector, self.backend, settings.classifier)
        detections = (found.where(self.site.covers(found.xy_m)) for found in detector.detect(self.recording))
        sight = Sight(camera.depth, self.pose, self.site, settings.detector.points.max_depth_m)
        return link(detections, settings.tracker, sight.holds)

    def save(self, folder: str | Path, overwrite: bool = False, progress: Progress = iter) -> Run:
        """Track into `folder`. If it holds this very run already, that is returned."""
        folder, info = Path(folder), self._info()
        refuse_inside_recording(folder)
        if overwrite or not is_done(folder, info):
            frames = iter(self)
            write_info(folder, info)
            frames_read = write_tables(folder, progress(frames))
            write_info(folder, info.replace(frames_read=frames_read, gaps=self.recording.gaps, finished=True))
        return Run(folder)

    def _info(self) -> RunInfo:
        recording = self.recording
        config = self.settings.model_dump(mode="json", include={"classifier", "calibrate", "detector", "tracker"})
        deciding = [recording.fingerprint(), config, self.site.model_dump(), self._model.weights, self._model.bias]
        return RunInfo(
            input=str(recording.path.resolve()),
            fingerprint=hashlib.sha256(json.dumps(deciding).encode()).hexdigest(),
            config=config,
            backend=self.backend.name,
            camera=recording.camera,
            site=self.site,
            frames=len(recording),
        )
