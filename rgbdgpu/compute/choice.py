"""Choose the processor."""

import ctypes
import sys

from rgbdgpu.compute.backend import Backend
from rgbdgpu.compute.cpu import CpuBackend
from rgbdgpu.compute.settings import BackendName
from rgbdgpu.core.errors import UserError


def open_backend(name: BackendName, threads: int | None = None) -> Backend:
    """`auto` takes CUDA where it works; the backend's `description` says which it took, and why."""
    if name == "cpu":
        return CpuBackend(threads)
    if name == "auto" and "cupy" not in sys.modules and not _has_driver():  # CuPy is slow to import.
        return _fallback("no NVIDIA driver", threads)
    try:
        from rgbdgpu.compute.cuda import CudaBackend

        return CudaBackend(threads)
    except Exception as error:  # CuPy reports a missing driver, device or NVRTC with many unrelated types.
        if isinstance(error, ModuleNotFoundError):
            cause, remedy = (
                "CuPy is not installed",
                "on a machine with an NVIDIA GPU install the extra cuda12 or cuda13",
            )
        else:
            cause = f"no usable GPU: {str(error).strip().partition(chr(10))[0].partition(': ')[0]}"
            remedy = "check the NVIDIA driver with nvidia-smi"
    if name == "cuda":
        raise UserError(f"backend=cuda cannot run: {cause}; {remedy}, or use backend=cpu")
    return _fallback(cause, threads)


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _fallback(cause: str, threads: int | None) -> Backend:
    backend = CpuBackend(threads)
    backend.description += f"; {cause}"
    return backend
