"""Bytes to depth and colour images, with no more work than the size asked for needs."""

import re
import struct
from types import MappingProxyType
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from rgbdgpu.geometry.camera import DepthLens, Lens

Buffer = bytes | memoryview | np.ndarray
SHRINKS = (1, 2, 4, 8)
_PNG = b"\x89PNG\r\n\x1a\n"
_PADDING = re.compile(r"\b\d{1,2} extraneous bytes before marker")  # Many cameras pad their JPEGs so.
_PACKED = MappingProxyType(
    {
        "bgr8": (3, None),
        "rgb8": (3, cv2.COLOR_RGB2BGR),
        "bgra8": (4, cv2.COLOR_BGRA2BGR),
        "rgba8": (4, cv2.COLOR_RGBA2BGR),
        "mono8": (1, cv2.COLOR_GRAY2BGR),
    }
)
_YUV422 = MappingProxyType({"yuy2": cv2.COLOR_YUV2BGR_YUY2, "uyvy": cv2.COLOR_YUV2BGR_UYVY})


class Size(NamedTuple):
    width: int
    height: int


class Unreadable(Exception):
    """One image cannot be used. `misfit` tells one of the wrong kind from one that is damaged."""

    def __init__(self, reason: str, misfit: bool = False) -> None:
        super().__init__(reason)
        self.misfit = misfit


