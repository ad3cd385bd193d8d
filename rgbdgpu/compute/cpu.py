"""The CPU backend: the CUDA source, built by the system's C++ compiler, with a lane on each core."""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from platformdirs import user_cache_path

from rgbdgpu.compute.backend import Mirror
from rgbdgpu.compute.kernel import Kernel, load_kernel
from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing
from rgbdgpu.parallel import core_count

# No flag may change a rounded result: the GPU must give the same bits.
FLAGS = (
    *("-std=c++17", "-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *("-DONE_THREAD", "-fPIC"),
)
_MOST_CORES = 16
_MOST_CALLS_KEPT = 32
_REMEDY = "install g++ or clang++ (on Debian: apt install g++), or name one in the CXX environment variable"


class CpuBackend:
    name = "cpu"
    batch_frames = 4

    def __init__(self, threads: int | None = None) -> None:
        cores = min(threads or core_count(), _MOST_CORES)
        self.lanes = cores + (cores > 1)  # One more takes up the time that the others spend waiting for the GIL.
        self.description = f"cpu ({cores} core{'s' * (cores > 1)})"
        self._compiler = _find_compiler()
        # The predefined macros name the compiler's version and each feature of this processor.
        self._target = sorted(self._compile("", "-E", "-dM").splitlines())
        self._functions: dict[str, Callable[..., None]] = {}
        self._building = threading.Lock()

    def lane(self) -> "CpuLane":
        return CpuLane(self)

    def function(self, kernel: Kernel) -> Callable[..., None]:
        with self._building:
            if kernel.name not in self._functions:
                self._functions[kernel.name] = self._build(kernel)
            return self._functions[kernel.name]

    def _build(self, kernel: Kernel) -> Callable[..., None]:
        source = kernel.source + _entry_point(kernel)
        key = hashlib.sha256(repr((source, FLAGS, self._target)).encode()).hexdigest()[:20]
        library = user_cache_path("rgbdgpu") / f"{kernel.name}-{key}.so"
        if not library.exists():
            try:
                with replacing(library) as draft:
                    draft.touch()
                    self._compile(source, "-shared", "-o", str(draft))
            except OSError as error:
                raise UserError(
                    f"{library.parent}: cannot store compiled kernels ({error.strerror}); "
                    "set XDG_CACHE_HOME to a folder that you can write to"
                ) from None
        function = ctypes.CDLL(str(library)).run
        types = [ctypes.c_void_p if p.pointer else np.ctypeslib.as_ctypes_type(p.dtype) for p in kernel.parameters]
        function.argtypes, function.restype = [ctypes.c_int, *types], None
        return function

    def _compile(self, source: str, *options: str) -> str:
        command = [*self._compiler, *FLAGS, *options, "-x", "c++", "-"]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        if done.returncode:
            raise UserError(f"the C++ compiler {self._compiler[0]} failed; {_REMEDY}\n{done.stderr[:2000]}".strip())
        return done.stdout


class CpuLane:
    """Work runs at once in the calling thread, without the GIL, so there is nothing to copy or to wait for."""

    def __init__(self, backend: CpuBackend) -> None:
        self._backend = backend
        self._calls: dict[tuple[object, ...], tuple[Callable[..., None], list[Any], dict[str, Any]]] = {}

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype)

    def array(self, values: np.ndarray) -> np.ndarray:
        return np.array(values, order="C")

    def mirror(self, shape: tuple[int, ...], dtype: DTypeLike) -> Mirror:
        buffer = np.empty(shape, dtype)
        return Mirror(buffer, buffer)

    def launch(self, kernel: str, frames: int, blocks: int, /, **arguments: Any) -> None:
        # Every batch makes the same calls. Holding on to the arguments keeps their ids from being used again.
        key = (kernel, *arguments, *(id(value) if type(value) is np.ndarray else value for value in arguments.values()))
        if key not in self._calls:
            if len(self._calls) == _MOST_CALLS_KEPT:
                self._calls.clear()
            loaded = load_kernel(kernel)
            values = [value.ctypes.data if value.ndim else value.item() for value in loaded.bind(arguments)]
            self._calls[key] = self._backend.function(loaded), values, arguments
        function, values, _ = self._calls[key]
        function(frames, *values)

    def upload(self, mirror: Mirror, rows: slice) -> None: ...

    def download(self, mirror: Mirror, rows: slice) -> None: ...

    def mark(self) -> None: ...

    def follow(self, mark: Any) -> None: ...

    def wait(self) -> None: ...


def _find_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    candidates = [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]
    for command in candidates:
        if shutil.which(command[0]):
            return command
    tried = ", ".join(command[0] for command in candidates)
    raise UserError(f"the CPU backend needs a C++ compiler and found none (tried {tried}); {_REMEDY}")


def _entry_point(kernel: Kernel) -> str:
    declarations = ", ".join(f"{p.c_type}{'*' * p.pointer} {p.name}" for p in kernel.parameters)
    names = ", ".join(p.name for p in kernel.parameters)
    return f"""
extern "C" void run(int launch_frames, {declarations}) {{
    for (current_frame = 0; current_frame < launch_frames; ++current_frame) {kernel.name}({names});
}}
"""
