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


class PaperTrackerSettings(CommonSettings):
    method: Literal["paper"]
    acceleration_density_m2_s3: float = Field(gt=0, le=1000)
    gate_m: float = Field(gt=0, le=10)
    gamma: float = Field(ge=0, le=1)
    mu: float = Field(ge=0, le=1000)
    nu_per_cm: float = Field(ge=0, le=10)
    histogram: Literal["joint", "color", "height"]


class SilhouetteSettings(Schema):
    position_noise_m: float = Field(ge=0.001, le=1)
    height_noise_m: float = Field(ge=0.005, le=1)
    emergers_per_m2: float = Field(gt=0, le=10)
    appearance_weight: float = Field(ge=0, le=100)
    appearance_neutral: float = Field(ge=0, le=1)
    misfit_gain_s: float | None = Field(gt=0)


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
    misfit_gain_s: float | None = Field(gt=0)
    silhouettes: SilhouetteSettings

    def for_silhouettes(self) -> Self:
        return self.replace(**dict(self.silhouettes))


TrackerSettings = Annotated[DefaultTrackerSettings | PaperTrackerSettings, Field(discriminator="method")]
