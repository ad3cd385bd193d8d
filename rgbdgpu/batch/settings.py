"""The settings of batches and sweeps. Their defaults stand in `conf/batch/` and `conf/sweep/`."""

import re
from typing import Literal

from pydantic import Field, field_validator

from rgbdgpu.core.schema import Schema

TruthMetric = Literal["mota", "idf1", "hota", "break_even"]
Metric = Literal[TruthMetric, "count_error"]
LESS_IS_BETTER = ("count_error",)


class BatchSettings(Schema):
    workers: int | None = Field(ge=1, le=1024)
    workers_per_gpu: int = Field(ge=1, le=64)
    retries: int = Field(ge=0, le=100)
    scheduler: str | None
    wait_s: float = Field(gt=0)
    settle_s: float = Field(gt=0)
    abandon_s: float = Field(gt=0)

    @field_validator("scheduler")
    @classmethod
    def _is_an_address(cls, address: str | None) -> str | None:
        match = re.fullmatch(r"(?:tcp|tls)://[^/\s]+:(\d{1,5})", address or "")
        if address is not None and not (match and int(match[1]) < 1 << 16):
            raise ValueError("write it as tcp://HOST:PORT")
        return address


class SweepSettings(Schema):
    metric: Metric | None
