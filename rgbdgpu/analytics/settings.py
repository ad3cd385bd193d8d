"""`conf/analytics/default.yaml` states and explains these settings."""

from pydantic import Field, field_validator

from rgbdgpu.core.schema import Schema


class AnalyticsSettings(Schema):
    line_margin_m: float = Field(gt=0, le=5)
    walker_margin_m: float = Field(gt=0, le=5)
    stride_s: float = Field(gt=0, le=10)
    longest_hole_s: float = Field(gt=10)
    zone_margin_m: float = Field(ge=0, le=5)
    shortest_visit_s: float = Field(ge=0)
    staff_s: float = Field(gt=0)
    child_height_m: float = Field(ge=0, le=2)
    group_gap_s: float = Field(ge=0, le=10)
    group_distance_m: float = Field(gt=0, le=5)
    shortest_stop_s: float = Field(gt=0)
    shortest_wait_s: float = Field(ge=0)
    heat_cell_m: float = Field(ge=0.05, le=5)
    period_s: int | None = Field(ge=1)
    include_static: bool
    site_as_tracked: bool

    @field_validator("period_s")
    @classmethod
    def _divides_an_hour(cls, period_s: int | None) -> int | None:
        if period_s and 3600 % period_s:
            raise ValueError("it must divide an hour, as 60, 900 and 3600 do")
        return period_s
