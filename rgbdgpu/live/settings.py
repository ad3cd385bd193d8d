"""`conf/live/default.yaml` states and explains these settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema


class LiveSettings(Schema):
    serial: Annotated[str, Field(coerce_numbers_to_str=True)] | None
    depth_mode: Literal["nfov_unbinned", "nfov_2x2binned", "wfov_2x2binned", "wfov_unbinned"]
    color: Literal["720p", "1080p", "1536p", "none"]
    fps: Literal[5, 15, 30]
    survey_s: float = Field(ge=0, le=60)
    stall_s: float = Field(gt=0, le=60)
    retry_s: float = Field(gt=0, le=60)
    max_retry_s: float = Field(gt=0, le=3600)
    save_s: float = Field(gt=0, le=60)

    @model_validator(mode="after")
    def _the_camera_can(self) -> Self:
        if self.depth_mode == "wfov_unbinned" and self.fps == 30:
            raise ValueError("wfov_unbinned films at 15 fps at most; add live.fps=15")
        return self
