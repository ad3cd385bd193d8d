"""Compile and launch kernels. Only this package knows which processor runs them."""

from typing import Literal

from rgbdgpu.compute.backend import Backend, DeviceArray, Lane, Mirror
from rgbdgpu.compute.cpu import CpuBackend
from rgbdgpu.errors import UserError

__all__ = ["Backend", "BackendName", "DeviceArray", "Lane", "Mirror", "open_backend"]

BackendName = Literal["auto", "cuda", "cpu"]


def open_backend(name: BackendName, threads: int | None = None) -> Backend:
    """`auto` takes CUDA where it works; the backend's `description` says which it took, and why."""
    if name == "cpu":
        return CpuBackend(threads)
    try:
        from rgbdgpu.compute.cuda import CudaBackend

        return CudaBackend()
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
    backend = CpuBackend(threads)
    backend.description += f"; {cause}"
    return backend
