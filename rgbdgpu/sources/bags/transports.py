"""The codecs of ROS's image_transport that no image library reads."""

import struct
import zlib
from types import SimpleNamespace
from typing import Any

import numpy as np
from backports import zstd

from rgbdgpu.core.errors import Unreadable
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.sources.binary import MAX_RECORD_BYTES
from rgbdgpu.sources.images import check_size

ZSTD = b"\x28\xb5\x2f\xfd"
_LAYOUT = struct.Struct("<IIBII")
_MOST_NIBBLES = 9


def unpacked(data: bytes | memoryview, most: int = MAX_RECORD_BYTES) -> bytes:
    """Zstandard or, as the first releases of the transport of that name wrote, deflate."""
    try:
        if data[:4] == ZSTD:
            return zstd.ZstdDecompressor().decompress(data, most)
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, most)
    except (zstd.ZstdError, zlib.error):
        raise Unreadable("is damaged") from None


def from_zstd(message: Any) -> SimpleNamespace:
    """The Image that a CompressedImage of the transports zstd and zlib holds."""
    data = memoryview(message.data)
    if len(data) < _LAYOUT.size:
        raise Unreadable("is damaged")
    height, width, is_bigendian, step, length = _LAYOUT.unpack_from(data)
    end = _LAYOUT.size + length
    encoding, pixels = bytes(data[_LAYOUT.size : end]).decode(errors="replace"), unpacked(data[end:])
    layout = {"height": height, "width": width, "is_bigendian": is_bigendian, "step": step}
    return SimpleNamespace(header=message.header, encoding=encoding, data=pixels, **layout)


def from_rvl(data: np.ndarray, lens: Lens) -> np.ndarray:
    """Wilson's RVL: counts of zeros and of other pixels, then those pixels' differences, all three bits to a nibble."""
    if len(data) < 12:
        raise Unreadable("is cut off")
    width, height = struct.unpack_from("<II", data.data)
    check_size(width, height, lens, "depth")
    octets = data[8 : len(data) // 4 * 4].reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths, values = np.diff(ends, prepend=-1), nibbles[ends].astype(np.int32)
    for back in range(1, min(lengths.max(initial=0), _MOST_NIBBLES)):
        longer = np.flatnonzero(lengths > back)
        values[longer] = values[longer] << 3 | nibbles[ends[longer] - back] & 7
    runs, counts, at, pixels = list[int](), list[int](), 0, 0
    while pixels < width * height and at + 2 <= len(values):
        zeros, others = values.item(at), values.item(at + 1)
        runs += zeros, others
        counts += at, at + 1
        at, pixels = at + 2 + others, pixels + zeros + others
    if pixels != width * height or at > len(values):
        raise Unreadable("is damaged")
    zigzag, image = np.delete(values[:at], counts), np.zeros(pixels, np.uint16)
    image[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum(zigzag >> 1 ^ -(zigzag & 1))
    return image.reshape(height, width)
