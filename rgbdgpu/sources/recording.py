"""What all formats share. A format lists its images from any position and decodes them; the rest happens here."""

import hashlib
import math
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from rgbdgpu.core.blocks import Allocate, FrameBlock
from rgbdgpu.core.contents import Contents, ImageDigest
from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Bookmark, Frame, LoadColor, Position, no_color
from rgbdgpu.core.gaps import Gap, GapKind, GapLog, Stream
from rgbdgpu.core.parallel import chunks, core_count, ordered_map
from rgbdgpu.geometry.camera import Camera, ColorLens
from rgbdgpu.sources import units
from rgbdgpu.sources.binary import File
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.clock import Clock
from rgbdgpu.sources.growth import FileState, being_written
from rgbdgpu.sources.images import SHRINKS
from rgbdgpu.sources.order import Order
from rgbdgpu.sources.pairing import Damage, Packet, Pair, captures, pairs
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import digest_of
from rgbdgpu.sources.source import DepthSource

_FRAMES_CHECKED = 5
_MOST_TRIES = 32
_TAIL_BYTES = 1 << 16
_MOST_GUESSES, _EARLY_FRAMES, _NEAR_PERIODS = 4, 12, 0.6
_PAUSE_STEPS = 10
_FRAMES_A_CHUNK, _MOST_THREADS = 8, 16


class Outline(NamedTuple):
    """What a series must know of a part, which it does not keep open."""

    start_time: datetime | None
    length: int
    first_s: float
    last_s: float
    """The time stamps of the first and the last depth image."""
    cut_off_s: float
    """How much is missing at its end, as far as it says."""
    clock_offset_s: float
    serial: str
    stored_bytes: int
    has_color: bool
    is_closed: bool
    """Its end shows that the recorder has finished it."""
    size: int
    """Its bytes or, for a folder of images, its frames."""
    states_rate: bool

    @property
    def lacks_its_end(self) -> bool:
        """A folder of images has none to lack."""
        return bool(self.stored_bytes) and not self.is_closed


class _Plan(NamedTuple):
    """A block whose images are not decoded yet."""

    pairs: list[Pair]
    times_s: list[float]
    gaps: list[Gap]
    cursor: Bookmark | None
    open_gaps: Sequence[Gap] = ()


