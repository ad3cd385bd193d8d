"""`conf/scene/default.yaml` states and explains these settings."""

from pydantic import Field

from rgbdgpu.core.schema import Schema


class MotionSettings(Schema):
    features: int = Field(ge=100, le=10_000)
    lookalikes: int = Field(ge=0, le=100)
    min_share: float = Field(ge=0, le=1)


class StereoSettings(Schema):
    side_px: int = Field(ge=64, le=1024)
    planes: int = Field(ge=8, le=256)
    partners: int = Field(ge=2, le=16)
    tolerance: float = Field(gt=0, lt=1)
    min_agreeing: int = Field(ge=1, le=10)


class SceneSettings(Schema):
    seed: int = Field(ge=0, lt=2**31)
    every: int | None = Field(ge=1)
    max_frames: int = Field(ge=3)
    side_px: int = Field(ge=64, le=4096)
    keyframe_m: float = Field(ge=0)
    voxel_m: float = Field(ge=0.01, le=0.2)
    max_range_m: float = Field(gt=0, le=30)
    seat_m: float = Field(ge=0.15, le=1.8)
    margin_m: float = Field(ge=0, le=1)
    motion: MotionSettings
    stereo: StereoSettings
