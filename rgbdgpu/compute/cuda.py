"""The CUDA backend: NVRTC through CuPy, with a stream for each lane, so that one copies while another computes."""

import os
import threading
import weakref
from queue import Empty, SimpleQueue
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from rgbdgpu.compute.backend import DeviceArray, Mirror
from rgbdgpu.compute.kernel import load_kernel
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import core_count

NVRTC_OPTIONS = ("--std=c++17", "--fmad=false")
BLOCK_THREADS = 128
_FEWEST_LANES, _MOST_LANES = 2, 8
_CONTEXT_BYTES, _LANE_BYTES, _USABLE_SHARE = 0.6e9, 0.3e9, 0.8  # The rest of a card is left to its display.


class CudaBackend:
    name = "cuda"
    block_frames = batch_frames = 64

    def __init__(self, threads: int | None = None) -> None:
        """Raises unless a kernel really compiles and loads on this machine's GPU."""
        self.description = f"cuda ({cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()})"
        self.lanes = _lanes(threads or core_count())
        self._functions: dict[str, Any] = {}
        self._spare_streams: SimpleQueue[Any] = SimpleQueue()
        self._compiling = threading.Lock()
        self.function("clear")

    def lane(self) -> "CudaLane":
        """Streams are used again, because CuPy keeps freed memory for the stream that it was allocated on."""
        try:
            stream = self._spare_streams.get_nowait()
        except Empty:
            stream = cupy.cuda.Stream(non_blocking=True)
        lane = CudaLane(self, stream)
        weakref.finalize(lane, self._spare_streams.put, stream)
        return lane

    def host_array(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        import cupyx  # It is slow to import, and a machine without a GPU never gets here.

        return cupyx.empty_pinned(shape, dtype)

    def function(self, kernel: str) -> Any:
        with self._compiling:
            if kernel not in self._functions:
                function = cupy.RawKernel(load_kernel(kernel).source, kernel, options=NVRTC_OPTIONS)
                function.compile()
                self._functions[kernel] = function
            return self._functions[kernel]


class CudaLane:
    def __init__(self, backend: CudaBackend, stream: Any) -> None:
        self._backend, self.stream = backend, stream
        # Waiting for the stream itself would spin, on a core that could be decoding.
        self._done = cupy.cuda.Event(block=True, disable_timing=True)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        try:
            with self.stream:
                return cupy.empty(shape, dtype)
        except MemoryError:
            raise UserError(
                "the GPU's memory is full; end other programs that use it, give fewer batch.workers or threads, "
                "or use backend=cpu"
            ) from None

    def array(self, values: np.ndarray) -> DeviceArray:
        host = np.ascontiguousarray(values)
        device = self.send(host)
        self.wait()
        return device

    def send(self, values: np.ndarray) -> DeviceArray:
        device = self.empty(values.shape, values.dtype)
        device.set(values, stream=self.stream)
        return device

    def mirror(self, shape: tuple[int, ...], dtype: DTypeLike) -> Mirror:
        return Mirror(self._backend.host_array(shape, dtype), self.empty(shape, dtype))

    def upload(self, mirror: Mirror, rows: slice) -> None:
        mirror.device[rows].set(mirror.host[rows], stream=self.stream)

    def download(self, mirror: Mirror, rows: slice) -> None:
        mirror.device[rows].get(stream=self.stream, out=mirror.host[rows], blocking=False)

    def launch(self, kernel: str, frames: int, blocks: int, /, **arguments: Any) -> None:
        values = tuple(load_kernel(kernel).bind(arguments))
        with self.stream:
            self._backend.function(kernel)((blocks, frames), (BLOCK_THREADS,), values)

    def mark(self) -> Any:
        return self.stream.record()

    def follow(self, mark: Any) -> None:
        self.stream.wait_event(mark)

    def wait(self) -> None:
        self.stream.record(self._done).synchronize()


def visible_gpus() -> list[str]:
    """What CUDA_VISIBLE_DEVICES must hold to pick each of them."""
    count, listed = cupy.cuda.runtime.getDeviceCount(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in listed.split(",")[:count]] if listed else list(map(str, range(count)))


def processes_that_fit(cores: int) -> int:
    """How many the smallest visible card has memory for, if they share these cores. It is at least one."""
    runtime = cupy.cuda.runtime
    card_bytes = min(runtime.getDeviceProperties(gpu)["totalGlobalMem"] for gpu in range(runtime.getDeviceCount()))

    def fit(processes: int) -> bool:
        return processes * (_CONTEXT_BYTES + _lanes(cores // processes) * _LANE_BYTES) <= _USABLE_SHARE * card_bytes

    return max(filter(fit, range(1, cores + 1)), default=1)


def _lanes(threads: int) -> int:
    """Two keep the card busy. There are more because a lane's thread also decodes its colour."""
    return min(max(threads, _FEWEST_LANES), _MOST_LANES)
