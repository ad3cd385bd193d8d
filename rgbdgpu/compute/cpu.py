"""The CPU backend: the CUDA source, built by the system's C++ compiler, with a lane on each core."""

import ctypes
import platform
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rgbdgpu.compute.backend import Mirror
from rgbdgpu.compute.compiler import Compiler
from rgbdgpu.compute.kernel import Kernel, load_kernel
from rgbdgpu.core.parallel import core_count

_WIDEST = ("-mprefer-vector-width=512",) if platform.machine() == "x86_64" else ()  # Used only where it exists.
FLAGS = ("-march=native", *_WIDEST, "-DONE_THREAD")
_MOST_CORES = 16
_MOST_CALLS_KEPT = 512


class CpuBackend:
    name = "cpu"
    block_frames = 16

    def __init__(self, threads: int | None = None) -> None:
        self.lanes = cores = min(threads or core_count(), _MOST_CORES)
        # The buffers of a small batch stay in the cache, and the lanes of a large one wait less for the GIL.
        self.batch_frames = 2 if cores == 1 else 8
        self.description = f"cpu ({cores} {'cores' if cores > 1 else 'core'})"
        self._compiler = Compiler(*FLAGS)
        self._functions: dict[str, Callable[..., None]] = {}
        self._building = threading.Lock()

    def lane(self) -> "CpuLane":
        return CpuLane(self)

    def host_array(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype)

    def function(self, kernel: Kernel) -> Callable[..., None]:
        with self._building:
            if kernel.name not in self._functions:
                self._functions[kernel.name] = self._build(kernel)
            return self._functions[kernel.name]

    def _build(self, kernel: Kernel) -> Callable[..., None]:
        function = ctypes.CDLL(str(self._compiler.cached(kernel.name, kernel.source + _entry_point(kernel)))).run
        types = [ctypes.c_void_p if p.pointer else np.ctypeslib.as_ctypes_type(p.dtype) for p in kernel.parameters]
        function.argtypes, function.restype = [ctypes.c_int, *types], None
        return function


class CpuLane:
    """Work runs at once in the calling thread, without the GIL, so there is nothing to copy or to wait for."""

    def __init__(self, backend: CpuBackend) -> None:
        self._backend = backend
        self._calls: dict[tuple[object, ...], tuple[Callable[..., None], list[Any], object]] = {}

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype)

    def array(self, values: np.ndarray) -> np.ndarray:
        return np.array(values, order="C")

    def send(self, values: np.ndarray) -> np.ndarray:
        return values

    def mirror(self, shape: tuple[int, ...], dtype: DTypeLike) -> Mirror:
        buffer = np.empty(shape, dtype)
        return Mirror(buffer, buffer)

    def launch(self, kernel: str, frames: int, blocks: int, /, **arguments: Any) -> None:
        # Every batch makes the same calls. One is forgotten when any of its arrays is freed, as that frees an id.
        key = (kernel, *arguments, *[id(value) if type(value) is np.ndarray else value for value in arguments.values()])
        if (call := self._calls.get(key)) is None:
            calls, loaded = self._calls, load_kernel(kernel)
            if len(calls) == _MOST_CALLS_KEPT:
                calls.clear()
            bound = loaded.bind(arguments)
            watches = [weakref.ref(value, lambda _: calls.pop(key, None)) for value in bound if value.ndim]
            values = [value.ctypes.data if value.ndim else value.item() for value in bound]
            call = calls[key] = self._backend.function(loaded), values, watches
        call[0](frames, *call[1])

    def upload(self, mirror: Mirror, rows: slice) -> None: ...

    def download(self, mirror: Mirror, rows: slice) -> None: ...

    def mark(self) -> None: ...

    def follow(self, mark: Any) -> None: ...

    def wait(self) -> None: ...


def _entry_point(kernel: Kernel) -> str:
    declarations = ", ".join(f"{p.c_type}{'*' if p.pointer else ''} {p.name}" for p in kernel.parameters)
    names = ", ".join(p.name for p in kernel.parameters)
    return f"""
extern "C" void run(int launch_frames, {declarations}) {{
    for (current_frame = 0; current_frame < launch_frames; ++current_frame) {kernel.name}({names});
}}
"""
