"""Compile and launch kernels. Only this package knows which processor runs them."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.compute.backend import Backend, DeviceArray, Lane, Mirror, frame_by_frame
    from rgbdgpu.compute.choice import open_backend
    from rgbdgpu.compute.settings import BackendName
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["Backend", "BackendName", "DeviceArray", "Lane", "Mirror", "frame_by_frame", "open_backend"]
