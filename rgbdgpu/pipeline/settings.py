"""The settings that tracking needs. `conf/` states and explains their values."""

from typing import Any

from pydantic import Field

from rgbdgpu.calibrate.floor.settings import FloorSettings
from rgbdgpu.calibrate.motion.settings import MonitorSettings
from rgbdgpu.compute.settings import BackendName
from rgbdgpu.core.schema import Schema
from rgbdgpu.detect.settings import ClassifierName, DetectorSettings
from rgbdgpu.multiview.settings import MultiviewSettings
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.track.settings import TrackerSettings


class PipelineSettings(Schema):
    backend: BackendName
    classifier: ClassifierName
    threads: int | None = Field(ge=1, le=1024)
    block_frames: int | None = Field(ge=1, le=1024)
    checkpoint_s: float = Field(ge=0)
    source: SourceSettings
    calibrate: FloorSettings
    watch: MonitorSettings
    detector: DetectorSettings
    own_detector: dict[str, Any] | None = None
    """The `_target_` and the arguments of a detector of the user's, which takes the place of Liu's."""
    tracker: TrackerSettings
    multiview: MultiviewSettings
