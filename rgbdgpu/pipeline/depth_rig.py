"""The station of several depth cameras. Each works alone in its own floor frame, and their detections are fused."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import ValidationError

from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.detect import Detections
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.mesh import Mesh, read_mesh
from rgbdgpu.geometry.overlap import Depths, disagreement
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.sight import Sight
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.watch import Mount, unmoved
from rgbdgpu.parallel import chunks
from rgbdgpu.pipeline.depth_camera import DepthCamera, DepthObserver
from rgbdgpu.pipeline.fusion import fused
from rgbdgpu.pipeline.observer import Pause
from rgbdgpu.results.run import Move
from rgbdgpu.sources import Bookmark, Gap, Recording
from rgbdgpu.sources.rig import DepthRig, DepthRigFrame
from rgbdgpu.sources.rig.document import RgbdCamera
from rgbdgpu.track.identity import InSight

_BATCHES_A_TURN = 2
_HEADS_M, _STEP_M = (0.9, 2.0), 0.25
_FRAMES_TO_COMPARE, _MOMENTS_TO_COMPARE = 5, 40


class DepthRigStation:
    setting_groups = DepthCamera.setting_groups
    coarse = False

    def __init__(self, rig: DepthRig, site: Site, settings: Settings, backend: Backend) -> None:
        self._rig, self._settings, self._backend, self.site = rig, settings, backend, site
        origins = [f"{rig.file}, camera {name}" for name in rig.names]
        self._stated = [_stated(*camera) for camera in zip(rig.document.cameras, origins, strict=True)]
        self._cameras = [
            DepthCamera(recording, Site(camera=pose), origin, settings, backend)
            for recording, (pose, _), origin in zip(rig.recordings, self._stated, origins, strict=True)
        ]

    def identity(self) -> object:
        return self.site.identity("area", "exclusions"), [camera.identity() for camera in self._cameras]

    def facts(self) -> dict[str, Any]:
        views, own = self._views(()), [camera.facts() for camera in self._cameras]
        self._refuse_area_unseen(views)
        doubts = [
            f"camera {view.name}: {facts['pose_doubt']}"
            for view, facts in zip(views, own, strict=True)
            if facts["pose_doubt"]
        ]
        rooms = [
            self._usable(own, [frame.depth for frame in own.sample(_FRAMES_TO_COMPARE)]) for own in self._rig.recordings
        ]
        moments = list(map(self._usable, self._rig.recordings, self._rig.moments(_MOMENTS_TO_COMPARE)))
        doubts += filter(None, [disagreement(views, rooms, moments)])
        residuals_m = [facts["floor_residual_m"] for facts in own if facts["floor_residual_m"] is not None]
        return {
            "views": views,
            "floor_residual_m": max(residuals_m, default=None),
            "pose_doubt": "; ".join(doubts) or None,
        }

    def frames(self, after: Bookmark | None, threads: int | None) -> Iterator[DepthRigFrame]:
        return self._rig.frames(after, threads)

    def observer(self, start: Pause) -> "DepthRigObserver":
        observers = [
            camera.observer(Pause(cameras=start.cameras[view : view + 1])) for view, camera in enumerate(self._cameras)
        ]
        turn = _BATCHES_A_TURN * self._backend.lanes * self._backend.batch_frames
        return DepthRigObserver(self._rig, observers, self._mounts(()), self._mounts(start.moves), self.site, turn)

    def sight(self, moves: tuple[Move, ...]) -> InSight:
        return Sight(self._views(moves), self.site, self._mesh, self._settings.detector.points.max_depth_m).holds

    @cached_property
    def _mesh(self) -> Mesh | None:
        return read_mesh(self.site.mesh) if self.site.mesh else None

    def _refuse_area_unseen(self, views: Sequence[Viewpoint]) -> None:
        ranges_m = np.arange(_STEP_M, self._settings.detector.points.max_depth_m, _STEP_M)[:, None, None]
        seen_m = (view.position_m + ranges_m * view.shrunk(8).rays().reshape(-1, 3) for view in views)
        heads_m = (own_m[(_HEADS_M[0] < own_m[..., 2]) & (own_m[..., 2] < _HEADS_M[1])] for own_m in seen_m)
        if self.site.area and not any(self.site.covers(own_m[:, :2]).any() for own_m in heads_m):
            raise UserError(
                f"{self._rig.path}: no camera can see a head in the site's area; give its corners in metres, in the "
                "frame of the cameras' poses"
            )

    def _usable(self, recording: Recording, depths: Sequence[np.ndarray | None]) -> Depths:
        """Without those from after a knock, for which the stated pose no longer holds."""
        lens, present = recording.camera.depth, [depth for depth in depths if depth is not None]
        kept = set(map(id, unmoved(present, lens, self._settings.watch)))
        return Depths([depth if id(depth) in kept else None for depth in depths], lens.unit_m)

    def _mounts(self, moves: tuple[Move, ...]) -> list[Mount]:
        cameras = zip(self._cameras, self._stated, strict=True)
        mounts = [Mount(pose=camera.pose, **place) for camera, (_, place) in cameras]
        for move in moves:
            mounts[move.view] = move.mount
        return mounts

    def _views(self, moves: tuple[Move, ...]) -> tuple[Viewpoint, ...]:
        return tuple(
            Viewpoint.at(name, recording.camera.depth, np.linalg.inv(mount.world_from_camera))
            for name, recording, mount in zip(self._rig.names, self._rig.recordings, self._mounts(moves), strict=True)
        )


class DepthRigObserver:
    def __init__(
        self,
        rig: DepthRig,
        observers: list[DepthObserver],
        first_mounts: list[Mount],
        mounts: list[Mount],
        site: Site,
        frames_a_turn: int,
    ) -> None:
        self._observers, self._first_mounts, self._site = observers, first_mounts, site
        self._names, self._eyes_m = rig.names, [mount.world_from_camera[:3, 3] for mount in mounts]
        self._frames_a_turn, self._period_s = frames_a_turn, 1 / rig.fps

    def observe(self, frames: Iterable[DepthRigFrame]) -> Iterator[Detections | Move | Gap]:
        """The cameras take turns, so that few frames wait in memory, however long one of them is absent."""
        for some in chunks(frames, self._frames_a_turn):
            events = [
                iter(list(observer.observe([own for frame in some if (own := frame.frames[view])])))
                for view, observer in enumerate(self._observers)
            ]
            for frame in some:
                yield from self._joined(frame, events)

    def remembered(self, pause: Pause) -> Pause:
        for observer in self._observers:
            pause = observer.remembered(pause)
        return pause

    def _joined(
        self, frame: DepthRigFrame, events: list[Iterator[Detections | Move | Gap]]
    ) -> Iterator[Detections | Move | Gap]:
        sightings, lost = [], []
        for view in (view for view, own in enumerate(frame.frames) if own):
            first = self._first_mounts[view]
            while isinstance(event := next(events[view]), Move):
                mount = Mount.from_matrix(
                    first.world_from_camera @ first.pose.camera_from_world @ event.mount.world_from_camera
                )
                yield Move(frame=frame.index, time_s=frame.time_s, mount=mount, view=view)
                self._eyes_m[view] = mount.world_from_camera[:3, 3]
            if isinstance(event, Gap):
                lost.append(f"camera {self._names[view]}: {event.reason}")
            else:
                sightings.append((replace(event, xy_m=first.to_world(event.xy_m)), self._eyes_m[view]))
        if lost:
            span = {"frame": frame.index, "time_s": frame.time_s, "duration_s": self._period_s, "kind": "knocked"}
            yield Gap.model_validate({**span, "stream": "view" if sightings else "camera", "reason": "; ".join(lost)})
        if sightings:
            found = fused(sightings, frame.index, frame.time_s, frame.skew_s)
            yield found.where(self._site.covers(found.xy_m)) if self._site.area or self._site.exclusions else found


def _stated(camera: RgbdCamera, origin: str) -> tuple[Pose | None, dict[str, Any]]:
    """The pose over the floor, unless that is to be found, and the other fields of the camera's `Mount`."""
    if place := camera.pose:
        return place.over_floor(origin), {"turn_deg": place.heading_deg, "shift_m": (place.x_m, place.y_m)}
    camera_from_world = np.eye(4)
    camera_from_world[:3, :3], camera_from_world[:3, 3] = camera.rotation, camera.translation_m
    world_from_camera = np.linalg.inv(camera_from_world)
    try:
        mount = Mount.from_matrix(world_from_camera)
    except ValidationError:
        raise UserError(
            f"{origin}: the pose puts it at z = {world_from_camera[2, 3]:.4g}, or makes it look at the ceiling; give "
            "metres, with the floor at z = 0 and z up, leading from the world to the camera (Xc = R X + t)"
        ) from None
    return mount.pose, {"turn_deg": mount.turn_deg, "shift_m": mount.shift_m}
