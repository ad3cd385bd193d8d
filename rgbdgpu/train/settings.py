"""Training's settings. `conf/train/` states and explains their values."""

from typing import Literal

from pydantic import Field

from rgbdgpu.core.schema import Schema


class TrainSettings(Schema):
    seed: int = Field(ge=0)
    shots: int = Field(ge=0, le=100_000)
    clutter_weight: int = Field(ge=1, le=20)
    recorded_frames: int = Field(ge=20, le=5000)
    recorded_weight: int = Field(ge=1, le=100)
    rounds: int = Field(ge=1, le=6)
    c: float = Field(gt=0)
    solver: Literal["auto", "cuml", "sklearn"]
