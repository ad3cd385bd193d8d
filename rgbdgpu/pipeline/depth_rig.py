"""The front end of several depth cameras. Each works alone in its own floor frame, and their detections are fused."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
from pydantic import ValidationError

from rgbdgpu.calibrate.floor.fit import NoFloor
from rgbdgpu.calibrate.motion import unmoved
from rgbdgpu.calibrate.rig.check import RigCheck
from rgbdgpu.calibrate.rig.sightings import DepthClip
from rgbdgpu.compute import Backend
from rgbdgpu.core.blocks import DetectionBlock, SourceBlock
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Bookmark, Detections
from rgbdgpu.core.gaps import GapKind, in_order, lost_views
from rgbdgpu.core.moves import Mount, Move, Pose
from rgbdgpu.core.parallel import Pending, Pool, core_count, ordered_map
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.detect.fusion import fused
from rgbdgpu.detect.own import OwnDetector
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.pipeline.depth_camera import CameraDetector, DepthCamera, frames_a_block, in_world, on_site
from rgbdgpu.pipeline.front_end import Calibration, FrontEndState
from rgbdgpu.pipeline.rig_placement import place_cameras
from rgbdgpu.pipeline.settings import PipelineSettings
from rgbdgpu.sources.rig.depth import DepthRig, DepthRigBlock
from rgbdgpu.sources.rig.document import RgbdCamera

_HEADS_M, _STEP_M = (0.9, 2.0), 0.25
_IMAGES_TO_COMPARE, _LEAST_MOMENTS = 160, 40
_POSE_BY_HAND = (
    "`pose: {x_m: .., y_m: .., heading_deg: .., %s}` beside its recording in the rig's file, where a rough place and "
    "heading will do"
)


class DepthRigFrontEnd:
    setting_groups = DepthCamera.setting_groups

    def __init__(
        self, rig: DepthRig, site: Site, settings: PipelineSettings, backend: Backend, own: OwnDetector | None = None
    ) -> None:
        self._rig, self._settings, self._backend, self._site = rig, settings, backend, site
        origins = [f"{rig.file}, camera {name}" for name in rig.names]
        self._stated = [_stated(*camera) for camera in zip(rig.document.cameras, origins, strict=True)]
        self._cameras = [
            DepthCamera(recording, Site(camera=pose), rig.file.name, settings, backend, own)
            for recording, (pose, _) in zip(rig.recordings, self._stated, strict=True)
        ]

    def identity(self) -> object:
        site = self._site.identity("area", "exclusions", "outline"), self._site.is_drawn
        return site, [camera.identity() for camera in self._cameras]

    def calibrate(self, replaces_wrong: bool = False) -> Calibration:
        """A camera that cannot be placed is parked, and a wrong pose is kept. Either contradicts the calibration."""
        rig, threads = self._rig, self._settings.threads or core_count()
        alone = list(ordered_map(self._alone, range(len(self._cameras)), threads))
        verdicts = [own.verdict.about(f"camera {n}") for n, own in zip(rig.names, alone, strict=True) if own.verdict]
        mounts = [own.mounts[0].replace(**place) for own, (_, place) in zip(alone, self._stated, strict=True)]
        placements, refusal = place_cameras(
            rig, alone, mounts, self._site, self._settings, self._backend, replaces_wrong
        )
        rig.set_offsets([own.offset_s for own in placements])
        as_stated, mounts = mounts, [own.mount for own in placements]
        views = self._views(mounts)
        if not any(verdict.contradiction for verdict in verdicts):
            verdicts += [self._explained(refusal, as_stated)] if refusal else self._verdicts(views)
        residual_m = max((own.floor_residual_m for own in alone if own.floor_residual_m is not None), default=None)
        return Calibration(
            views=views,
            mounts=tuple(mounts),
            placements=tuple(placements),
            first_outline=alone[0].outline and alone[0].outline.seen_from(mounts[0]),
            floor_residual_m=residual_m,
            verdict=Verdict.worst(verdicts),
        )

    def _alone(self, camera: int) -> Calibration:
        try:
            return self._cameras[camera].calibrate()
        except NoFloor as fault:
            subject = f"{self._rig.file}, camera {self._rig.names[camera]}"
            raise NoFloor(fault.reason, fault.guess, subject, _POSE_BY_HAND) from None

    def _verdicts(self, views: Sequence[Viewpoint]) -> list[Verdict]:
        """Of the cameras together."""
        self._refuse_area_unseen(views)
        return [self.check(views).verdict()] if len(views) > 1 else []

    def _explained(self, refusal: Verdict, stated: Sequence[Mount]) -> Verdict:
        """Poses that seem wrong may only have been given to the wrong cameras."""
        are_stated = len(stated) > 1 and all(place for _, place in self._stated)
        return refusal.replace(reason=(are_stated and self.check(self._views(stated)).exchanged()) or refusal.reason)

    def check(self, views: Sequence[Viewpoint]) -> RigCheck:
        rig = self._rig
        times_s, depths = rig.moments(max(_IMAGES_TO_COMPARE // len(views), _LEAST_MOMENTS))

        def clip(camera: int, own: Iterable[np.ndarray | None]) -> DepthClip:
            """Without the images from after a knock, for which the stated pose no longer holds."""
            lens, images = rig.recordings[camera].camera.depth, list(own)
            kept = set(map(id, unmoved([image for image in images if image is not None], lens, self._settings.watch)))
            return DepthClip([image if id(image) in kept else None for image in images], lens, views[camera])

        clips = list(starmap(clip, enumerate(depths)))
        return RigCheck(views, times_s, clips, rig.fps, lambda camera, at_s: clip(camera, rig.depths_at(camera, at_s)))

    def blocks(self, after: Bookmark | None) -> Iterator[SourceBlock]:
        size = frames_a_block([recording.camera for recording in self._rig.recordings], self._settings, self._backend)
        return self._rig.blocks(size, after, self._settings.threads, self._backend.host_array)

    def detector(self, calibration: Calibration, state: FrontEndState, pool: Pool) -> "DepthRigDetector":
        cameras = [
            camera.detector(Calibration(mounts=(mount,)), FrontEndState(cameras=state.cameras[view : view + 1]), pool)
            for view, (camera, mount) in enumerate(zip(self._cameras, calibration.mounts, strict=True))
        ]
        return DepthRigDetector(self._rig, cameras, calibration.mounts, self._site)

    def visibility(self, calibration: Calibration, moves: Sequence[Move]) -> VisibilityMap:
        latest = {move.view: move.mount for move in moves}
        views = self._views([latest.get(view, mount) for view, mount in enumerate(calibration.mounts)])
        max_depth_m = self._settings.detector.points.max_depth_m
        return VisibilityMap(views=views, site=self._site, max_depth_m=max_depth_m).prepared()

    def _refuse_area_unseen(self, views: Sequence[Viewpoint]) -> None:
        ranges_m = np.arange(_STEP_M, self._settings.detector.points.max_depth_m, _STEP_M)[:, None, None]
        seen_m = (view.position_m + ranges_m * view.shrunk(8).rays().reshape(-1, 3) for view in views)
        heads_m = (own_m[(_HEADS_M[0] < own_m[..., 2]) & (own_m[..., 2] < _HEADS_M[1])] for own_m in seen_m)
        if self._site.area and not any(self._site.covers(own_m[:, :2]).any() for own_m in heads_m):
            raise UserError(
                f"{self._rig.path}: no camera can see a head in the site's area; give its corners in metres, in the "
                "frame of the cameras' poses"
            )

    def _views(self, mounts: Sequence[Mount]) -> tuple[Viewpoint, ...]:
        return tuple(
            Viewpoint.at(name, recording.camera.depth, np.linalg.inv(mount.world_from_camera))
            for name, recording, mount in zip(self._rig.names, self._rig.recordings, mounts, strict=True)
        )


class DepthRigDetector:
    def __init__(self, rig: DepthRig, cameras: list[CameraDetector], first_mounts: Sequence[Mount], site: Site) -> None:
        self._cameras, self._first_mounts, self._site = cameras, first_mounts, site
        self._names, self._period_s = rig.names, 1 / rig.fps
        self._eyes_m = [self._in_rig(view, own.mount).world_from_camera[:3, 3] for view, own in enumerate(cameras)]

    def submit(self, frames: DepthRigBlock) -> Pending[DetectionBlock]:
        """The cameras are detected side by side."""
        pending = [camera.submit(view) for camera, view in zip(self._cameras, frames.views, strict=True)]
        return lambda: self._joined(frames, [result() for result in pending])

    def state(self, cursor: Bookmark | None) -> FrontEndState:
        return FrontEndState(cursor, tuple(own for camera in self._cameras for own in camera.state(None).cameras))

    def _joined(self, frames: DepthRigBlock, views: list[DetectionBlock]) -> DetectionBlock:
        seen: list[dict[int, Detections]] = [{} for _ in range(len(frames))]
        lost: list[dict[int, tuple[GapKind, str]]] = [{} for _ in range(len(frames))]
        moves: list[list[tuple[int, Mount]]] = [[] for _ in range(len(frames))]
        spans = [{"frame": f, "time_s": t} for f, t in zip(frames.frame.tolist(), frames.time_s.tolist(), strict=True)]
        gaps = list(frames.gaps)
        for view, found in enumerate(views):
            row_of = dict(zip(frames.views[view].frame.tolist(), frames.rows[view], strict=True))
            for own in in_world(found, self._first_mounts[view]):
                seen[row_of[own.frame]][view] = own
            for move in found.moves:
                moves[row_of[move.frame]].append((view, self._in_rig(view, move.mount)))
            for gap in found.gaps:
                reason = f"camera {self._names[view]}: {gap.reason}"
                if gap.unobserved:
                    lost[row_of[gap.frame]][view] = gap.kind, reason
                else:
                    gaps.append(gap.replace(**spans[row_of[gap.frame]], reason=reason))
        heads, rig_moves = [], []
        for row, span in enumerate(spans):
            for view, mount in moves[row]:
                rig_moves.append(Move(**span, mount=mount, view=view))
                self._eyes_m[view] = mount.world_from_camera[:3, 3]
            gaps += lost_views({**span, "duration_s": self._period_s}, lost[row], bool(seen[row]))
            if seen[row]:
                sightings = [(own, self._eyes_m[view]) for view, own in seen[row].items()]
                heads.append(fused(sightings, **span, skew_s=frames.skew_s[row]))
        found = on_site(DetectionBlock.of(heads), self._site)
        return replace(found, gaps=in_order(gaps), open_gaps=frames.open_gaps, cursor=frames.cursor, moves=rig_moves)

    def _in_rig(self, view: int, own: Mount) -> Mount:
        """From a mount in that camera's first floor frame."""
        first = self._first_mounts[view]
        return Mount.from_matrix(first.world_from_camera @ first.pose.camera_from_world @ own.world_from_camera)


def _stated(camera: RgbdCamera, origin: str) -> tuple[Pose | None, dict[str, Any]]:
    """The pose over the floor, unless that is to be found, and the other fields of the camera's `Mount`."""
    if place := camera.pose:
        return place.over_floor(origin), {"turn_deg": place.heading_deg, "shift_m": (place.x_m, place.y_m)}
    if not camera.rotation:
        return None, {}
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
