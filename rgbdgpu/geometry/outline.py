"""The outline: what a depth camera saw of the static room, in a few thousand cells that fit on one line of text."""

import base64
import struct
import zlib
from functools import cached_property
from typing import Annotated, Any, Self

import cv2
import numpy as np
from pydantic import PlainSerializer, PlainValidator

from rgbdgpu.geometry.pose import Mount, Pose

_VERSION = 1
_HEADER = struct.Struct("<BHH4f6d")  # the version, rows and columns; the first ray and the pitch; the mount
_MOST_BYTES = 20_000
_KNEE, _CODES_AN_E_FOLD = 0.7, 286  # Codes are even in log(inverse depth + knee), as a sensor's noise is. 255 is 1 m.
_EDGE = 0.03  # in 1/m; cells that differ by more lie on two surfaces


class Outline:
    """Cells hold inverse depth in 1/m, or NaN, as a lens without distortion would see it from `mount`."""

    def __init__(self, text: str) -> None:
        self.text = "".join(text.split())
        try:
            reader = zlib.decompressobj()
            packed = reader.decompress(base64.b64decode(self.text, validate=True), _MOST_BYTES)
            version, rows, columns, x, y, x_pitch, y_pitch, height_m, down, roll, turn, *shift_m = _HEADER.unpack_from(
                packed
            )
            self._steps = np.frombuffer(packed, np.uint8, offset=_HEADER.size).reshape(rows, columns)
            pose = Pose(height_m=height_m, down_deg=down, roll_deg=roll)
            self.mount = Mount(pose=pose, turn_deg=turn, shift_m=tuple(shift_m))
            is_whole = reader.eof and version == _VERSION and min(rows, columns, x_pitch, y_pitch) > 0
        except (ValueError, zlib.error, struct.error):
            is_whole = False
        if not is_whole:
            raise ValueError("it is damaged; copy it again whole, or delete it and run 'rgbdgpu calibrate'")
        self.first_ray, self.pitch = (x, y), (x_pitch, y_pitch)
        """The x and y at z = 1 of the first cell's ray, and from one cell's ray to the next."""

    @classmethod
    def of(cls, inverse_depth: np.ndarray, first_ray: Any, pitch: Any, mount: Mount) -> Self:
        codes = np.rint(_CODES_AN_E_FOLD * np.log1p(inverse_depth / _KNEE)).clip(1, 255)
        steps = np.diff(np.nan_to_num(codes).astype(np.uint8), axis=1, prepend=np.uint8(0))
        pose = mount.pose
        place = pose.height_m, pose.down_deg, pose.roll_deg, mount.turn_deg, *mount.shift_m
        packed = _HEADER.pack(_VERSION, *steps.shape, *first_ray, *pitch, *place) + steps.tobytes()
        return cls(base64.b64encode(zlib.compress(packed, 9)).decode())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Outline) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Outline(from {self.mount.pose})"

    def seen_from(self, mount: Mount) -> Self:
        return self.of(self.inverse_depth, self.first_ray, self.pitch, mount)

    @cached_property
    def inverse_depth(self) -> np.ndarray:
        codes = self._steps.cumsum(axis=1, dtype=np.uint8)
        return np.where(codes, _KNEE * np.expm1(codes / _CODES_AN_E_FOLD), np.nan).astype(np.float32)

    def along(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The inverse depth along the rays (x, y, 1) of an image. It is interpolated within a surface."""
        column, row = (
            ((ray - first) / pitch).astype(np.float32)
            for ray, first, pitch in zip((x, y), self.first_ray, self.pitch, strict=True)
        )
        nearest, smooth = (
            cv2.remap(self.inverse_depth, column, row, method, borderValue=(np.nan,))
            for method in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
        )
        return np.where(np.abs(smooth - nearest) < _EDGE / 4, smooth, nearest)


def _read(value: Any) -> Outline:
    return value if isinstance(value, Outline) else Outline(str(value))


StoredOutline = Annotated[Outline, PlainValidator(_read), PlainSerializer(lambda outline: outline.text)]
"""For a field of a document, where it stands as its text."""
