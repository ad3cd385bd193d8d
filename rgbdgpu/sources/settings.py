"""What a user may state about a recording. Whatever is left at None comes from the recording itself."""

from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, Field, field_validator

from rgbdgpu.core.schema import Schema


class SourceSettings(Schema):
    start_time: AwareDatetime | None = None
    camera: Path | None = None
    fps: float | None = Field(default=None, gt=0, le=1000)
    depth_unit_m: float | None = Field(default=None, gt=0)
    depth_topic: str | None = None
    color_topic: str | None = None

    @field_validator("start_time", mode="before")
    @classmethod
    def _not_a_number(cls, value: Any) -> Any:
        # Pydantic would read 20260301 as seconds since 1970.
        if value is not None and "-" not in str(value)[1:]:
            raise ValueError("give a date, a time and the offset from UTC, such as 2026-03-01T09:00:00+01:00")
        return value
