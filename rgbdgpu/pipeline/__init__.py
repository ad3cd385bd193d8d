"""One recording from end to end: source -> detect -> track -> results."""

from rgbdgpu.pipeline.pipeline import Pipeline
from rgbdgpu.pipeline.survey import calibrate

__all__ = ["Pipeline", "calibrate"]
