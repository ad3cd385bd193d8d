"""`conf/audit/default.yaml` states and explains these settings."""

from typing import Literal

from pydantic import Field

from rgbdgpu.core.schema import Schema


class AuditSettings(Schema):
    tolerance_s: float = Field(ge=0.2, le=60)
    offset_s: float | None
    max_offset_s: float = Field(ge=0, le=14 * 3600)
    clock: Literal["auto", "wall", "start"]
    clips: Literal["depth", "color", "none"]
    clip_s: float = Field(ge=1, le=60)
    max_clips: int = Field(ge=0, le=1000)
