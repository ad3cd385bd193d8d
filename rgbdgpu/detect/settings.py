"""The detector's settings. `conf/detector/` states and explains their values."""

from typing import Self

from pydantic import Field, model_validator

from rgbdgpu.schema import Schema

HEAD_SHADES = 11
BODY_SHADES = 48
OUTLINE_KINDS = 5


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
    min_area_cm2: float = Field(ge=0, le=500)


class HeadSettings(Schema):
    centred: bool
    radius_m: float = Field(ge=0.05, le=0.25)
    drop_m: float = Field(ge=0.05, le=0.3)
    hidden_m: float = Field(ge=0, le=0.15)


class HohdSettings(Schema):
    radius_m: float = Field(ge=0.05, le=1)
    drop_m: float = Field(ge=0.1, le=1)
    bins: int = Field(ge=1, le=64)

    @property
    def length(self) -> int:
        return self.bins


class Shades(Schema):
    black_value: int = Field(ge=0, le=255)
    grey_saturation: float = Field(ge=0, le=1)


class HeadJhchSettings(Shades):
    radius_m: float = Field(ge=0.05, le=1)
    drop_m: float = Field(ge=0.05, le=1)
    layers: int = Field(ge=1, le=32)

    @property
    def length(self) -> int:
        return self.layers * HEAD_SHADES


class ShapeSettings(Schema):
    radius_m: float = Field(ge=0.1, le=1)
    above_m: float = Field(ge=0, le=1)
    below_m: float = Field(ge=0.1, le=2)
    layers: int = Field(ge=1, le=16)
    along_bins: int = Field(ge=1, le=11)
    across_bins: int = Field(ge=1, le=11)

    @property
    def length(self) -> int:
        return self.layers * self.along_bins * self.across_bins


class OutlineSettings(Schema):
    pane_m: float = Field(ge=0.01, le=0.3)
    rows_above: int = Field(ge=0, le=32)
    rows: int = Field(ge=1, le=32)
    columns: int = Field(ge=1, le=32)
    front_m: float = Field(gt=0, le=2)
    behind_m: float = Field(gt=0, le=2)
    far_m: float = Field(gt=0, le=4)

    @property
    def length(self) -> int:
        return OUTLINE_KINDS * self.rows * self.columns


class PlaceSettings(Schema):
    first_height_m: float = Field(ge=0, le=2)
    height_step_m: float = Field(ge=0.01, le=1)
    height_bins: int = Field(ge=1, le=64)
    range_step_m: float = Field(ge=0.1, le=10)
    range_bins: int = Field(ge=1, le=64)
    total: float = Field(gt=0, le=100)

    @property
    def length(self) -> int:
        return self.height_bins + self.range_bins


class FeatureSettings(Schema):
    """All that gives a model's weights their meaning. A histogram that is None is left out."""

    cell_m: float = Field(ge=0.02, le=0.06)
    head: HeadSettings
    hohd: HohdSettings | None
    head_jhch: HeadJhchSettings | None
    shape: ShapeSettings | None
    outline: OutlineSettings | None
    place: PlaceSettings | None
    rooted: bool
    views: int = Field(ge=1, le=8)

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.length:
            raise ValueError("at least one histogram is needed")
        return self

    @property
    def length(self) -> int:
        """Of the histograms, end to end. The SVM has `views` times as many weights."""
        return sum(part.length for part in (self.hohd, self.head_jhch, self.shape, self.outline, self.place) if part)


class RoomSettings(Schema):
    bonus: float = Field(ge=0, le=10)
    interval_s: float = Field(ge=0.01, le=60)
    memory_s: float = Field(gt=0, le=86400)
    margin_m: float = Field(ge=0, le=1)
    margin_per_m: float = Field(ge=0, le=0.5)


class AppearanceSettings(HeightBand, Shades):
    min_score: float
    radius_m: float = Field(ge=0.05, le=1)
    layers: int = Field(ge=1, le=32)
    alpha_per_m: float = Field(ge=0, le=2)

    @property
    def length(self) -> int:
        return self.layers * BODY_SHADES


class DetectorSettings(Schema):
    model: str
    min_score: float
    min_separation_m: float = Field(ge=0, le=2)
    points: PointSettings
    crowns: CrownSettings
    features: FeatureSettings
    room: RoomSettings
    appearance: AppearanceSettings
