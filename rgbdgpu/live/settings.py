"""`conf/live/default.yaml` and `conf/mqtt/default.yaml` state and explain these settings."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema


class LiveSettings(Schema):
    device: Literal["kinect", "realsense"]
    serial: Annotated[str, Field(coerce_numbers_to_str=True)] | None
    depth_mode: Literal["nfov_unbinned", "nfov_2x2binned", "wfov_2x2binned", "wfov_unbinned"]
    realsense_size: str = Field(pattern=r"^\d+x\d+$")
    color: Literal["720p", "1080p", "1536p", "none"]
    fps: Literal[5, 6, 15, 30]
    survey_s: float = Field(ge=0, le=60)
    stall_s: float = Field(gt=0, le=60)
    retry_s: float = Field(gt=0, le=60)
    max_retry_s: float = Field(gt=0, le=3600)
    save_s: float = Field(gt=0, le=60)

    @model_validator(mode="after")
    def _the_camera_can(self) -> Self:
        if self.device == "kinect" and self.fps == 6:
            raise ValueError("a Kinect films at 5, 15 or 30 fps")
        if self.depth_mode == "wfov_unbinned" and self.fps == 30:
            raise ValueError("wfov_unbinned films at 15 fps at most; add live.fps=15")
        return self


class MqttSettings(Schema):
    broker: str | None
    topic: Annotated[str, Field(coerce_numbers_to_str=True, max_length=1000)] | None
    username: Annotated[str, Field(coerce_numbers_to_str=True)] | None
    password_file: Path | None
    ca_file: Path | None
    cert_file: Path | None
    key_file: Path | None
    counts_s: float = Field(ge=0, le=3600)
    max_waiting: int = Field(ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.topic and (set("#+") & set(self.topic) or self.topic.endswith("/") or self.topic.startswith("$")):
            raise ValueError("the topic must not hold # or +, begin with $ or end with /")
        if self.password_file and not self.username:
            raise ValueError("a password_file needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file needs a cert_file")
        return self
