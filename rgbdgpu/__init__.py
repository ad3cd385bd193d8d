"""People tracking for fixed RGB-D cameras. `Pipeline` does it all; `docs/python.md` shows its parts."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.api import Pipeline, analyze
    from rgbdgpu.config import Settings, load_settings
    from rgbdgpu.core.blocks import DetectionBlock
    from rgbdgpu.core.errors import UserError
    from rgbdgpu.core.frames import Detections
    from rgbdgpu.geometry.camera import Camera
    from rgbdgpu.results.evaluation import evaluate
    from rgbdgpu.results.run import Run
    from rgbdgpu.sources import Recording, open_recording
    from rgbdgpu.sources.arrays import ArraySource
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "ArraySource",
    "Camera",
    "DetectionBlock",
    "Detections",
    "Pipeline",
    "Recording",
    "Run",
    "Settings",
    "UserError",
    "analyze",
    "evaluate",
    "load_settings",
    "open_recording",
]
