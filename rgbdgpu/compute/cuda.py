"""The CUDA backend: NVRTC through CuPy, with a stream for each lane, so that one copies while another computes."""

import weakref
from queue import Empty, SimpleQueue
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from rgbdgpu.compute.backend import DeviceArray, Mirror
from rgbdgpu.compute.kernel import load_kernel
from rgbdgpu.core.parallel import core_count

NVRTC_OPTIONS = ("--std=c++17", "--fmad=false")
BLOCK_THREADS = 128
_FEWEST_LANES, _MOST_LANES = 2, 16


class CudaBackend:
    name = "cuda"
    block_frames = batch_frames = 64

    def __init__(self, threads: int | None = None) -> None:
        """Raises unless a kernel really compiles and loads on this machine's GPU."""
        self.description = f"cuda ({cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()})"
        # A lane's thread also decodes its colour, so there is one for each core.
        self.lanes = min(max(threads or core_count(), _FEWEST_LANES), _MOST_LANES)
        self._functions: dict[str, Any] = {}
        self._spare_streams: SimpleQueue[Any] = SimpleQueue()
        self.function("clear").compile()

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
        if kernel not in self._functions:
            self._functions[kernel] = cupy.RawKernel(load_kernel(kernel).source, kernel, options=NVRTC_OPTIONS)
        return self._functions[kernel]


class CudaLane:
    def __init__(self, backend: CudaBackend, stream: Any) -> None:
        self._backend, self.stream = backend, stream

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        with self.stream:
            return cupy.empty(shape, dtype)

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
        self.stream.synchronize()
