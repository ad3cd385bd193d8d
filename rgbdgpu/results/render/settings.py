"""What `conf/render/` sets."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema


class RenderSettings(Schema):
    view: Literal["color", "depth"]
    height_px: int = Field(ge=240, le=2160)
    trail_s: float = Field(ge=0, le=600)
    crf: int = Field(ge=1, le=51)
    start_s: float = Field(default=0.0, ge=0)
    end_s: float | None = None

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("end_s must be later than start_s")
        return self