class Recording(DepthSource):
    """Iterating gives the readable frames in order, and `gaps` tells what was wrong between them."""

    _has_color: bool
    _unit_is_certain = False
    _unit_is_assumed = False
    """The files state none, so `_own_camera` has the format's usual one."""
    _holds_floats = False
    _marks_no_depth_with_0 = False
    _depth_type = "<u2"
    """As the format stores it, so that it need not be converted."""
    _clock_offset_s = 0.0
    """Added to a time stamp, it gives the camera's own clock."""
    serial = ""
    """What tells its camera from others of that model, if it holds anything of the kind."""
    _stored_bytes = 0
    """Of the frames, in a format that seeks by them."""
    _is_closed = False
    """The file shows that its recorder has finished it."""
    _states_rate = True
    first_name = ""
    """Of its first image, if the names hold times."""
    start_is_named = False
    """`start_time` comes from its name alone."""
    opened_as: FileState | None = None

    def __init__(self, path: Path, settings: SourceSettings, start_time: datetime | None = None) -> None:
        """A format calls this last. Whoever opens it for reading then calls `check_contents`."""
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self.path, self._settings, self._log = path, settings, GapLog()
        self.start_time = settings.start_time or start_time
        """The wall-clock time at `time_s` = 0, if it is known."""

    @abstractmethod
    def _own_camera(self) -> Camera: ...

    @abstractmethod
    def _names(self) -> Iterable[str]:
        """Of its files, within `path`. A recording that is one file gives the empty name."""

    @abstractmethod
    def _packets(self, position: Position) -> Iterator[Packet | Damage]: ...

    @abstractmethod
    def _seek(self, index: float) -> Position | None:
        """A position near that frame, found without reading up to it."""

    @abstractmethod
    def _depth(self, content: Any, out: np.ndarray) -> np.ndarray:
        """Decode into `out`, a row of a block, and give that. Numbers of another type are given as they are."""

    @abstractmethod
    def _color(self, content: Any, shrink: int) -> np.ndarray: ...

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    @cached_property
    def camera(self) -> Camera:  # type: ignore[override]
        """Read on demand, since a series gives its own to a part that has none."""
        settings = self._settings
        camera = read_camera(settings.camera) if settings.camera else self._own_camera()
        depth = camera.depth.replace(unit_m=settings.depth_unit_m or camera.depth.unit_m)
        return camera.replace(fps=settings.fps or camera.fps, depth=depth)

    @cached_property
    def _color_lens(self) -> ColorLens:
        return self.camera.color_lens

    @cached_property
    def _period_s(self) -> float:
        return 1 / self.camera.fps

    @cached_property
    def _stated_unit_m(self) -> float | None:
        unit_m, settings = self.camera.depth.unit_m, self._settings
        return unit_m if settings.depth_unit_m or settings.camera or not self._unit_is_assumed else None

    @cached_property
    def _median_value(self) -> float:
        """Of the depth as it is stored, in frames spread over the recording."""
        images = []
        for _, some in self._parts(_FRAMES_CHECKED):
            for pair in some:
                with suppress(Unreadable):
                    if ((image := self._stored_depth(pair.capture.depth)) > 0).any():
                        images.append(image)
                        break
        self._holds_floats = any(image.dtype != self._depth_type for image in images)
        return units.median_value(images)

    @cached_property
    def _float_unit_m(self) -> float:
        """A unit stated for floats may mean only their rounding. Metres and millimetres cannot be mistaken."""
        choices = [*filter(None, [self._stated_unit_m]), 1.0, 0.001]
        return next((unit_m for unit_m in choices if units.is_plausible(self._median_value * unit_m)), choices[0])

    @property
    def _float_step_m(self) -> float:
        return min(self.camera.depth.unit_m, units.COARSEST_STEP_M)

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

    def is_being_written(self) -> bool:
        """A file that was merely cut off is not."""
        unclosed = [] if self._is_closed else [self.path]
        return self.opened_as is not None and bool(being_written({self.path: self.opened_as}, unclosed, self._period_s))

    def fingerprint_of_start(self, size: int) -> str:
        """Of the recording as it was at that `Outline.size`. A recorder rewrites the header when it closes a file."""
        count = min(_TAIL_BYTES, size // 2)
        return hashlib.sha256(File(self._last_file).read(size - count, count)).hexdigest()

    def outline(self) -> Outline:
        """Found from the start and the end alone."""
        if (first_s := next(_depth_stamps_s(self._packets(())), None)) is None:
            raise UserError(f"{self.path}: holds no whole depth image; record or copy it again")
        tail = self._tail()
        stamps_s = list(_depth_stamps_s(tail))
        end_s = tail[-1].end_stamp_s if isinstance(tail[-1], Damage) else None
        return Outline(
            start_time=self.start_time,
            length=len(self),
            first_s=first_s,
            last_s=stamps_s[-1],
            cut_off_s=max((end_s or 0) - stamps_s[-1], 0),
            clock_offset_s=self._clock_offset_s,
            serial=self.serial,
            stored_bytes=self._stored_bytes,
            has_color=self._has_color,
            is_closed=bool(self._stored_bytes) and not isinstance(tail[-1], Damage),
            size=self._last_file.stat().st_size if self._stored_bytes else len(self),
            states_rate=self._states_rate,
        )

    def _tail(self) -> list[Packet | Damage]:
        """From a late depth image to the end, of a recording that holds one. Its length may be an estimate."""
        back, tail = 1, list[Packet | Damage]()
        while next(_depth_stamps_s(tail), None) is None:
            position = self._seek(len(self) - back) if back < len(self) else ()
            back, tail = 4 * back, [] if position is None else list(self._packets(position))
        return tail

    @property
    def _last_file(self) -> Path:
        return self.path / list(self._names())[-1]

    def _shifted(self, stamp_s: float, shift_s: float) -> float:
        """To the last bit the stamp that the frame would have in an uncut recording."""
        return round((stamp_s + shift_s) * 1e9) / 1e9

    def blocks(
        self, size: int, after: Bookmark | None = None, threads: int | None = None, allocate: Allocate = np.empty
    ) -> Iterator[FrameBlock]:
        return self._blocks(self._packets(after.position if after else ()), size, after, threads, allocate)

    def frames(self, after: Bookmark | None = None, threads: int | None = None) -> Iterator[Frame]:
        """The frames from the start, or those that follow a frame's bookmark. `gaps` starts empty again."""
        self._log = GapLog()
        return _one_by_one(self.blocks(1, after, threads), self._log)

    def sample(self, count: int) -> list[Frame]:
        """Up to `count` readable frames, spread over the recording. Their index and time are estimates."""
        return [
            replace(frame, index=index, time_s=index * self._period_s)
            for index, block in self._spread(count, [])
            for frame in block
        ]

    def burst(self, index: int, offsets: Sequence[int]) -> list[Frame]:
        """It ends at a pause, such as that between two parts of a series, over which nobody can be followed."""
        some = list(islice(self._pairs_from(index), max(offsets) + 1))
        if len(steps_s := np.diff([pair.capture.depth.stamp_s for pair in some])):
            some = some[: 1 + np.append(steps_s > _PAUSE_STEPS * np.median(steps_s), True).argmax()]
        return [frame for offset in offsets if offset < len(some) for frame in self._read_one(some[offset], [])]

    @property
    def duration_s(self) -> float:
        """An estimate, as its length is."""
        return len(self) * self._period_s

    def depth_near(self, time_s: float) -> tuple[float, np.ndarray] | None:
        """The time and depth of the frame at that moment, by its own stamp, found without reading up to it."""
        reach_s = _NEAR_PERIODS * self._period_s
        near = self._pairs_between(time_s - reach_s, time_s + reach_s)
        own_s, pair = min(near, key=lambda own: abs(own[0] - time_s), default=(0, None))
        return pair and next(((own_s, frame.depth) for frame in self._read_one(pair, [])), None)

    def depths_between(self, start_s: float, end_s: float, stride: int) -> Iterator[tuple[float, np.ndarray]]:
        """The same for every `stride`th frame of that time. The others are not decoded."""
        pairs = islice(self._pairs_between(start_s, end_s), 0, None, stride)
        return ((own_s, frame.depth) for own_s, pair in pairs for frame in self._read_one(pair, []))

    def _pairs_between(self, start_s: float, end_s: float) -> Iterator[tuple[float, Pair]]:
        """With their times. A seek goes by the frame rate and, where dropped frames mislead that, by bisection."""
        origin_s, ahead_s = next(self._pairs_from(0)).capture.depth.stamp_s, start_s
        index, early, late, seeks = 0, 0, len(self), 0
        while late - early > 2 * _EARLY_FRAMES and (index != early or ahead_s * self.fps > 2 * _EARLY_FRAMES):
            guess, seeks = index + round(ahead_s * self.fps) - _EARLY_FRAMES, seeks + 1
            index = min(guess, late - 1) if early < guess and seeks <= _MOST_GUESSES else (early + late) // 2
            pair = next(self._pairs_from(index), None)
            ahead_s = start_s - (pair.capture.depth.stamp_s - origin_s) if pair else -self.duration_s
            early, late = (index, late) if ahead_s >= 0 else (early, index)
        most = round(2 * (end_s - start_s) * self.fps) + 4 * _EARLY_FRAMES  # A clock that jumps back never gets there.
        timed = ((pair.capture.depth.stamp_s - origin_s, pair) for pair in islice(self._pairs_from(early), most))
        return (own for own in takewhile(lambda own: own[0] <= end_s, timed) if own[0] >= start_s)

    def bookmark_before(self, time_s: float) -> Bookmark | None:
        def depth_at(index: int) -> Packet | None:
            packets = self._packets(position) if (position := self._seek(index)) else ()
            return next((own for own in packets if isinstance(own, Packet) and own.stream == "depth"), None)

        def stamp_s(index: int) -> float:
            return packet.stamp_s if (packet := depth_at(index)) else math.inf

        early_s = time_s - _MOST_TRIES * self._period_s  # The first frames that are read may lack their colour.
        if early_s <= 0 or not (first := next(self.frames(threads=1), None)) or not first.bookmark:
            return None
        origin_s = first.bookmark.origin_s
        index = bisect_left(range(len(self)), origin_s + early_s, 1, key=stamp_s) - 1
        if not (packet := depth_at(index) if index > 0 else None):
            return None
        time_s = packet.stamp_s - origin_s
        return Bookmark(index=index, time_s=time_s, origin_s=origin_s, position=packet.position, position_index=index)

    def _pairs_from(self, index: int) -> Iterator[Pair]:
        packets = self._packets((self._seek(index) if index > 0 else None) or ())
        return pairs(captures(packets, max(index, 0)), self._period_s)

    def _blocks(
        self,
        packets: Iterator[Packet | Damage],
        size: int,
        after: Bookmark | None,
        threads: int | None,
        allocate: Allocate,
    ) -> Iterator[FrameBlock]:
        """This thread lists the images and times them, and the reader pool decodes them."""
        threads, chunk = min(threads or core_count(), _MOST_THREADS), max(_FRAMES_A_CHUNK // size, 1)
        return ordered_map(partial(self._read, allocate), self._plans(packets, size, after), threads, chunk)

    def _plans(self, packets: Iterator[Packet | Damage], size: int, after: Bookmark | None) -> Iterator[_Plan]:
        clock, last = Clock(self._period_s, after), None
        first_index, done = (after.position_index, after.index) if after else (0, -1)
        order = Order(self._period_s, self._same_image, self._packets)
        for some in chunks(pairs(order.restored(captures(packets, first_index), first_index), self._period_s), size):
            last, gaps = some[-1], list[Gap]()
            if some := [pair for pair in some if pair.capture.index > done]:
                yield _Plan(some, [clock.tick(pair, gaps) for pair in some], gaps, clock.bookmark(last))
        if last and (ending := clock.ending(last)):
            yield _Plan([], [], [], None, ending)

    def _decode(self, some: list[Pair], depth: np.ndarray) -> dict[int, Unreadable]:
        """Gives the fault of each row that has no depth. Checks take all rows at once, so as not to hold the GIL."""
        faults: dict[int, Unreadable] = {}
        for row, (pair, image) in enumerate(zip(some, depth, strict=True)):
            try:
                if (stored := self._depth(pair.capture.depth.content, image)) is not image:
                    units.to_steps(stored, self._float_unit_m / self._float_step_m, image)
            except Unreadable as fault:
                faults[row] = fault
        if not self._marks_no_depth_with_0:
            units.clear_no_depth(depth, self._float_step_m if self._holds_floats else self.camera.depth.unit_m)
        for row in units.blank_rows(depth):
            faults.setdefault(row, Unreadable("the depth image is all zero; the sensor saw nothing"))
        return faults

    def _read(self, allocate: Allocate, plan: _Plan, faults: list[Unreadable] | None = None) -> FrameBlock:
        depth, gaps = allocate((len(plan.pairs), *self.camera.depth.shape), self._depth_type), list(plan.gaps)
        indices, times_s, loaders = list[int](), list[float](), list[LoadColor]()
        unread = self._decode(plan.pairs, depth)

        def note(stream: Stream, kind: GapKind, reason: str) -> None:
            span: dict[str, Any] = {"frame": pair.capture.index, "time_s": time_s, "duration_s": self._period_s}
            gaps.append(Gap(**span, stream=stream, kind=kind, reason=reason))

        for row, (pair, time_s) in enumerate(zip(plan.pairs, plan.times_s, strict=True)):
            if fault := unread.get(row):
                note("depth", "unreadable", str(fault))
                if faults is not None:
                    faults.append(fault)
                continue
            if row > len(indices):
                depth[len(indices)] = depth[row]
            if self._has_color and pair.color is None:
                note("color", "missing", "there is no colour image for this depth image")
            indices.append(pair.capture.index)
            times_s.append(time_s)
            loaders.append(partial(self._load_color, pair.color.content) if pair.color else no_color)
        return FrameBlock(
            frame=np.array(indices, np.int64),
            time_s=np.array(times_s, float),
            depth=depth[: len(indices)],
            color_loaders=loaders,
            period_s=self._period_s,
            gaps=gaps,
            open_gaps=plan.open_gaps,
            cursor=plan.cursor,
        )

    def _stored_depth(self, packet: Packet) -> np.ndarray:
        return self._depth(packet.content, np.empty(self.camera.depth.shape, self._depth_type))

    def _same_image(self, one: Packet, other: Packet) -> bool:
        with suppress(Unreadable):
            return self._stored_depth(one).tobytes() == self._stored_depth(other).tobytes()
        return False

    def _read_one(self, pair: Pair, faults: list[Unreadable]) -> FrameBlock:
        return self._read(np.empty, _Plan([pair], [pair.capture.depth.stamp_s], [], None), faults)

    def _load_color(self, content: Any, shrink: int = 1) -> np.ndarray:
        if shrink not in SHRINKS:
            raise ValueError(f"shrink must be one of {SHRINKS}, not {shrink}")
        return self._color(content, shrink)

    def _parts(self, count: int) -> Iterator[tuple[int, Iterator[Pair]]]:
        """Of each of `count` parts: its first index, and some frames from there. No frame is given twice."""
        edges = np.linspace(0, len(self), min(count, len(self)) + 1).astype(int).tolist()
        last: Position = ()

        def unseen(first: int) -> Iterator[Pair]:
            nonlocal last
            position = max((self._seek(first) if first else None) or (), last)
            for pair in pairs(captures(self._packets(position), first), self._period_s):
                if pair.capture.depth.position > last:
                    last = pair.capture.depth.position
                    yield pair

        return ((first, islice(unseen(first), min(end - first, _MOST_TRIES))) for first, end in pairwise(edges))

    def _spread(self, count: int, faults: list[Unreadable]) -> Iterator[tuple[int, FrameBlock]]:
        """The first readable frame of each of `count` parts. `faults` gets the first fault of each part."""
        for first, some in self._parts(count):
            for tried, pair in enumerate(some):
                if len(block := self._read_one(pair, [] if tried else faults)):
                    yield first + tried, block
                    break

    def check_contents(self) -> None:
        """Refuse a recording that is wrong as a whole. A fault in single images only makes gaps."""
        if not self._unit_is_certain or self._settings.depth_unit_m or self._settings.camera:
            self._settle_unit()
        faults: list[Unreadable] = []
        found = [block for _, block in self._spread(_FRAMES_CHECKED, faults)]
        for block in found:
            try:
                block.color_loaders[0](SHRINKS[-1])
            except Unreadable as fault:
                faults.append(fault)
        if 2 * len(misfits := [fault for fault in faults if fault.misfit]) > min(len(self), _FRAMES_CHECKED):
            raise UserError(f"{self.path}: {misfits[0]}")
        if not found:
            cause = faults[0] if faults else "it holds no whole one"
            raise UserError(f"{self.path}: no depth image can be read ({cause}); record or copy it again")
        *_, last = pairs(captures(iter(self._tail()), 0), self._period_s)
        self.contents = Contents.of(self._image_digests([*found, self._read_one(last, [])]))

    def first_image(self) -> list[ImageDigest]:
        """What a series knows this part by. Empty if none of its first images can be read."""
        return self._image_digests(block for _, block in self._spread(1, []))

    def _image_digests(self, blocks: Iterable[FrameBlock]) -> list[ImageDigest]:
        origin_s = next(_depth_stamps_s(self._packets(())))
        return [ImageDigest.of(frame.depth, frame.time_s - origin_s) for block in blocks for frame in block]

    def _settle_unit(self) -> None:
        median, lens = self._median_value, self.camera.depth
        unit_m = self._float_unit_m if self._holds_floats else lens.unit_m
        if not (math.isnan(median) or units.is_plausible(median * unit_m)):
            raise UserError(f"{self.path}: {units.wrong_unit(median, unit_m)}")
        if unit_m != self._stated_unit_m:
            depth = f"depth in {units.unit_name(unit_m)}, which puts its median at {median * unit_m:.1f} m"
            self.assumptions = [f"{depth}; if that is wrong, give source.depth_unit_m", *self.assumptions]
        if self._holds_floats:
            self.camera = self.camera.replace(depth=lens.replace(unit_m=self._float_step_m))


def _one_by_one(blocks: Iterable[FrameBlock], log: GapLog) -> Iterator[Frame]:
    """Of blocks of one frame, whose gaps go to `log` as they come to light."""

    def hand_over(gaps: list[Gap]) -> None:
        while gaps:
            log.add(gaps.pop())

    def load_color(block: FrameBlock, shrink: int = 1) -> np.ndarray | None:
        image = block.color(0, shrink)
        hand_over(block.gaps)
        return image

    for block in blocks:
        hand_over(block.gaps)
        hand_over(list(block.open_gaps))
        for frame in block:
            loader = no_color if frame.load_color is no_color else partial(load_color, block)
            yield Frame(frame.index, frame.time_s, frame.depth, loader, block.cursor)


def _depth_stamps_s(packets: Iterable[Packet | Damage]) -> Iterator[float]:
    return (packet.stamp_s for packet in packets if isinstance(packet, Packet) and packet.stream == "depth")
