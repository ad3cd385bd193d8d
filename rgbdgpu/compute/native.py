"""The routines in `native/`, which run on the host whatever the backend.

A wheel holds them compiled, so that a GPU user needs no compiler. A checkout compiles them on first use.
"""

import ctypes
from functools import cache

from rgbdgpu.compute.compiler import Compiler
from rgbdgpu.compute.kernel import read_source
from rgbdgpu.core.resources import NATIVE_DIR

_compiler = cache(Compiler)


@cache
def native_library(name: str) -> ctypes.CDLL:
    """Of `native/NAME.cpp`. Its functions run without the GIL."""
    shipped, source = NATIVE_DIR / f"{name}.so", read_source(NATIVE_DIR / f"{name}.cpp")
    return ctypes.CDLL(str(shipped if shipped.exists() else _compiler().cached(name, source)))
