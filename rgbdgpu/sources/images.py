"""Bytes to depth and colour images, with no more work than the size asked for needs."""

import ctypes
import io
import re
import struct
from tokenize import TokenError
from types import MappingProxyType
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from rgbdgpu.compute.native import native_library
from rgbdgpu.core.errors import Unreadable
from rgbdgpu.geometry.camera import MAX_SIDE_PX, Lens
from rgbdgpu.sources.foreign import START_BYTES, foreign_kind
from rgbdgpu.sources.png import decode_grey16

Buffer = bytes | memoryview | np.ndarray
SHRINKS = (1, 2, 4, 8)
TOO_LARGE = f"over the limit of {MAX_SIDE_PX} pixels a side; scale them down"
_PNG = b"\x89PNG\r\n\x1a\n"
_NPY = b"\x93NUMPY"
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
_BAYER = MappingProxyType(
    {
        "bayer_rggb8": cv2.COLOR_BayerRGGB2BGR,
        "bayer_bggr8": cv2.COLOR_BayerBGGR2BGR,
        "bayer_gbrg8": cv2.COLOR_BayerGBRG2BGR,
        "bayer_grbg8": cv2.COLOR_BayerGRBG2BGR,
    }
)
_YUV422 = MappingProxyType({"yuy2": cv2.COLOR_YUV2BGR_YUY2, "uyvy": cv2.COLOR_YUV2BGR_UYVY})


class Size(NamedTuple):
    width: int
    height: int


def shrink_image(image: np.ndarray, shrink: int = 1) -> np.ndarray:
    """Each pixel of the result is from the middle of a block of `shrink` x `shrink` pixels."""
    height, width = image.shape[:2]
    if shrink == 1 or (image.shape[2:], image.dtype) != ((3,), np.uint8) or height % shrink or width % shrink:
        return block_middles(image, shrink, shrink)
    image, out = np.ascontiguousarray(image), np.empty((height // shrink, width // shrink, 3), np.uint8)
    sizes = map(ctypes.c_size_t, (width // shrink, height // shrink, shrink))
    native_library("shrink").shrink_bgr(image.ctypes, *sizes, out.ctypes)
    return out


def decode_depth(data: Buffer, lens: Lens, out: np.ndarray | None = None) -> np.ndarray:
    """Gives `out`, a contiguous uint16 array of the lens's size, unless the numbers are of another type.

    After an error `out` holds anything.
    """
    if out is None:
        out = np.empty((lens.height, lens.width), np.uint16)
    if decode_grey16(data, out):
        return out
    is_npy = bytes(data[: len(_NPY)]) == _NPY
    image = _decode_npy(bytes(data), lens) if is_npy else _decode(data, cv2.IMREAD_UNCHANGED, lens, "depth")
    if image.itemsize == 1 or image.ndim != 2:
        kind = f"{8 * image.itemsize}-bit" + (" colour" if image.ndim == 3 else "")
        raise Unreadable(f"is {kind}, but depth must be 16-bit grey or floats; export the raw depth", misfit=True)
    return _into(out, image)


def decode_color(data: Buffer, lens: Lens | Size, shrink: int) -> np.ndarray:
    if bytes(data[:2]) == b"\xff\xd8":
        return _decode_jpeg(data, lens, shrink)
    return shrink_image(_decode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION, lens, "color"), shrink)


def raw_depth(data: Buffer, dtype: str, row_bytes: int, out: np.ndarray) -> np.ndarray:
    """Gives `out`, unless the numbers are of another type."""
    height, width = out.shape
    return _into(out, _rows(data, height, width * np.dtype(dtype).itemsize, row_bytes).view(dtype))


def raw_color(data: Buffer, lens: Lens, encoding: str, shrink: int, row_bytes: int | None = None) -> np.ndarray:
    height, width = lens.height, lens.width
    if encoding in _PACKED:
        channels, conversion = _PACKED[encoding]
        full = _rows(data, height, width * channels, row_bytes).reshape(height, width, channels)
        image = shrink_image(full, shrink)
        return np.require(image, requirements=["C", "W"]) if conversion is None else cv2.cvtColor(image, conversion)
    if encoding in _BAYER:
        return shrink_image(cv2.cvtColor(_rows(data, height, width, row_bytes), _BAYER[encoding]), shrink)
    if encoding not in (*_YUV422, "nv12") or width % 2 or (encoding == "nv12" and height % 2):
        known = ", ".join([*_PACKED, *_YUV422, "nv12", "8-bit Bayer"])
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
    if max(width, height) > MAX_SIDE_PX:
        raise Unreadable(f"is {width}x{height}, {TOO_LARGE}", misfit=True)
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


def _into(out: np.ndarray, image: np.ndarray) -> np.ndarray:
    if image.dtype.str[1:] != "u2":
        return image
    out[:] = image
    return out


def _decode_npy(data: bytes, lens: Lens) -> np.ndarray:
    """Only its header is parsed, so that nothing is unpickled, and nothing allocated for a size that it claims."""
    file = io.BytesIO(data)
    try:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
        shape, by_columns, dtype = read_header(file)
    except (ValueError, SyntaxError, TypeError, TokenError):
        raise Unreadable("is damaged") from None
    if dtype.kind not in "uif" or len(sides := [side for side in shape if side != 1]) != 2:
        found = "pickled objects" if dtype.hasobject else f"{dtype.name} of the shape {shape}"
        raise Unreadable(f"holds {found}, but depth must be one image of numbers", misfit=True)
    check_size(sides[1], sides[0], lens, "depth")
    if len(data) - file.tell() < lens.width * lens.height * dtype.itemsize:
        raise Unreadable("is cut off")
    return np.frombuffer(data, dtype, lens.width * lens.height, file.tell()).reshape(
        sides, order="F" if by_columns else "C"
    )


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
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise Unreadable(f"is {TOO_LARGE}", misfit=True) from None
        image = None
    if image is None:
        kind = foreign_kind(bytes(data[:START_BYTES]))
        raise Unreadable(f"is no image: {kind}" if kind else "is damaged or not an image", misfit=bool(kind))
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
