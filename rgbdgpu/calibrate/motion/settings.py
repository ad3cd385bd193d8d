"""The settings of the camera-motion monitor. Their defaults stand in `conf/watch/default.yaml`."""

from pydantic import Field

from rgbdgpu.core.schema import Schema


class MonitorSettings(Schema):
    min_turn_deg: float = Field(gt=0, le=45)
    min_shift_m: float = Field(gt=0, le=2)
    max_shift_m: float = Field(gt=0, le=2)
    max_blocked_share: float = Field(gt=0, le=1)
    hold_s: float = Field(ge=0, le=60)
    interval_s: float = Field(gt=0)
