"""16-bit grey PNGs, by `native/png.cpp` and libdeflate, in one call that runs without the GIL."""

import ctypes
from collections.abc import Callable
from functools import cache, partial

import deflate
import numpy as np

from rgbdgpu.compute.native import native_library


def decode_grey16(data: bytes | memoryview | np.ndarray, out: np.ndarray) -> bool:
    """False, with `out` undefined, unless `data` is a sound 16-bit grey PNG of its size that is not interlaced."""
    if out.dtype != np.uint16:
        raise TypeError(f"out must hold uint16, not {out.dtype}")
    data, (height, width) = bytes(data), out.shape
    return _decoder()(data, len(data), width, height, ctypes.c_uint8.from_buffer(out.data))


def libdeflate_functions() -> ctypes.Array[ctypes.c_void_p]:
    """A `struct Libdeflate`. The package's Python functions would allocate each result and retake the GIL each call."""
    library = ctypes.CDLL(deflate._deflate.__file__)
    names = ("alloc_decompressor", "free_decompressor", "zlib_decompress", "crc32")
    return (ctypes.c_void_p * 4)(*(ctypes.cast(library[f"libdeflate_{name}"], ctypes.c_void_p) for name in names))


@cache
def _decoder() -> Callable[..., bool]:
    function, size, number = native_library("png").decode_grey16, ctypes.c_size_t, ctypes.c_int
    function.argtypes = [ctypes.c_void_p, ctypes.c_char_p, size, number, number, ctypes.POINTER(ctypes.c_uint8)]
    function.restype = ctypes.c_bool
    return partial(function, libdeflate_functions())
