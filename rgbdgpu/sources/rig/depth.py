"""A rig of RGB-D cameras: their recordings, on one clock."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from rgbdgpu.core.blocks import Allocate, FrameBlock, SourceBlock
from rgbdgpu.core.contents import Contents
from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Bookmark, Frame, Position, no_color
from rgbdgpu.core.gaps import Gap, GapLog
from rgbdgpu.core.parallel import core_count
from rgbdgpu.geometry.site import Site
from rgbdgpu.sources.formats import is_series, open_recording
from rgbdgpu.sources.rig.document import DepthDocument, rig_path
from rgbdgpu.sources.rig.feed import Feed
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import digest_of
from rgbdgpu.sources.source import Source, in_blocks

_LATE_PERIODS, _JITTER_PERIODS, _WIDEST_PERIODS = 1.5, 0.1, 0.95
_FASTER = 1.1
_TOGETHER_S = 0.11


@dataclass(frozen=True)
class DepthRigFrame:
    index: int
    time_s: float
    bookmark: Bookmark
    frames: tuple[Frame | None, ...]
    """One for each camera, with its own index and time; None where it has none."""
    skew_s: float
    """From the first of them to the last."""


@dataclass(frozen=True, kw_only=True)
class DepthRigBlock(SourceBlock):
    views: tuple[FrameBlock, ...]
    """Each camera's frames, with its own indices and times."""
    rows: tuple[list[int], ...]
    """For each camera, the row of this block that each of its frames belongs to."""
    skew_s: list[float]


