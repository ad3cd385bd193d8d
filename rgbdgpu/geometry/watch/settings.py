"""The settings of the watch. Their defaults stand in `conf/watch/default.yaml`."""

from pydantic import Field

from rgbdgpu.schema import Schema


class WatchSettings(Schema):
    min_turn_deg: float = Field(gt=0, le=45)
    min_shift_m: float = Field(gt=0, le=2)
    max_shift_m: float = Field(gt=0, le=2)
    interval_s: float = Field(gt=0)
