"""Notice that a fixed camera has moved, and find where it now is in the same world frame."""

from rgbdgpu.geometry.watch.mount import Mount
from rgbdgpu.geometry.watch.samples import unmoved
from rgbdgpu.geometry.watch.settings import WatchSettings
from rgbdgpu.geometry.watch.watch import Watch, WatchState

__all__ = ["Mount", "Watch", "WatchSettings", "WatchState", "unmoved"]