class DepthRig(Source):
    """Its rate is that of its slowest camera."""

    def __init__(
        self, file: Path, document: DepthDocument, settings: SourceSettings, site: Site | str | Path | None = None
    ) -> None:
        """The times in the names of a series are read in the time zone of `site`, or of the rig's own."""
        self.file, self.path, self.document, self.names = file, rig_path(file), document, document.names
        own_settings, self._settings, self._log = settings.replace(start_time=None), settings, GapLog()
        if any("recording" not in camera.model_fields_set for camera in document.cameras):
            raise UserError(f"{file}: a camera has no 'recording'; give each one, or use 'rgbdgpu live --rig'")
        paths = [file.parent / camera.recording for camera in document.cameras]
        site = site or self.site_file
        self.recordings = [open_recording(path, own_settings, site if is_series(path) else None) for path in paths]
        self.zone_is_assumed = not settings.start_time and any(
            own.zone_is_assumed and not own.start_is_named for own in self.recordings
        )
        self.notes = [
            f"{name}: {note}" for name, own in zip(self.names, self.recordings, strict=True) for note in own.notes
        ]
        if len({recording.path.resolve() for recording in self.recordings}) < len(self.recordings):
            raise UserError(f"{file}: two cameras have the same 'recording'; give each its own")
        self.set_offsets(())
        self._refuse_other_times()

    def set_offsets(self, offsets_s: Sequence[float]) -> None:
        offsets_s = offsets_s or [camera.offset_s or 0 for camera in self.document.cameras]
        dates = [None if own.start_is_named else own.start_time for own in self.recordings]  # Names are too rough.
        earliest = min(filter(None, dates), default=None)
        starts_s = [
            offset_s + ((date - earliest).total_seconds() if earliest and date else 0)
            for offset_s, date in zip(offsets_s, dates, strict=True)
        ]
        self._starts_s = [start_s - min(starts_s) for start_s in starts_s]
        self._ends_s = [start_s + own.duration_s for start_s, own in zip(self._starts_s, self.recordings, strict=True)]
        self.start_time = self._settings.start_time or (earliest and earliest + timedelta(seconds=min(starts_s)))
        self.contents = Contents.of(
            image.later(start_s)
            for own, start_s in zip(self.recordings, self._starts_s, strict=True)
            for image in (own.contents.images if own.contents else ())
        )

    def __len__(self) -> int:
        return max(math.floor(max(self._ends_s) * self.fps + 0.01), 1)

    @property
    def fps(self) -> float:
        return min(recording.fps for recording in self.recordings)

    def fingerprint(self) -> str:
        return self.fingerprint_up_to(self.extent())

    def extent(self) -> tuple[int, ...]:
        """If any camera's recording is a series: each camera's extent, filled up with 0 to two numbers."""
        extents = [recording.extent() for recording in self.recordings]
        return tuple(number for own in extents for number in (*own, 0, 0)[:2]) if any(extents) else ()

    def fingerprint_up_to(self, extent: tuple[int, ...]) -> str:
        facts = self._settings.model_dump_json() + self.document.model_dump_json()
        for camera, recording in enumerate(self.recordings):
            facts += recording.fingerprint_up_to(tuple(filter(None, extent[2 * camera : 2 * camera + 2])))
        return digest_of(facts, self.path, ())

    def is_being_written(self) -> bool:
        return any(recording.is_being_written() for recording in self.recordings)

    def take_gaps(self, last_frame: float = math.inf) -> list[Gap]:
        return self._log.take(last_frame)

    def bookmark_before(self, time_s: float) -> Bookmark | None:
        marks = [own.bookmark_before(time_s - at_s) for own, at_s in zip(self.recordings, self._starts_s, strict=True)]
        from_s = min(at_s + (mark.time_s if mark else 0) for mark, at_s in zip(marks, self._starts_s, strict=True))
        return Bookmark(index=int(from_s * self.fps), time_s=from_s, position=_packed(marks)) if any(marks) else None

    def frames(self, after: Bookmark | None = None, threads: int | None = None) -> Iterator[DepthRigFrame]:
        """The frames from the start, or those that follow a frame's bookmark."""
        self._log, threads = GapLog(), threads or core_count()
        marks = _unpacked(after.position) if after else [None] * len(self.recordings)
        cameras = zip(self.names, self.recordings, self._starts_s, marks, strict=True)
        each = min(threads, max(2, threads // len(marks)))
        return self._frames([Feed(*camera, each) for camera in cameras], after, self._log.add)

    def blocks(
        self, size: int, after: Bookmark | None = None, threads: int | None = None, allocate: Allocate = np.empty
    ) -> Iterator[DepthRigBlock]:
        for frames, span in in_blocks(self.frames(after, threads), size, self.take_gaps):
            views, rows = [], []
            for view, recording in enumerate(self.recordings):
                own = {row: _strict(own) for row, frame in enumerate(frames) if (own := frame.frames[view])}
                views.append(FrameBlock.of([*own.values()], recording.camera.depth.shape, 1 / recording.fps, allocate))
                rows.append(list(own))
            yield DepthRigBlock(**span, views=tuple(views), rows=tuple(rows), skew_s=[frame.skew_s for frame in frames])

    def moments(self, count: int) -> tuple[list[float], list[list[np.ndarray | None]]]:
        """Times spread over the recording, and each camera's depth image at each; None where it has none."""
        found: list[list[np.ndarray | None]] = [[] for _ in self.recordings]
        slowest_first = sorted(zip(self.recordings, self._starts_s, found, strict=True), key=lambda own: own[0].fps)
        count = min(count, len(self))
        times_s = (np.arange(count) * len(self) // count / self.fps).tolist()
        for wanted_s in times_s:
            moment_s = None
            for recording, start_s, depths in slowest_first:
                near = recording.depth_near((wanted_s if moment_s is None else moment_s) - start_s)
                if near and moment_s is None:
                    moment_s = start_s + near[0]
                together = near and moment_s is not None and abs(start_s + near[0] - moment_s) <= _TOGETHER_S
                depths.append(near[1] if near and together else None)
        return times_s, found

    def depths_at(self, camera: int, times_s: Sequence[float]) -> Iterator[np.ndarray | None]:
        """One camera's nearest depth image at each of the rig's times."""
        found = (self.recordings[camera].depth_near(time_s - self._starts_s[camera]) for time_s in times_s)
        return (near and near[1] for near in found)

    def depths_between(
        self, camera: int, span_s: tuple[float, float], stride: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Every `stride`th depth image of one camera in that span, with its time on the rig's clock."""
        start_s = self._starts_s[camera]
        found = self.recordings[camera].depths_between(span_s[0] - start_s, span_s[1] - start_s, stride)
        return ((start_s + time_s, depth) for time_s, depth in found)

    def _frames(
        self, feeds: list[Feed], last: Bookmark | None, record: Callable[[Gap], None]
    ) -> Iterator[DepthRigFrame]:
        period_s = 1 / self.fps
        # However the cameras' shutters are staggered, this is long enough for one frame of each.
        window_s = min(1 - 1 / len(feeds) + _JITTER_PERIODS, _WIDEST_PERIODS) * period_s
        while True:
            _skip_surplus(feeds, round(last.time_s / period_s + 1) * period_s if last else 0, period_s)
            seen_s = max(-period_s, *(feed.taken_s for feed in feeds))
            time_s, index = min(feed.next_s for feed in feeds), last.index + 1 if last else 0
            if time_s == math.inf:
                break
            index = max(index, round(time_s / period_s))
            if time_s - seen_s > _LATE_PERIODS * period_s:
                record(_unseen(feeds, index, seen_s + period_s, time_s - seen_s - period_s))
            due = [feed.next_s <= time_s + window_s for feed in feeds]
            for view in (view for view, is_due in enumerate(due) if not is_due):
                span = {"frame": index, "time_s": time_s, "duration_s": period_s, "view": view}
                record(Gap.model_validate({**span, "stream": "view", "kind": "missing", "reason": feeds[view].absence}))
            frames = [
                feed.take(index, time_s, record) if is_due else None for feed, is_due in zip(feeds, due, strict=True)
            ]
            position = _packed([feed.mark for feed in feeds])
            last = Bookmark(index=index, time_s=time_s, origin_s=0, position=position, position_index=index)
            yield DepthRigFrame(index, time_s, last, tuple(frames), max(feed.taken_s for feed in feeds) - time_s)
        ends_s = [feed.damaged_until_s for feed in feeds]
        if max(ends_s) > seen_s + period_s / 2:
            record(_unseen(feeds, index, seen_s + period_s, max(max(ends_s) - seen_s - period_s, 0)))

    def _refuse_other_times(self) -> None:
        spans_s = sorted(zip(self._starts_s, self._ends_s, self.names, strict=True))
        for place, (start_s, _, name) in enumerate(spans_s[1:], 1):
            if (late_s := start_s - max(end_s for _, end_s, _ in spans_s[:place])) >= 0:
                raise UserError(
                    f"{self.file}: camera {name} begins {late_s:.1f} s after those before it have ended; give "
                    "recordings of the same time or, if a clock was wrong, correct it with that camera's offset_s"
                )


def _strict(frame: Frame) -> Frame:
    """With a loader that tells its block of a damaged colour image."""

    def load_color(shrink: int = 1) -> np.ndarray:
        if (image := frame.load_color(shrink)) is None:
            raise Unreadable(f"the colour image of its frame {frame.index} is damaged")
        return image

    return frame if frame.load_color is no_color else replace(frame, load_color=load_color)


def _skip_surplus(feeds: list[Feed], expected_s: float, period_s: float) -> None:
    """A camera that is faster than the rig goes on to its frame nearest to the slow ones' next."""
    fast = [feed for feed in feeds if feed.fps * period_s > _FASTER]
    slow_s = min(feed.next_s for feed in feeds if feed not in fast)
    for feed in fast:
        feed.skip_to(slow_s if slow_s < expected_s + _WIDEST_PERIODS * period_s else expected_s)


def _unseen(feeds: list[Feed], index: int, time_s: float, duration_s: float) -> Gap:
    reason = "; ".join(feed.absence for feed in feeds)
    return Gap(frame=index, time_s=time_s, duration_s=duration_s, stream="camera", kind="missing", reason=reason)


def _packed(marks: Sequence[Bookmark | None]) -> Position:
    """The rig's position is its cameras' bookmarks, each led by its length, with the bits of its times as integers."""
    numbers: list[int] = []
    for mark in marks:
        bits = struct.unpack("2q", struct.pack("2d", mark.time_s, mark.origin_s)) if mark else ()
        own = (*bits, mark.index, mark.position_index, *mark.position) if mark else ()
        numbers += [len(own), *own]
    return tuple(numbers)


def _unpacked(position: Position) -> list[Bookmark | None]:
    if not position:
        return []
    own, mark = position[1 : position[0] + 1], None
    if own:
        time_s, origin_s = struct.unpack("2d", struct.pack("2q", *own[:2]))
        mark = Bookmark(time_s=time_s, origin_s=origin_s, index=own[2], position_index=own[3], position=own[4:])
    return [mark, *_unpacked(position[position[0] + 1 :])]
