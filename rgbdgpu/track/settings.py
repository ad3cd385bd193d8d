"""The trackers' settings. `conf/tracker/` states and explains their values."""

from typing import Annotated, Literal, Self

from pydantic import Field

from rgbdgpu.schema import Schema


class CommonSettings(Schema):
    min_score: float
    max_gap_s: float = Field(ge=0, le=3600)
    position_noise_m: float = Field(ge=0.001, le=1)
    speed_m_s: float = Field(gt=0, le=10)
    static_radius_m: float = Field(gt=0, le=10)
    silhouette_noise: float = Field(ge=1, le=10)

    def for_silhouettes(self) -> Self:
        noises_m = {name: self.silhouette_noise * value for name, value in self if name.endswith("_noise_m")}
        return self.model_copy(update=noises_m)


class PaperTrackerSettings(CommonSettings):
    method: Literal["paper"]
    acceleration_density_m2_s3: float = Field(gt=0, le=1000)
    gate_m: float = Field(gt=0, le=10)
    gamma: float = Field(ge=0, le=1)
    mu: float = Field(ge=0, le=1000)
    nu_per_cm: float = Field(ge=0, le=10)
    histogram: Literal["joint", "color", "height"]


class DefaultTrackerSettings(CommonSettings):
    method: Literal["default"]
    keep_score: float
    static_doubt: float = Field(ge=0, lt=1)
    confirm_score_s: float = Field(ge=0, le=3)
    coast_s: float = Field(ge=0, le=60)
    lag_s: float = Field(ge=0, le=60)
    velocity_memory_s: float = Field(ge=0.05, le=100)
    strangers_per_m2: float = Field(gt=0, le=10)
    emergers_per_m2: float = Field(gt=0, le=10)
    height_noise_m: float = Field(ge=0.005, le=1)
    appearance_weight: float = Field(ge=0, le=100)
    appearance_neutral: float = Field(ge=0, le=1)
    appearance_memory_s: float = Field(gt=0, le=3600)
    overlap_m: float = Field(ge=0, le=5)


TrackerSettings = Annotated[DefaultTrackerSettings | PaperTrackerSettings, Field(discriminator="method")]
