"""The settings of a simulation. Their defaults stand in `conf/simulate/default.yaml`."""

from typing import Literal

from pydantic import Field

from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.pose import Pose


class SimulateSettings(Schema):
    scene: str
    seed: int = Field(ge=0)
    rig: Literal["none", "color", "depth"]
    cameras: int = Field(ge=2, le=8)
    mesh: bool
    duration_s: float = Field(gt=0, le=4 * 3600)
    fps: float = Field(gt=0, le=120)
    people: int = Field(ge=0, le=40)
    mannequins: int = Field(ge=0, le=10)
    fixtures: int = Field(ge=0, le=60)
    sensor: Literal["structured_light", "time_of_flight", "azure_kinect", "ideal"]
    camera: Pose
    color: bool
    light: float = Field(ge=0, le=2)
