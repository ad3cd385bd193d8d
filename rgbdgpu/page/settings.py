"""`conf/page/default.yaml` states and explains these settings."""

from pydantic import Field

from rgbdgpu.core.schema import Schema


class PageSettings(Schema):
    enabled: bool
    port: int = Field(ge=0, le=65535)
    trail_s: float = Field(ge=0, le=600)
    view_fps: float = Field(ge=0.1, le=60)
    far_m: float = Field(gt=0)