def shrink_image(image: np.ndarray, shrink: int = 1) -> np.ndarray:
    """Each pixel of the result is from the middle of a block of `shrink` x `shrink` pixels."""
    height, width = image.shape[:2]
    if shrink == 1 or image.shape[2:] != (3,) or height % shrink or width % shrink:
        return block_middles(image, shrink, shrink)
    # Pixels of three bytes are slow to pick one by one, so the rows that are wanted get a fourth.
    words = cv2.cvtColor(image[shrink // 2 :: shrink], cv2.COLOR_BGR2BGRA).reshape(height // shrink, -1)
    picked = words.view("<u8")[:, shrink // 4 :: shrink // 2].astype("<u4")
    return cv2.cvtColor(picked[..., None].view(np.uint8), cv2.COLOR_BGRA2BGR)


def decode_depth(data: Buffer, lens: Lens) -> np.ndarray:
    image = _decode(data, cv2.IMREAD_UNCHANGED, lens, "depth")
    if image.dtype != np.uint16 or image.ndim != 2:
        kind = f"{8 * image.itemsize}-bit" + (" colour" if image.ndim == 3 else "")
        raise Unreadable(f"is {kind}, but depth must be 16-bit grey; export the raw depth", misfit=True)
    return image


def decode_color(data: Buffer, lens: Lens | Size, shrink: int) -> np.ndarray:
    if bytes(data[:2]) == b"\xff\xd8":
        return _decode_jpeg(data, lens, shrink)
    return shrink_image(_decode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION, lens, "color"), shrink)


def raw_depth(data: Buffer, lens: DepthLens, dtype: str, row_bytes: int | None = None) -> np.ndarray:
    """Integers count the lens's unit; floats are metres."""
    image = _rows(data, lens.height, lens.width * np.dtype(dtype).itemsize, row_bytes).view(dtype)
    if image.dtype.kind == "f":
        with np.errstate(all="ignore"):
            steps = image / np.float32(lens.unit_m) + np.float32(0.5)
            image = np.where((steps > 0) & (steps < 65536), steps, 0)
    return image.astype(np.uint16)


def raw_color(data: Buffer, lens: Lens, encoding: str, shrink: int, row_bytes: int | None = None) -> np.ndarray:
    height, width = lens.height, lens.width
    if encoding in _PACKED:
        channels, conversion = _PACKED[encoding]
        full = _rows(data, height, width * channels, row_bytes).reshape(height, width, channels)
        image = shrink_image(full, shrink)
        return np.require(image, requirements=["C", "W"]) if conversion is None else cv2.cvtColor(image, conversion)
    if encoding not in (*_YUV422, "nv12") or width % 2 or (encoding == "nv12" and height % 2):
        known = ", ".join([*_PACKED, *_YUV422, "nv12"])
        raise Unreadable(f"has the encoding {encoding!r:.30}; only {known}, JPEG and PNG can be read", misfit=True)
    if encoding == "nv12":
        planes = _rows(data, height * 3 // 2, width, row_bytes)
        if shrink == 1:
            return cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_NV12)
        y = shrink_image(planes[:height], shrink)
        u, v = cv2.split(shrink_image(planes[height:].reshape(height // 2, width // 2, 2), shrink // 2))
        twins, conversion = cv2.merge([y, u, y, v]), cv2.COLOR_YUV2BGR_YUY2
    else:
        rows, conversion = _rows(data, height, 2 * width, row_bytes), _YUV422[encoding]
        if shrink == 1:
            return cv2.cvtColor(rows.reshape(height, width, 2), conversion)
        twins = block_middles(rows.reshape(height, width // 2, 4), shrink, shrink // 2)
    # Two pixels that share their chroma stand for each block.
    return block_middles(cv2.cvtColor(twins.reshape(len(twins), -1, 2), conversion), 1, 2)


def check_size(width: int, height: int, lens: Lens | Size, block: str) -> None:
    if (width, height) != (lens.width, lens.height):
        raise Unreadable(
            f"is {width}x{height}, but the calibration says {lens.width}x{lens.height}; "
            f"give the size and intrinsics of these images in the '{block}:' block of a camera.yaml",
            misfit=True,
        )


def block_middles(image: np.ndarray, down: int, across: int) -> np.ndarray:
    if down == across == 1:
        return image
    height, width = image.shape[:2]
    if height % down or width % across:
        image = cv2.copyMakeBorder(image, 0, -height % down, 0, -width % across, cv2.BORDER_REPLICATE)
    return cv2.resize(image, (image.shape[1] // across, image.shape[0] // down), interpolation=cv2.INTER_LINEAR)


def _rows(data: Buffer, count: int, used_bytes: int, row_bytes: int | None) -> np.ndarray:
    row_bytes = max(row_bytes or 0, used_bytes)
    if len(data) != count * row_bytes:
        raise Unreadable(f"has {len(data)} bytes, but an image of the calibration's size has {count * row_bytes}")
    return np.frombuffer(data, np.uint8).reshape(count, row_bytes)[:, :used_bytes]


def _decode(data: Buffer, flags: int, lens: Lens | Size, block: str) -> np.ndarray:
    if bytes(data[:8]) == _PNG:  # Checked first, since nothing keeps libpng from printing its complaints.
        if len(data) < 45 or (bytes(data[-8:-4]) != b"IEND" and b"IEND" not in bytes(data)):
            raise Unreadable("is cut off")
        width, height = struct.unpack(">II", bytes(data[16:24]))
        check_size(width, height, lens, block)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise Unreadable("is damaged or not an image")
    check_size(image.shape[1], image.shape[0], lens, block)
    return image


def _decode_jpeg(data: Buffer, lens: Lens | Size, shrink: int, strict: bool = True) -> np.ndarray:
    """OpenCV wraps the same libjpeg-turbo, but it fills what is damaged with grey and tells only stderr."""
    height, width = -(-lens.height // shrink), -(-lens.width // shrink)
    try:
        full_height, full_width, *_ = simplejpeg.decode_jpeg_header(data, strict=strict)
        check_size(full_width, full_height, lens, "color")
        return simplejpeg.decode_jpeg(data, "BGR", min_height=height, min_width=width, strict=strict)
    except ValueError as error:
        if strict and _PADDING.search(str(error)):
            return _decode_jpeg(data, lens, shrink, strict=False)
        raise Unreadable(f"is a damaged JPEG ({error})") from None
