"""The detector's settings. `conf/detector/` states and explains their values."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema

BODY_SHADES = 48

ClassifierName = Literal["kernel", "cuml"]


def mm(length_m: float) -> int:
    return round(1000 * length_m)


class HeightBand(Schema):
    min_height_m: float = Field(ge=0.05, le=4)
    max_height_m: float = Field(ge=0.05, le=4)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_height_m + 0.1 > self.max_height_m:
            raise ValueError("max_height_m must be at least 0.1 m above min_height_m")
        return self


class PointSettings(HeightBand):
    spacing_mrad: float = Field(ge=0, le=20)
    max_depth_m: float = Field(ge=1, le=15)
    max_step: float = Field(gt=0, le=1)


class CrownSettings(HeightBand):
    radius_m: float = Field(ge=0.09, le=0.5)
    radius_per_m: float = Field(ge=0, le=0.05)
    headroom_m: float = Field(ge=0.05, le=4)
    min_area_cm2: float = Field(ge=0, le=500)


class Shades(Schema):
    black_value: int = Field(ge=0, le=255)
    grey_saturation: float = Field(ge=0, le=1)


class BackgroundSettings(Schema):
    bonus: float = Field(ge=0, le=10)
    interval_s: float = Field(ge=0.01, le=60)
    memory_s: float = Field(gt=0, le=86400)
    margin_m: float = Field(ge=0, le=1)
    margin_per_m: float = Field(ge=0, le=0.5)


class AppearanceSettings(HeightBand, Shades):
    interval_s: float = Field(ge=0, le=60)
    min_score: float
    radius_m: float = Field(ge=0.05, le=1)
    layers: int = Field(ge=1, le=32)
    alpha_per_m: float = Field(ge=0, le=2)
    half_width_m: float | None = Field(ge=0.05, le=1)
    shades: Literal["opponent", "hsv"]

    @property
    def length(self) -> int:
        return self.layers * BODY_SHADES


class DetectorSettings(Schema):
    model: str
    min_score: float
    min_separation_m: float = Field(ge=0, le=2)
    points: PointSettings
    crowns: CrownSettings
    features: dict[str, Any]
    """Changes to the features of `model`. Training makes a model with them; tracking only checks that it has them."""
    room: BackgroundSettings
    appearance: AppearanceSettings
