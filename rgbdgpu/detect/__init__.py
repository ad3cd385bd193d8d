"""Frames in, scored heads out."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.core.frames import Detections
    from rgbdgpu.detect.detector import Detector
    from rgbdgpu.detect.settings import DetectorSettings
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["Detections", "Detector", "DetectorSettings"]
