"""The station of one depth camera."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.detect import Detections, Detector
from rgbdgpu.detect.model import load_model
from rgbdgpu.detect.room import RoomMemory
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.mesh import Mesh, read_mesh
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.sight import Sight
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.watch import Mount, Watch
from rgbdgpu.pipeline.observer import CameraMemory, Pause
from rgbdgpu.pipeline.survey import Survey, survey
from rgbdgpu.results.run import Move
from rgbdgpu.sources import Bookmark, DepthSource, Frame, Gap
from rgbdgpu.track.identity import InSight

_LOST = "the camera has moved too far to be located; move it back, or track what follows as a recording of its own"


class DepthCamera:
    setting_groups = frozenset({"source", "classifier", "calibrate", "watch", "detector"})
    coarse = False

    def __init__(self, source: DepthSource, site: Site, origin: object, settings: Settings, backend: Backend) -> None:
        """`origin` is where the site comes from."""
        self._source, self._stated, self._origin = source, site, origin
        self._settings, self._backend, self._model = settings, backend, load_model(settings.detector)

    @property
    def pose(self) -> Pose:
        return self._survey.pose

    @property
    def site(self) -> Site:
        return self._stated.replace(camera=self._survey.pose)

    def identity(self) -> object:
        return self._stated.identity("camera", "area", "exclusions"), self._model.weights, self._model.bias

    def facts(self) -> dict[str, Any]:
        found = self._survey
        return {"camera": self._source.camera, "floor_residual_m": found.residual_m, "pose_doubt": found.doubt}

    def frames(self, after: Bookmark | None, threads: int | None) -> Iterator[Frame]:
        return self._source.frames(after, threads)

    def observer(self, start: Pause) -> "DepthObserver":
        memory = next(iter(start.cameras), None)
        return DepthObserver(self._source.camera, self.site, self._survey.pose, self._settings, self._backend, memory)

    def sight(self, moves: tuple[Move, ...]) -> InSight:
        mount = moves[-1].mount if moves else Mount(pose=self._survey.pose)
        view = Viewpoint.at("", self._source.camera.depth, np.linalg.inv(mount.world_from_camera))
        return Sight([view], self.site, self._mesh, self._settings.detector.points.max_depth_m).holds

    @cached_property
    def _mesh(self) -> Mesh | None:
        return read_mesh(self._stated.mesh) if self._stated.mesh else None

    @cached_property
    def _survey(self) -> Survey:
        return survey(self._source, self._stated.camera, self._origin, self._settings)


class DepthObserver:
    def __init__(
        self, camera: Camera, site: Site, pose: Pose, settings: Settings, backend: Backend, memory: CameraMemory | None
    ) -> None:
        self._camera, self._site, self._settings, self._backend = camera, site, settings, backend
        self._watch = Watch(camera.depth, pose, settings.watch, memory.watch if memory else None)
        self._mount = memory.mount if memory else Mount(pose=pose)
        self._detector = self._new_detector(memory.room if memory else None)

    def observe(self, frames: Iterable[Frame]) -> Iterator[Detections | Move | Gap]:
        for mount, steady in groupby(frames, lambda frame: self._watch.check(frame.depth, frame.time_s)):
            if mount is None:
                yield from map(self._unseen, steady)
                continue
            moved = mount != self._mount
            if moved:
                self._mount = mount
                self._detector = self._new_detector(None)
            for found in self._detector.detect(steady):
                if moved:
                    yield Move(frame=found.frame, time_s=found.time_s, mount=mount)
                    moved = False
                yield self._on_site(found)

    def remembered(self, pause: Pause) -> Pause:
        memory = CameraMemory(self._mount, self._watch.state, self._detector.room())
        return replace(pause, cameras=(*pause.cameras, memory))

    def _on_site(self, found: Detections) -> Detections:
        if (xy_m := self._mount.to_world(found.xy_m)) is not found.xy_m:
            found = replace(found, xy_m=xy_m)
        return found.where(self._site.covers(found.xy_m)) if self._site.area or self._site.exclusions else found

    def _unseen(self, frame: Frame) -> Gap:
        period_s = 1 / self._camera.fps
        return Gap(
            frame=frame.index, time_s=frame.time_s, duration_s=period_s, stream="camera", kind="knocked", reason=_LOST
        )

    def _new_detector(self, room: RoomMemory | None) -> Detector:
        settings = self._settings
        return Detector(self._camera, self._mount.pose, settings.detector, self._backend, settings.classifier, room)
