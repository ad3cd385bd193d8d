"""The front end of one depth camera: its pose, the camera-motion monitor, and a detector of heads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from rgbdgpu.calibrate.motion import MotionMonitor, Outage
from rgbdgpu.calibrate.siting import refuse_other_rooms, site_camera
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.compute import Backend
from rgbdgpu.core.blocks import DetectionBlock, FrameBlock, SourceBlock
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.gaps import Gap, in_order
from rgbdgpu.core.moves import Mount, Move, Pose
from rgbdgpu.core.parallel import Pending, Pool
from rgbdgpu.detect.detector import Detector, DetectorState
from rgbdgpu.detect.model import load_model
from rgbdgpu.detect.own import OwnDetector
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.pipeline.front_end import Calibration, CameraState, FrontEndState
from rgbdgpu.pipeline.settings import PipelineSettings
from rgbdgpu.sources.source import DepthSource

_REASONS = {
    "knocked": "the camera has moved too far to be located; move it back, or track what follows with a site of its own",
    "blocked": "most of the camera's view is blocked; remove what is in front of it, or turn it back to the room",
}
_MOST_PIXELS_A_BLOCK = 1 << 24  # CuPy rounds pinned memory up to a power of two.


class DepthCamera:
    setting_groups = frozenset({"source", "classifier", "calibrate", "watch", "detector", "own_detector"})

    def __init__(
        self,
        source: DepthSource,
        site: Site,
        origin: object,
        settings: PipelineSettings,
        backend: Backend,
        own: OwnDetector | None,
    ) -> None:
        """`origin` is where the site comes from."""
        self._source, self._site, self._origin, self._settings = source, site, origin, settings
        self._backend, self._own, self._model = backend, own, load_model(settings.detector)

    def identity(self) -> object:
        detector = self._own.identity if self._own else self._model.model_dump(exclude={"training"})
        return self._site.identity("camera", "outline", "area", "exclusions"), detector

    def calibrate(self) -> Calibration:
        source, settings, camera = self._source, self._settings, self._source.camera
        survey = Survey(source, settings.calibrate, settings.watch)
        mount, outline, residual_m, verdict, _ = site_camera(survey, source, self._site, self._origin)
        if outline:
            refuse_other_rooms(survey, outline, source.changed_views())
        return Calibration(
            camera=camera, mounts=(mount,), floor_residual_m=residual_m, verdict=verdict, outline=outline
        )

    def blocks(self, after: Bookmark | None) -> Iterator[SourceBlock]:
        size = frames_a_block([self._source.camera], self._settings, self._backend)
        return self._source.blocks(size, after, self._settings.threads, self._backend.host_array)

    def detector(self, calibration: Calibration, state: FrontEndState, pool: Pool) -> "CameraDetector":
        camera, settings, pose = self._source.camera, self._settings, calibration.mounts[0].pose

        def head_detector(pose: Pose, state: DetectorState | None) -> Any:
            if self._own:
                return self._own.at(camera, pose)
            return Detector(
                camera, pose, settings.detector, self._backend, settings.classifier, state, self._model, pool
            )

        own = next(iter(state.cameras), None)
        monitor = MotionMonitor(camera.depth, calibration.outline or pose, settings.watch, own.monitor if own else None)
        # A camera that no longer hangs where the site's frame has it begins with a move.
        mount = own.mount if own else Mount(pose=(calibration.outline and self._site.camera) or pose)
        return CameraDetector(monitor, mount, head_detector, own.detector if own else None, self._site)

    def visibility(self, calibration: Calibration, moves: Sequence[Move]) -> VisibilityMap:
        mount = moves[-1].mount if moves else calibration.mounts[0]
        view = Viewpoint.at("", self._source.camera.depth, np.linalg.inv(mount.world_from_camera))
        max_depth_m = self._settings.detector.points.max_depth_m
        return VisibilityMap(views=(view,), site=self._site, max_depth_m=max_depth_m).prepared()


class CameraDetector:
    """A camera that has moved gets a new detector of heads, since its rays and its background have changed."""

    def __init__(
        self,
        monitor: MotionMonitor,
        mount: Mount,
        head_detector: Callable[[Pose, DetectorState | None], Detector],
        state: DetectorState | None,
        site: Site,
    ) -> None:
        self._monitor, self.mount, self._head_detector, self._site = monitor, mount, head_detector, site
        self._heads = head_detector(mount.pose, state)

    def submit(self, frames: FrameBlock) -> Pending[DetectionBlock]:
        parts: list[tuple[Mount, Pending[DetectionBlock]]] = []
        moves: list[Move] = []
        unseen: list[Gap] = []
        end = 0
        for mount, steady in groupby(self._monitor.check(frames.depth, frames.time_s) if len(frames) else ()):
            first, end = end, end + len(list(steady))
            if isinstance(mount, Outage):
                unseen += [_gap(frames, row, mount) for row in range(first, end)]
                continue
            if mount is not self.mount and mount != self.mount:
                self._heads = self._head_detector(mount.pose, None)
                moves.append(Move(frame=int(frames.frame[first]), time_s=float(frames.time_s[first]), mount=mount))
            self.mount = mount
            parts.append((mount, self._heads.submit(frames.part(first, end))))

        def result() -> DetectionBlock:
            found = DetectionBlock.join([in_world(pending(), mount) for mount, pending in parts])
            gaps = in_order([*frames.gaps, *unseen])  # Only now, since detecting shows which colour is damaged.
            found = replace(found, gaps=gaps, open_gaps=frames.open_gaps, cursor=frames.cursor, moves=moves)
            return on_site(found, self._site)

        return result

    def state(self, cursor: Bookmark | None) -> FrontEndState:
        return FrontEndState(cursor, (CameraState(self.mount, self._monitor.state, self._heads.state()),))


def _gap(frames: FrameBlock, row: int, outage: Outage) -> Gap:
    gap = frames.gap_at(row, "camera", outage.kind, _REASONS[outage.kind])
    if not outage.late_s:
        return gap
    return gap.replace(time_s=gap.time_s - outage.late_s, duration_s=gap.duration_s + outage.late_s)


def in_world(found: DetectionBlock, mount: Mount) -> DetectionBlock:
    xy_m = mount.to_world(found.xy_m)
    return found if xy_m is found.xy_m else replace(found, xy_m=xy_m)


def on_site(found: DetectionBlock, site: Site) -> DetectionBlock:
    return found.where(site.covers(found.xy_m)) if site.area or site.exclusions else found


def frames_a_block(cameras: Sequence[Camera], settings: PipelineSettings, backend: Backend) -> int:
    """Fewer than the backend likes, where large images or many cameras would take too much memory."""
    pixels = sum(camera.depth.width * camera.depth.height for camera in cameras)
    return settings.block_frames or min(backend.block_frames, max(_MOST_PIXELS_A_BLOCK // pixels, 1))
