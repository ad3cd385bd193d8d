"""What `conf/render/` sets."""

from typing import Literal

from pydantic import Field

from rgbdgpu.core.schema import Schema


class RenderSettings(Schema):
    view: Literal["color", "depth"]
    height_px: int = Field(ge=240, le=2160)
    trail_s: float = Field(ge=0, le=600)
    crf: int = Field(ge=1, le=51)
