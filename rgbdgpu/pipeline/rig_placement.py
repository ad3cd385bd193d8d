"""Detect heads in a few minutes of an RGB-D rig's footage, however long that is, and place its cameras by them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from rgbdgpu.calibrate.floor.cloud import Cloud, room_and_movers
from rgbdgpu.calibrate.motion import MonitorSettings, mount_in, unmoved
from rgbdgpu.calibrate.rig.heads import Heads
from rgbdgpu.calibrate.rig.placement import RigPlacer, Stated
from rgbdgpu.compute import Backend
from rgbdgpu.core.blocks import DetectionBlock, FrameBlock
from rgbdgpu.core.frames import Frame, no_color
from rgbdgpu.core.parallel import Pool, T, chunks, core_count, ordered_map
from rgbdgpu.core.placement import Placement
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.outline import Outline
from rgbdgpu.geometry.pose import Mount, apart_m
from rgbdgpu.geometry.site import Site
from rgbdgpu.pipeline.depth_camera import DepthCamera, frames_a_block
from rgbdgpu.pipeline.front_end import Calibration, FrontEndState
from rgbdgpu.pipeline.settings import PipelineSettings
from rgbdgpu.sources.rig.depth import DepthRig

_FPS, _WINDOW_S, _MOST_WINDOWS, _SCANS, _ROOM_FRAMES = 5.0, 80.0, 4, 200, 12
_RESTATED_M = 0.01


def place_cameras(
    rig: DepthRig,
    alone: Sequence[Calibration],
    mounts: Sequence[Mount],
    site: Site,
    settings: PipelineSettings,
    backend: Backend,
    replaces_wrong: bool,
) -> tuple[list[Placement], Verdict | None]:
    """`alone` has each camera by itself, and `mounts` as the rig file does. Also gives a refusal, if any."""
    stated = [
        Stated(
            name,
            mount,
            bool(own.pose or own.rotation),
            own.offset_s or 0,
            1 / recording.fps,
            bool(site.is_drawn and own.uncertainty),
        )
        for name, mount, own, recording in zip(rig.names, mounts, rig.document.cameras, rig.recordings, strict=True)
    ]
    first = stated[0]
    located = _in_outline(first, alone[0].outline, site.outline, settings.watch) if site.outline else first
    stated[0] = located or first
    if len(stated) == 1 or (not settings.calibrate.refine and all(own.has_pose for own in stated)):
        placements = [Placement(mount=own.mount, offset_s=own.offset_s, group=n) for n, own in enumerate(stated)]
        refusal = None
    else:
        rig.set_offsets(())
        placer = HeadSampler(rig, alone, settings, backend).placer(stated, site.is_drawn, replaces_wrong)
        placements, refusal = placer.placements(), placer.verdict()
    if not located:
        reason = (
            f"its first camera, {first.name}, does not show the room that the site's outline remembers, so the drawing "
            "would lie in the wrong place. List the cameras in their earlier order, or move that one back; or delete "
            "the outline, and check the drawing with 'rgbdgpu site'"
        )
        refusal = Verdict(state="contradicted", reason=reason)
    return placements, refusal


def _in_outline(first: Stated, seen: Outline | None, known: Outline, settings: MonitorSettings) -> Stated | None:
    """Where the first camera hangs in the frame of the site's drawing. A pose that was stated since then goes first."""
    then = first.mount.replace(pose=known.mount.pose).world_from_camera
    if first.has_pose and apart_m(then, known.mount.world_from_camera) > _RESTATED_M:
        return first
    if not (today := mount_in(known, seen, settings) if seen else known.mount):
        return None
    return first._replace(mount=today.replace(pose=first.mount.pose), has_pose=True)


