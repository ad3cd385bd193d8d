"""Notice that a fixed camera has moved, and find where it now is in the same world frame."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.calibrate.motion.monitor import MonitorState, MotionMonitor, Outage
    from rgbdgpu.calibrate.motion.outlines import locate, mount_in, moved, outline_of, uncovered, unmoved
    from rgbdgpu.calibrate.motion.settings import MonitorSettings
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "MonitorSettings",
    "MonitorState",
    "MotionMonitor",
    "Outage",
    "locate",
    "mount_in",
    "moved",
    "outline_of",
    "uncovered",
    "unmoved",
]
