"""`conf/calibrate/default.yaml` states and explains these settings."""

from typing import Self

from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema


class FloorSettings(Schema):
    check: bool
    refine: bool
    frames: int = Field(ge=1, le=200)
    min_height_m: float = Field(ge=0.2, le=15)
    max_height_m: float = Field(ge=0.2, le=15)
    min_share: float = Field(gt=0, lt=1)
    max_residual_m: float = Field(gt=0)

    @model_validator(mode="after")
    def _heights_in_order(self) -> Self:
        if self.min_height_m >= self.max_height_m:
            raise ValueError("min_height_m must be less than max_height_m")
        return self
