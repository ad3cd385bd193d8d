"""What all formats share. A format lists its images from any position and decodes them; the rest happens here."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.parallel import core_count, ordered_map
from rgbdgpu.sources.belongings import digest_of, site_beside
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.clock import Clock
from rgbdgpu.sources.frame import Bookmark, Frame, Gap, GapKind, LoadColor, Position, Stream, no_color
from rgbdgpu.sources.gaps import GapLog
from rgbdgpu.sources.images import SHRINKS, Unreadable
from rgbdgpu.sources.pairing import Damage, Packet, Pair, pairs
from rgbdgpu.sources.settings import SourceSettings

PLAUSIBLE_MEDIAN_DEPTH_M = (0.5, 12.0)
_FRAMES_CHECKED = 5
_MOST_TRIES = 32
_MOST_SEEKS, _NEAR_PERIODS = 4, 0.6
_FRAMES_A_CHUNK = 8

Step = tuple[Pair | None, Bookmark | None, list[Gap]]


class Recording(ABC):
    """Iterating gives the readable frames in order, and `gaps` tells what was wrong between them."""

    _has_color: bool
    _unit_is_certain = False
    _most_threads = 16

    def __init__(self, path: Path, settings: SourceSettings, start_time: datetime | None = None) -> None:
        """A format calls this last, once its other methods work."""
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self.path, self._settings, self._log = path, settings, GapLog()
        self.start_time = settings.start_time or start_time
        """The wall-clock time at `time_s` = 0, if it is known."""
        camera = read_camera(settings.camera) if settings.camera else self._own_camera()
        depth = camera.depth.replace(unit_m=settings.depth_unit_m or camera.depth.unit_m)
        self.camera: Camera = camera.replace(fps=settings.fps or camera.fps, depth=depth)
        self._color_lens, self._period_s = self.camera.color_lens, 1 / self.camera.fps
        self._check_contents()

    @abstractmethod
    def __len__(self) -> int:
        """The frames, readable or not: exact for a folder of images, an estimate otherwise."""

    @abstractmethod
    def _own_camera(self) -> Camera: ...

    @abstractmethod
    def _names(self) -> Iterable[str]:
        """Of its files, within `path`. A recording that is one file gives the empty name."""

    @abstractmethod
    def _packets(self, position: Position) -> Iterator[Packet | Damage]: ...

    @abstractmethod
    def _seek(self, index: int) -> Position | None:
        """A position near that frame, found without reading up to it."""

    @abstractmethod
    def _depth(self, content: Any) -> np.ndarray: ...

    @abstractmethod
    def _color(self, content: Any, shrink: int) -> np.ndarray: ...

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    @property
    def fps(self) -> float:
        return self.camera.fps

    @property
    def site_file(self) -> Path | None:
        return site_beside(self.path)

    @property
    def gaps(self) -> list[Gap]:
        """Of the latest call of `frames`, so far. Damage in a colour image shows only once that is loaded."""
        return self._log.read()

    def take_gaps(self, last_frame: float = math.inf) -> list[Gap]:
        """Remove the gaps up to that frame from `gaps` and give them, so that a long pass need not keep them."""
        return self._log.take(last_frame)

    def fingerprint(self) -> str:
        """Changes with the camera and the settings, and when a file is added, removed or written again."""
        return digest_of(self.camera.model_dump_json() + self._settings.model_dump_json(), self.path, self._names())

    def frames(self, after: Bookmark | None = None, threads: int | None = None) -> Iterator[Frame]:
        """The frames from the start, or those that follow a frame's bookmark. `gaps` starts empty again."""
        self._log = GapLog()
        return self._frames(after, min(threads or core_count(), self._most_threads), self._log.add)

    def sample(self, count: int) -> list[Frame]:
        """Up to `count` readable frames, spread over the recording. Outside folders, index and time are estimates."""
        return [
            Frame(index, index * self._period_s, depth, self._color_loader(pair.color, lambda reason: None))
            for index, pair, depth in self._spread(count, [])
        ]

    def depth_near(self, time_s: float) -> tuple[float, np.ndarray] | None:
        """The time and depth of the frame at that moment, by its own stamp, found without reading up to it."""
        origin_s, index = next(self._pairs_from(0)).capture.depth.stamp_s, round(time_s * self.fps)
        for _ in range(_MOST_SEEKS):
            near = islice(self._pairs_from(min(index, len(self) - 1) - _MOST_TRIES // 2), _MOST_TRIES)
            lags = [(pair.capture.depth.stamp_s - origin_s - time_s, pair) for pair in near]
            lag_s, pair = min(lags, key=lambda own: abs(own[0]), default=(0, None))
            if pair and abs(lag_s) <= _NEAR_PERIODS * self._period_s:
                depth = self._depth_or_fault(pair)
                return None if isinstance(depth, Unreadable) else (time_s + lag_s, depth)
            index -= round(lag_s * self.fps) + int(math.copysign(_MOST_TRIES // 2, lag_s))
        return None

    def _pairs_from(self, index: int) -> Iterator[Pair]:
        return pairs(self._packets((self._seek(index) if index > 0 else None) or ()), max(index, 0), self._period_s)

    def _frames(self, after: Bookmark | None, threads: int, record: Callable[[Gap], None]) -> Iterator[Frame]:
        def note(at: Bookmark, stream: Stream, kind: GapKind, reason: str) -> None:
            span = {"frame": at.index, "time_s": at.time_s, "duration_s": self._period_s}
            record(Gap.model_validate({**span, "stream": stream, "kind": kind, "reason": reason}))

        def decode(step: Step) -> tuple[Step, np.ndarray | Unreadable | None]:
            return step, step[0] and self._depth_or_fault(step[0])

        for (pair, at, gaps), depth in ordered_map(decode, self._steps(after), threads, _FRAMES_A_CHUNK):
            for gap in gaps:
                record(gap)
            if pair is None or at is None or depth is None:
                continue
            if isinstance(depth, Unreadable):
                note(at, "depth", "unreadable", str(depth))
                continue
            if self._has_color and pair.color is None:
                note(at, "color", "missing", "there is no colour image for this depth image")
            load_color = self._color_loader(pair.color, partial(note, at, "color", "unreadable"))
            yield Frame(at.index, at.time_s, depth, load_color, at)

    def _steps(self, after: Bookmark | None) -> Iterator[Step]:
        clock, pair = Clock(self._period_s, after), None
        position, first_index, done = (after.position, after.position_index, after.index) if after else ((), 0, -1)
        for pair in pairs(self._packets(position), first_index, self._period_s):
            if pair.capture.index > done:
                yield pair, *clock.tick(pair)
        yield None, None, clock.ending(pair) if pair else []

    def _depth_or_fault(self, pair: Pair) -> np.ndarray | Unreadable:
        try:
            depth = self._depth(pair.capture.depth.content)
        except Unreadable as fault:
            return fault
        if depth[len(depth) // 2].any() or depth.any():
            return depth
        return Unreadable("the depth image is all zero; the sensor saw nothing")

    def _color_loader(self, packet: Packet | None, failed: Callable[[str], None]) -> LoadColor:
        if packet is None:
            return no_color

        def load_color(shrink: int = 1) -> np.ndarray | None:
            if shrink not in SHRINKS:
                raise ValueError(f"shrink must be one of {SHRINKS}, not {shrink}")
            try:
                return self._color(packet.content, shrink)
            except Unreadable as fault:
                failed(str(fault))
                return None

        return load_color

    def _spread(self, count: int, faults: list[Unreadable]) -> Iterator[tuple[int, Pair, np.ndarray]]:
        """The first readable frame of each of `count` parts. `faults` gets the first fault of each part."""
        edges = np.linspace(0, len(self), min(count, len(self)) + 1).astype(int).tolist()
        last: Position = ()
        for first, end in pairwise(edges):
            position = max((self._seek(first) if first else None) or (), last)
            found = pairs(self._packets(position), first, self._period_s)
            unseen = (pair for pair in found if pair.capture.depth.position > last)
            for tried, pair in enumerate(islice(unseen, min(end - first, _MOST_TRIES))):
                depth, last = self._depth_or_fault(pair), pair.capture.depth.position
                if not isinstance(depth, Unreadable):
                    yield first + tried, pair, depth
                    break
                faults += [depth] * (tried == 0)

    def _check_contents(self) -> None:
        """Refuse a recording that is wrong as a whole. A fault in single images only makes gaps."""
        faults: list[Unreadable] = []
        found = list(self._spread(_FRAMES_CHECKED, faults))
        for _, pair, _ in found:
            try:
                if pair.color:
                    self._color(pair.color.content, SHRINKS[-1])
            except Unreadable as fault:
                faults.append(fault)
        if 2 * len(misfits := [fault for fault in faults if fault.misfit]) > min(len(self), _FRAMES_CHECKED):
            raise UserError(f"{self.path}: {misfits[0]}")
        if not found:
            cause = faults[0] if faults else "it holds no whole one"
            raise UserError(f"{self.path}: no depth image can be read ({cause}); record or copy it again")
        if not self._unit_is_certain or self._settings.depth_unit_m or self._settings.camera:
            self._check_unit(np.concatenate([depth[depth > 0][::16] for _, _, depth in found]))

    def _check_unit(self, depths: np.ndarray) -> None:
        unit_m, (low_m, high_m) = self.camera.depth.unit_m, PLAUSIBLE_MEDIAN_DEPTH_M
        if not low_m <= (median_m := float(np.median(depths)) * unit_m) <= high_m:
            raise UserError(
                f"{self.path}: unit_m = {unit_m:g} makes the median depth {median_m:.3g} m, outside the plausible "
                f"{low_m:g} to {high_m:g} m; give the metres in one depth step (0.001 for mm) as unit_m in "
                "camera.yaml, or as source.depth_unit_m"
            )