class HeadSampler:
    """It takes the built-in detector, since a user's own may count on being given each frame once."""

    def __init__(
        self, rig: DepthRig, alone: Sequence[Calibration], settings: PipelineSettings, backend: Backend
    ) -> None:
        self._rig, self._alone, self._settings, self._backend = rig, alone, settings, backend
        self._cameras = [DepthCamera(own, Site(), rig.file, settings, backend, None) for own in rig.recordings]
        self._strides = [max(round(own.fps / _FPS), 1) for own in rig.recordings]
        self._room, self._in_window = cache(self._read_room), cache(self._detect_window)

    def placer(self, stated: Sequence[Stated], is_drawn: bool, replaces_wrong: bool) -> RigPlacer:
        """From the busiest window. If that leaves cameras wanting, also from those in which they see most people."""
        count = max(round(len(self._rig) / self._rig.fps / _WINDOW_S), 1)
        busy = self._people_in_windows(count) if count > 1 else np.zeros((len(stated), 1))
        windows = [int(np.sqrt(busy).sum(axis=0).argmax())]
        placer = RigPlacer(stated, self.heads(windows, count), is_drawn, replaces_wrong)
        if count == 1 or not (wanting := placer.wanting()):
            return placer
        order = np.lexsort((-np.sqrt(busy).sum(axis=0), -np.sqrt(busy[wanting]).sum(axis=0))).tolist()
        windows = [*dict.fromkeys(windows + order)][:_MOST_WINDOWS]
        return RigPlacer(stated, self.heads(sorted(windows), count), is_drawn, replaces_wrong)

    def heads(self, windows: Sequence[int], count: int) -> list[Heads]:
        """In these of `count` equal windows."""
        length_s = len(self._rig) / self._rig.fps / count

        def own(camera: int) -> Heads:
            spans_s = [(window * length_s, (window + 1) * length_s - 1e-6) for window in windows]
            return self._as_heads(camera, DetectionBlock.join([self._in_window(camera, span) for span in spans_s]))

        return self._side_by_side(own)

    def _people_in_windows(self, count: int) -> np.ndarray:
        """(cameras, windows), going by single frames that are spread over the recording."""
        scans = min(_SCANS, 8 * count)
        shares = (np.arange(scans) + 0.5) / scans
        times_s = (shares * len(self._rig) / self._rig.fps).tolist()

        def own(camera: int) -> np.ndarray:
            frames = zip(times_s, self._rig.depths_at(camera, times_s), strict=True)
            read = ((time_s, depth) for time_s, depth in frames if depth is not None)
            heads = self._as_heads(camera, self._detect(camera, read))
            return np.bincount((shares[np.searchsorted(times_s, heads.time_s)] * count).astype(int), minlength=count)

        return np.array(self._side_by_side(own))

    def _side_by_side(self, work: Callable[[int], T]) -> list[T]:
        return list(ordered_map(work, range(len(self._cameras)), self._settings.threads or core_count()))

    def _as_heads(self, camera: int, found: DetectionBlock) -> Heads:
        step_s = self._strides[camera] / self._rig.recordings[camera].fps
        return Heads.of(found, self._alone[camera].mounts[0].pose, self._room(camera), step_s)

    def _read_room(self, camera: int) -> Cloud:
        recording = self._rig.recordings[camera]
        depths, lens = [frame.depth for frame in recording.sample(_ROOM_FRAMES)], recording.camera.depth
        return room_and_movers(unmoved(depths, lens, self._settings.watch), lens)[0]

    def _detect_window(self, camera: int, span_s: tuple[float, float]) -> DetectionBlock:
        return self._detect(camera, self._rig.depths_between(camera, span_s, self._strides[camera]))

    def _detect(self, camera: int, depths: Iterable[tuple[float, np.ndarray]]) -> DetectionBlock:
        """In the floor frame that the camera has at first, also after a knock."""
        own = self._rig.recordings[camera].camera
        detector = self._cameras[camera].detector(self._alone[camera], FrontEndState(), Pool(1))
        frames = (Frame(index, time_s, depth, no_color) for index, (time_s, depth) in enumerate(_rising(depths)))
        blocks = (
            FrameBlock.of(some, own.depth.shape, 1 / own.fps, self._backend.host_array)
            for some in chunks(frames, frames_a_block([own], self._settings, self._backend))
        )
        return DetectionBlock.join([detector.submit(block)() for block in blocks])


def _rising(depths: Iterable[tuple[float, np.ndarray]]) -> Iterator[tuple[float, np.ndarray]]:
    """Without frames that are repeated or out of order."""
    last_s = -math.inf
    for time_s, depth in depths:
        if time_s > last_s:
            yield (last_s := time_s), depth
