"""Arrays into the compiled default tracker, and out again. The method starts in `native/tracker.hpp`."""

import ctypes
import math
import weakref
import zlib
from collections.abc import Iterator
from ctypes import c_bool, c_double, c_int64, c_void_p
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.compute.native import native_library
from rgbdgpu.core.blocks import PERSON, DetectionBlock, TrackBlock
from rgbdgpu.core.frames import Person
from rgbdgpu.core.resources import NATIVE_DIR
from rgbdgpu.core.schema import Array, Schema
from rgbdgpu.geometry.visibility import HEIGHT_STEP_M, LAYERS, VisibilityMap
from rgbdgpu.track.settings import DefaultTrackerSettings

_NO_FRAMES = TrackBlock.of([])


class DefaultState(Schema):
    method: Literal["default"] = "default"
    archive: Array
    """The bytes that the compiled tracker wrote."""
    crc: int
    visibility: VisibilityMap | None
    """That of the latest frame, which `finish` needs too."""

    @model_validator(mode="after")
    def _intact(self) -> Self:
        if zlib.crc32(self.archive.tobytes()) != self.crc:
            raise ValueError("the tracker's state is damaged")
        return self


class DefaultTracker:
    def __init__(self, settings: DefaultTrackerSettings, state: DefaultState | None) -> None:
        self._native = _library()
        self._handle = c_void_p(self._native.tracker_open(_packed(settings)))
        weakref.finalize(self, self._native.tracker_close, self._handle).atexit = False
        self._layers = _Layers(None)
        if state:
            self._use(state.visibility)
            self._call(self._native.tracker_restore, state.archive.tobytes(), state.archive.nbytes)

    def update(self, found: DetectionBlock) -> TrackBlock:
        frames, rows = len(found), len(found.score)
        if not frames:
            return _NO_FRAMES
        if found.visibility is not self._layers.visibility:
            self._use(found.visibility)
        appearance = np.ascontiguousarray(found.appearance, np.float32)
        described, layers, shades = appearance.shape
        reply = self._call(
            self._native.tracker_update,
            *(frames, rows, described if appearance.size else 0, layers, shades),
            _column(found.frame, np.int64, frames),
            _column(found.time_s, np.float64, frames),
            _column(found.start, np.int64, frames + 1),
            _column(found.xy_m, np.float64, rows, 2),
            _column(found.height_m, np.float64, rows),
            _column(found.score, np.float64, rows),
            _column(found.appearance_row, np.int64, rows),
            appearance.ctypes.data if described else None,
        )
        return _track_block(reply)

    def finish(self) -> TrackBlock:
        return _track_block(self._call(self._native.tracker_finish))

    def present(self) -> list[Person]:
        """Those who have an id, at the latest frame, unsmoothed. Who was just missed is where they were heading."""
        (people,) = _arrays(self._call(self._native.tracker_present), PERSON)
        return list(map(Person._make, people.tolist()))

    def state(self) -> DefaultState:
        archive = self._call(self._native.tracker_state)
        return DefaultState(
            archive=np.frombuffer(archive, np.uint8), crc=zlib.crc32(archive), visibility=self._layers.visibility
        )

    def _use(self, visibility: VisibilityMap | None) -> None:
        self._layers = _Layers(visibility)
        eyes_m = np.array([view.position_m[:2] for view in visibility.views] if visibility else [(0, 0)], np.float64)
        self._native.tracker_use_map(
            self._handle, self._layers.fetch, HEIGHT_STEP_M, LAYERS, eyes_m.tobytes(), len(eyes_m)
        )

    def _call(self, function: Any, *arguments: object) -> bytes:
        reply = function(self._handle, *arguments)
        result = ctypes.string_at(reply.bytes, reply.size) if reply.size else b""
        if reply.failed:
            raise self._layers.failure or ValueError(result.decode())
        return result


class _Reply(ctypes.Structure):
    _fields_ = (("bytes", c_void_p), ("size", c_int64), ("failed", c_bool))


class _Layer(ctypes.Structure):
    _fields_ = (
        *[(name, c_double) for name in ("corner_x_m", "corner_y_m", "cell_m")],
        *[(name, c_int64) for name in ("rows", "columns")],
        *[(name, c_void_p) for name in ("labels", "regions")],
    )


class _Layers:
    """Hands the compiled tracker each layer of a map, the first time that it needs one."""

    def __init__(self, visibility: VisibilityMap | None) -> None:
        self.visibility = visibility
        self.failure: BaseException | None = None
        callback = ctypes.CFUNCTYPE(None, c_double, ctypes.POINTER(_Layer))
        self.fetch = callback(partial(self._fetch, visibility)) if visibility else None

    def _fetch(self, visibility: VisibilityMap, height_m: float, place: Any) -> None:
        try:
            layer = visibility.layer(height_m)
            arrays = layer.labels.ctypes.data, layer.regions.ctypes.data
            place[0] = _Layer(*layer.corner_m, layer.cell_m, *layer.labels.shape, *arrays)
        except BaseException as error:  # ctypes would swallow it, Ctrl-C included.
            self.failure = error


@cache
def _library() -> ctypes.CDLL:
    library = native_library("tracker")
    signatures: dict[str, tuple[Any, ...]] = {
        "open": (c_void_p, c_void_p),
        "close": (None, c_void_p),
        "restore": (_Reply, c_void_p, c_void_p, c_int64),
        "use_map": (None, c_void_p, c_void_p, c_double, c_int64, c_void_p, c_int64),
        "update": (_Reply, c_void_p, *[c_int64] * 5, *[c_void_p] * 8),
        "finish": (_Reply, c_void_p),
        "present": (_Reply, c_void_p),
        "state": (_Reply, c_void_p),
    }
    for name, (result, *parameters) in signatures.items():
        function = getattr(library, f"tracker_{name}")
        function.restype, function.argtypes = result, parameters
    return library


def _packed(settings: DefaultTrackerSettings) -> bytes:
    layout = struct_dtype(NATIVE_DIR / "settings.hpp", "Settings")
    values = (getattr(settings, name) for name in layout.names or ())
    return np.array(tuple(math.inf if value is None else value for value in values), layout).tobytes()


def _column(array: np.ndarray, dtype: type, *shape: int) -> bytes:
    """For a short column, a copy is quicker than asking NumPy for its address."""
    column: np.ndarray = np.asarray(array, dtype)
    if column.shape != shape:
        raise ValueError(f"a column of this block of detections has the shape {column.shape}, and should have {shape}")
    return column.tobytes()


def _arrays(reply: bytes, *dtypes: Any) -> Iterator[np.ndarray]:
    """Each is preceded by its length."""
    offset = 0
    for dtype in dtypes:
        array = np.frombuffer(reply, dtype, memoryview(reply)[offset : offset + 8].cast("q")[0], offset + 8)
        offset += 8 + array.nbytes
        yield array


def _track_block(reply: bytes) -> TrackBlock:
    if not reply:
        return _NO_FRAMES
    frame, time_s, start, people = _arrays(reply, np.int64, np.float64, np.int64, PERSON)
    return TrackBlock(frame=frame, time_s=time_s, start=start, people=people)
