"""A source's detections in the world frame, in stretches, after each of which the work can be taken up again."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, Protocol

from rgbdgpu.config import Settings
from rgbdgpu.detect import Detections
from rgbdgpu.detect.room import RoomMemory
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.watch import Mount, WatchState
from rgbdgpu.multiview.memory import MultiviewMemory
from rgbdgpu.results.run import Move, RunInfo
from rgbdgpu.sources import Bookmark, Gap, Source, merged
from rgbdgpu.track.identity import InSight

_MOST_FRAMES_A_STRETCH = 2000


@dataclass(frozen=True)
class CameraMemory:
    mount: Mount
    watch: WatchState
    room: RoomMemory


@dataclass(frozen=True)
class Pause:
    """The end of a stretch: all that is known so far, and all that is needed to go on."""

    bookmark: Bookmark | None = None
    frames_read: int = 0
    gaps: tuple[Gap, ...] = ()
    moves: tuple[Move, ...] = ()
    cameras: tuple[CameraMemory, ...] = ()
    """One for each depth camera."""
    multiview: MultiviewMemory | None = None
    final: bool = False

    @property
    def frame(self) -> int:
        """The last one before the pause."""
        return self.bookmark.index if self.bookmark else -1

    def written_into(self, info: RunInfo) -> RunInfo:
        return info.replace(
            frames=max(info.frames, self.frame + 1),
            frames_read=self.frames_read,
            duration_s=self.bookmark.time_s + 1 / info.fps if self.bookmark else 0,
            gaps=self.gaps,
            moves=self.moves,
        )


Event = Detections | Move | Pause
"""A `Move` comes before the first detections that it holds for."""


class Observer(Protocol):
    def observe(self, frames: Iterable[Any]) -> Iterator[Detections | Move | Gap]: ...

    def remembered(self, pause: Pause) -> Pause:
        """Between calls of `observe`: the pause, with all that a new observer needs to carry on exactly."""


class Station(Protocol):
    """All that depends on the kind of source: one depth camera, several, or a rig of colour cameras."""

    setting_groups: frozenset[str]
    """Those that decide its detections."""
    coarse: bool
    """Whether it places people by their silhouettes, and so less exactly than by depth."""

    @property
    def site(self) -> Site:
        """As used, with what was found added to what was stated."""

    def identity(self) -> object:
        """What else decides its detections, as JSON, apart from the source."""

    def facts(self) -> dict[str, Any]:
        """Its fields of `run.json`."""

    def frames(self, after: Bookmark | None, threads: int | None) -> Iterator[Any]:
        """The source's, as its observer takes them."""

    def observer(self, start: Pause) -> Observer: ...

    def sight(self, moves: tuple[Move, ...]) -> InSight: ...


def stretches(source: Source, station: Station, settings: Settings, pause: Pause) -> Iterator[Event]:
    """The events after `pause`. A live source gives None while it has no frame, and that too ends a stretch."""
    observer, frames = station.observer(pause), station.frames(pause.bookmark, settings.threads)
    bookmark = pause.bookmark

    def stretch(first: Any) -> Iterator[Any]:
        nonlocal bookmark
        until_s = time.monotonic() + settings.checkpoint_s
        for frame in islice(chain([first], frames), _MOST_FRAMES_A_STRETCH):
            if frame is None:
                return
            bookmark = frame.bookmark
            yield frame
            if time.monotonic() >= until_s:
                return

    for first in frames:
        count, moves, unseen = 0, [], []
        for event in observer.observe(stretch(first)):
            if isinstance(event, Gap):
                unseen.append(event)
                continue
            count += isinstance(event, Detections)
            moves += [event] if isinstance(event, Move) else []
            yield event
        pause = Pause(bookmark, pause.frames_read + count, pause.gaps, (*pause.moves, *moves))
        gaps = sorted([*source.take_gaps(pause.frame), *unseen], key=lambda gap: gap.frame)
        pause = replace(pause, gaps=tuple(merged([*pause.gaps, *gaps])))
        yield observer.remembered(pause)
    gaps = merged([*pause.gaps, *source.take_gaps()])
    yield Pause(pause.bookmark, pause.frames_read, tuple(gaps), pause.moves, final=True)
