"""A recording's detections in the world frame, in stretches, after each of which the work can be taken up again."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice

from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.detect import Detections, Detector
from rgbdgpu.detect.room import RoomMemory
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.watch import Mount, Watch, WatchState
from rgbdgpu.results.run import Move
from rgbdgpu.sources import Bookmark, Frame, Gap, Recording, merged

_MOST_FRAMES_A_STRETCH = 2000
_LOST = "the camera has moved too far to be located; move it back, or track what follows as a recording of its own"


@dataclass(frozen=True)
class Pause:
    """The end of a stretch: all that is known so far, and all that is needed to go on."""

    bookmark: Bookmark | None = None
    frames_read: int = 0
    gaps: tuple[Gap, ...] = ()
    moves: tuple[Move, ...] = ()
    watch: WatchState | None = None
    room: RoomMemory | None = None
    final: bool = False

    @property
    def frame(self) -> int:
        """The last one before the pause."""
        return self.bookmark.index if self.bookmark else -1


Event = Detections | Move | Pause
"""A `Move` comes before the first detections that it holds for."""


class Observer:
    def __init__(
        self, recording: Recording, site: Site, pose: Pose, settings: Settings, backend: Backend, start: Pause
    ) -> None:
        self._recording, self._site, self._settings, self._backend = recording, site, settings, backend
        self._start, self._bookmark = start, start.bookmark
        self._watch = Watch(recording.camera.depth, pose, settings.watch, start.watch)
        self._mount = start.moves[-1].mount if start.moves else Mount(pose=pose)
        self._detector = self._new_detector(start.room)

    def __iter__(self) -> Iterator[Event]:
        recording, pause = self._recording, self._start
        frames = recording.frames(pause.bookmark, self._settings.threads)
        for first in frames:
            count, moves, unseen = 0, [], []
            for event in self._observe(self._stretch(chain([first], frames))):
                if isinstance(event, Gap):
                    unseen.append(event)
                    continue
                count += isinstance(event, Detections)
                moves += [event] if isinstance(event, Move) else []
                yield event
            pause = Pause(self._bookmark, pause.frames_read + count, pause.gaps, (*pause.moves, *moves))
            gaps = sorted([*recording.take_gaps(pause.frame), *unseen], key=lambda gap: gap.frame)
            pause = replace(pause, gaps=tuple(merged([*pause.gaps, *gaps])))
            yield replace(pause, watch=self._watch.state, room=self._detector.room())
        gaps = merged([*pause.gaps, *recording.take_gaps()])
        yield replace(pause, gaps=tuple(gaps), watch=None, room=None, final=True)

    def _stretch(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        until_s = time.monotonic() + self._settings.checkpoint_s
        for frame in islice(frames, _MOST_FRAMES_A_STRETCH):
            self._bookmark = frame.bookmark
            yield frame
            if time.monotonic() >= until_s:
                return

    def _observe(self, frames: Iterable[Frame]) -> Iterator[Detections | Move | Gap]:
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

    def _on_site(self, found: Detections) -> Detections:
        if (xy_m := self._mount.to_world(found.xy_m)) is not found.xy_m:
            found = replace(found, xy_m=xy_m)
        return found.where(self._site.covers(found.xy_m)) if self._site.area or self._site.exclusions else found

    def _unseen(self, frame: Frame) -> Gap:
        period_s = 1 / self._recording.camera.fps
        return Gap(
            frame=frame.index, time_s=frame.time_s, duration_s=period_s, stream="camera", kind="knocked", reason=_LOST
        )

    def _new_detector(self, room: RoomMemory | None) -> Detector:
        camera, settings = self._recording.camera, self._settings
        return Detector(camera, self._mount.pose, settings.detector, self._backend, settings.classifier, room)
