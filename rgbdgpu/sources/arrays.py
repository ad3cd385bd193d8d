"""Frames that the user already holds as arrays, read as a recording's are."""

import math
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, count, islice, repeat
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.core.blocks import Allocate, FrameBlock
from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Bookmark, Frame, LoadColor, Position, no_color
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.clock import usual_fps, wall_time
from rgbdgpu.sources.images import shrink_image
from rgbdgpu.sources.pairing import LATE_PERIODS, Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

_HELD_FRAMES = 60
_END: Any = object()


class ArraySource(Recording):
    """Each of `depth`, `color` and `time_s` is an array, a list or any other iterable, with an item for each frame.

    A depth item is a uint16 image, or a `Frame` that brings its own time and colour. A colour item is a uint8 BGR
    image, or None. Without `time_s`, the frames come at the camera's rate.
    """

    is_resumable = False

    def __init__(
        self,
        camera: Camera,
        depth: Iterable[np.ndarray | Frame],
        color: Iterable[np.ndarray | None] | None = None,
        time_s: Iterable[float] | None = None,
        start_time: datetime | None = None,
    ) -> None:
        self._given_camera, self._has_color, self._token = camera, color is not None, uuid.uuid4().hex
        self._columns: dict[str, Any] = {"depth": depth, "color": color, "time_s": time_s}
        given = {name: column for name, column in self._columns.items() if column is not None}
        self._stream: Iterator[tuple[Any, ...]] | None = None
        self._is_stream = not all(isinstance(column, Sequence | np.ndarray) for column in given.values())
        if self._is_stream:
            # What can be read only once is checked, and its floor is found, on its first frames.
            self._stream = _rows(self._columns)
            self._held = list(islice(self._stream, _HELD_FRAMES))
        elif len({len(column) for column in given.values()}) > 1:
            raise UserError(f"arrays: {', '.join(f'{name} has {len(own)} frames' for name, own in given.items())}")
        stamps_s = [
            packet.stamp_s for packet in islice(self._packets(()), 2 * _HELD_FRAMES) if packet.stream == "depth"
        ]
        if not stamps_s:
            raise UserError("arrays: depth holds no frame")
        if (fps := usual_fps(stamps_s)) and not 1 / LATE_PERIODS < camera.fps / fps < LATE_PERIODS:
            raise UserError(
                f"arrays: the frames are {1 / fps:.3g} s apart, but the camera's fps={camera.fps:g} means "
                f"{1 / camera.fps:.3g} s; give the times in seconds, and the camera the rate at which these frames come"
            )
        settings = SourceSettings.parse({"start_time": start_time}, "arrays")
        super().__init__(Path("arrays"), settings, wall_time(stamps_s[0]))
        self.check_contents()

    def __len__(self) -> int:
        return len(self._held if self._is_stream else self._columns["depth"])

    @property
    def origin(self) -> str:
        return f"arrays:{self._token[:8]}"

    @property
    def site_file(self) -> None:
        return None

    def fingerprint(self) -> str:
        """Nothing tells whether other arrays hold the same."""
        return self._token

    def is_being_written(self) -> bool:
        return False

    def blocks(
        self, size: int, after: Bookmark | None = None, threads: int | None = None, allocate: Allocate = np.empty
    ) -> Iterator[FrameBlock]:
        packets = self._packets(())
        if self._is_stream:
            if self._stream is None:
                raise UserError("arrays: these frames have been read once already; give a list, or a new ArraySource")
            packets, self._stream = self._as_packets(enumerate(chain(self._held, self._stream))), None
        return (replace(block, cursor=None) for block in self._blocks(packets, size, None, threads, allocate))

    def _own_camera(self) -> Camera:
        return self._given_camera

    def _names(self) -> list[str]:
        return []

    def _seek(self, index: float) -> Position:
        return (round(index),)

    def _packets(self, position: Position) -> Iterator[Packet]:
        def row(index: int) -> tuple[Any, ...]:
            return tuple(None if column is None else column[index] for column in self._columns.values())

        indices = range(position[0] if position else 0, len(self))
        return self._as_packets((index, self._held[index] if self._is_stream else row(index)) for index in indices)

    def _as_packets(self, rows: Iterable[tuple[int, tuple[Any, ...]]]) -> Iterator[Packet]:
        for index, (depth, color, time_s) in rows:
            load_color: LoadColor = no_color if color is None else partial(self._shrunk, color)
            if isinstance(frame := depth, Frame):
                depth, time_s = frame.depth, frame.time_s if time_s is None else time_s
                load_color = frame.load_color if color is None else load_color
            time_s = index / self._given_camera.fps if time_s is None else _seconds(time_s, index)
            yield Packet("depth", time_s, (index,), depth)
            if load_color is not no_color:
                yield Packet("color", time_s, (index,), load_color)

    def _depth(self, content: Any, out: np.ndarray) -> np.ndarray:
        if (image := np.asarray(content)).shape != out.shape or image.dtype.kind != "u" or image.itemsize != 2:
            raise Unreadable(
                f"the depth is {image.dtype} {image.shape}, but the camera gives uint16 {out.shape}; "
                "for floats in metres, give np.nan_to_num(depth / unit_m, posinf=0).round().astype(np.uint16)",
                misfit=True,
            )
        out[:] = image
        return out

    def _color(self, content: LoadColor, shrink: int) -> Any:
        return content(shrink)

    def _shrunk(self, color: Any, shrink: int = 1) -> np.ndarray:
        if (image := np.asarray(color)).shape != (shape := (*self._color_lens.shape, 3)) or image.dtype != np.uint8:
            raise Unreadable(
                f"the colour is {image.dtype} {image.shape}, but the camera gives uint8 {shape}", misfit=True
            )
        return shrink_image(image, shrink)


def _seconds(time: Any, index: int) -> float:
    if isinstance(time, np.timedelta64) or not (isinstance(time, Real) and math.isfinite(time)):
        raise UserError(f"arrays: the time of frame {index} is {time!r}; give a number of seconds, as timestamp() does")
    return float(time)


def _rows(columns: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """Copies, because frames are read some way ahead, and their maker may use one buffer again and again."""
    iterators = {name: repeat(None) if column is None else iter(column) for name, column in columns.items()}
    for index in count():
        if (depth := next(iterators["depth"], _END)) is _END:
            return
        rest = {name: next(iterators[name], _END) for name in ("color", "time_s")}
        if ended := [name for name, item in rest.items() if item is _END]:
            raise UserError(f"arrays: {ended[0]} ends after {index} frames, but depth goes on")
        depth = replace(depth, depth=np.array(depth.depth)) if isinstance(depth, Frame) else np.array(depth)
        yield depth, None if rest["color"] is None else np.array(rest["color"]), rest["time_s"]
