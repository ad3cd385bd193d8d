"""Frames in, scored heads out."""

from rgbdgpu.detect.detections import Detections
from rgbdgpu.detect.detector import Detector
from rgbdgpu.detect.settings import DetectorSettings

__all__ = ["Detections", "Detector", "DetectorSettings"]
