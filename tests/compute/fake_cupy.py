"""A stand-in for the part of CuPy that the project uses. It is strict in the ways that a GPU is.

The host cannot read device memory, and new memory is garbage. Work runs as late as it may: only when the host, or a
stream that is being run, waits for it. Kernels run on the CPU backend.
"""

import ctypes
import threading
import weakref
from collections import deque
from time import perf_counter
from types import SimpleNamespace

import numpy as np

from rgbdgpu.compute.cpu import CpuBackend
from rgbdgpu.compute.kernel import load_kernel

_gpu = threading.RLock()
_thread = threading.local()
_cpu = CpuBackend()


class Event:
    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self._timed, self._stream, self._passed_s = not disable_timing, None, None

    def _pass(self):
        self._passed_s = perf_counter()

    def synchronize(self):
        with _gpu:
            self._reach()
            self._stream._must_wait &= bool(self._stream._queue)

    def _reach(self):
        while self._passed_s is None:
            self._stream._queue.popleft()()


class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        self._queue, self._must_wait = deque(), False

    def __enter__(self):
        assert not hasattr(_thread, "stream")
        _thread.stream = self
        return self

    def __exit__(self, *_):
        del _thread.stream

    def record(self, event=None):
        event = event or Event(disable_timing=True)
        event._stream, event._passed_s = self, None
        self._queue.append(event._pass)
        return event

    def wait_event(self, event):
        self._put(event._reach)

    def _put(self, work):
        assert not self._must_wait, "a copy from memory that is not pinned was taken to be asynchronous"
        self._queue.append(work)


def _stream(given=None):
    stream = given or getattr(_thread, "stream", None)
    assert stream, "work on the default stream is not ordered with a lane's"
    return stream


class ndarray:
    def __init__(self, memory):
        self._memory = memory
        self.shape, self.dtype, self.ndim, self.flags = memory.shape, memory.dtype, memory.ndim, memory.flags

    def __array__(self, *_, **__):
        raise TypeError("the host cannot read device memory")

    def __len__(self):
        return len(self._memory)

    def __getitem__(self, rows):
        assert isinstance(rows, slice)
        return ndarray(self._memory[rows])

    def reshape(self, *shape, order="C", copy=None):
        assert self.flags.c_contiguous and order == "C" and not copy
        return ndarray(self._memory.reshape(*shape))

    def set(self, arr, stream=None):
        stream = _stream(stream)
        stream._put(self._copy(arr, self._memory.ctypes.data, arr.ctypes.data))
        stream._must_wait = not isinstance(_owner(arr), _Pinned)

    def get(self, stream=None, order="C", out=None, blocking=True):
        assert not blocking and isinstance(_owner(out), _Pinned), "this copy would make the host wait"
        _stream(stream)._put(self._copy(out, out.ctypes.data, self._memory.ctypes.data))
        return out

    def _copy(self, host, target, source):
        assert (host.shape, host.dtype) == (self.shape, self.dtype)
        assert host.flags.c_contiguous and self.flags.c_contiguous
        owner = _owner(host)
        alive = weakref.ref(owner) if isinstance(owner, _Pinned) else lambda kept=owner: kept

        def copy():
            assert alive() is not None, "pinned memory was freed before its copy had run"
            ctypes.memmove(target, source, self._memory.nbytes)

        return copy


class _Pinned(bytearray):
    pass


def _owner(array):
    return _owner(array.base) if isinstance(array, np.ndarray) and array.base is not None else array


def _garbage(shape, dtype, kind):
    return np.ndarray(shape, dtype, kind(b"\x5a" * (int(np.prod(shape)) * np.dtype(dtype).itemsize)))


def empty(shape, dtype=float, order="C"):
    _stream()
    return ndarray(_garbage(shape, dtype, bytearray))


def empty_pinned(shape, dtype=float, order="C"):
    return _garbage(shape, dtype, _Pinned)


class RawKernel:
    def __init__(
        self, code, name, options=(), backend="nvrtc", translate_cucomplex=False,
        *, enable_cooperative_groups=False, jitify=None,
    ):  # fmt: skip
        self._kernel = load_kernel(name)
        assert code == self._kernel.source and isinstance(options, tuple) and "--fmad=false" in options

    def compile(self, log_stream=None):
        _cpu.function(self._kernel)

    def __call__(self, grid, block, args, **kwargs):
        (blocks, frames), (threads,) = grid, block
        assert blocks > 0 and 0 < frames < 65536 and 0 < threads <= 1024 and isinstance(args, tuple) and not kwargs
        for parameter, value in zip(self._kernel.parameters, args, strict=True):
            # CuPy passes a NumPy number as it is, but widens one of Python's to 64 bits.
            assert isinstance(value, ndarray if parameter.pointer else np.generic) and value.dtype == parameter.dtype

        def run():
            _cpu.function(self._kernel)(frames, *(a._memory.ctypes.data if a.ndim else a.item() for a in args))

        _stream()._put(run)


def getDeviceProperties(device):
    return {"name": b"stand-in", "totalGlobalMem": 80 << 30}


def getDeviceCount():
    return 1


def get_elapsed_time(start_event, end_event):
    assert start_event._timed and end_event._timed
    return 1000 * (end_event._passed_s - start_event._passed_s)


def set_allocator(allocator=None):
    pass


cuda = SimpleNamespace(
    Event=Event,
    Stream=Stream,
    get_elapsed_time=get_elapsed_time,
    set_allocator=set_allocator,
    runtime=SimpleNamespace(getDeviceCount=getDeviceCount, getDeviceProperties=getDeviceProperties),
)
cupy = SimpleNamespace(RawKernel=RawKernel, cuda=cuda, empty=empty, ndarray=ndarray)
cupyx = SimpleNamespace(empty_pinned=empty_pinned)
