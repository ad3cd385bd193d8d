"""A rig of RGB-D cameras: their recordings, on one clock."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.parallel import core_count
from rgbdgpu.sources.belongings import digest_of, site_beside
from rgbdgpu.sources.formats import open_recording
from rgbdgpu.sources.frame import Bookmark, Frame, Gap, Position
from rgbdgpu.sources.gaps import GapLog
from rgbdgpu.sources.rig.document import DepthDocument, rig_path
from rgbdgpu.sources.rig.feed import Feed
from rgbdgpu.sources.settings import SourceSettings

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


class DepthRig:
    """Its rate is that of its slowest camera."""

    def __init__(self, file: Path, document: DepthDocument, settings: SourceSettings) -> None:
        self.file, self.path, self.document, self.names = file, rig_path(file), document, document.names
        own_settings, self._settings, self._log = settings.replace(start_time=None), settings, GapLog()
        self.recordings = [open_recording(file.parent / camera.recording, own_settings) for camera in document.cameras]
        if len({recording.path.resolve() for recording in self.recordings}) < len(self.recordings):
            raise UserError(f"{file}: two cameras have the same 'recording'; give each its own")
        earliest = min(filter(None, (recording.start_time for recording in self.recordings)), default=None)
        starts_s = [
            (camera.offset_s or 0) + ((own.start_time - earliest).total_seconds() if earliest and own.start_time else 0)
            for camera, own in zip(document.cameras, self.recordings, strict=True)
        ]
        self._starts_s = [start_s - min(starts_s) for start_s in starts_s]
        self._ends_s = [
            start_s + len(own) / own.fps for start_s, own in zip(self._starts_s, self.recordings, strict=True)
        ]
        self.start_time = settings.start_time or (earliest and earliest + timedelta(seconds=min(starts_s)))
        self._refuse_other_times()

    def __len__(self) -> int:
        return round(max(self._ends_s) * self.fps)

    @property
    def fps(self) -> float:
        return min(recording.fps for recording in self.recordings)

    @property
    def site_file(self) -> Path | None:
        return site_beside(self.path)

    def fingerprint(self) -> str:
        facts = self._settings.model_dump_json() + self.document.model_dump_json()
        return digest_of(facts + "".join(recording.fingerprint() for recording in self.recordings), self.path, ())

    def take_gaps(self, last_frame: float = math.inf) -> list[Gap]:
        return self._log.take(last_frame)

    def frames(self, after: Bookmark | None = None, threads: int | None = None) -> Iterator[DepthRigFrame]:
        """The frames from the start, or those that follow a frame's bookmark."""
        self._log, threads = GapLog(), threads or core_count()
        marks = _unpacked(after.position) if after else [None] * len(self.recordings)
        cameras = zip(self.names, self.recordings, self._starts_s, marks, strict=True)
        each = min(threads, max(2, threads // len(marks)))
        return self._frames([Feed(*camera, each) for camera in cameras], after, self._log.add)

    def moments(self, count: int) -> list[list[np.ndarray | None]]:
        """Each camera's depth images at the same moments, spread over the recording; None where it has none."""
        found: list[list[np.ndarray | None]] = [[] for _ in self.recordings]
        slowest_first = sorted(zip(self.recordings, self._starts_s, found, strict=True), key=lambda own: own[0].fps)
        count = min(count, len(self))
        for wanted_s in (np.arange(count) * len(self) // count / self.fps).tolist():
            moment_s = None
            for recording, start_s, depths in slowest_first:
                near = recording.depth_near((wanted_s if moment_s is None else moment_s) - start_s)
                if near and moment_s is None:
                    moment_s = start_s + near[0]
                together = near and moment_s is not None and abs(start_s + near[0] - moment_s) <= _TOGETHER_S
                depths.append(near[1] if near and together else None)
        return found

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
            if absent := [feed.absence for feed, is_due in zip(feeds, due, strict=True) if not is_due]:
                span = {"frame": index, "time_s": time_s, "duration_s": period_s}
                record(Gap.model_validate({**span, "stream": "view", "kind": "missing", "reason": "; ".join(absent)}))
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
