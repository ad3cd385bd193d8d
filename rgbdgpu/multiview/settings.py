"""`conf/multiview/default.yaml` states and explains these settings."""

from typing import Self

from pydantic import Field, model_validator

from rgbdgpu.core.schema import Schema


class ForegroundSettings(Schema):
    samples: int = Field(ge=1, le=200)
    memory_s: float = Field(gt=0)
    absorb_s: float = Field(gt=0)
    noise: float = Field(ge=0.5, le=50)
    shadow: float = Field(ge=0, le=1)
    tint: float = Field(ge=0, le=1)
    slack: float = Field(ge=0, le=4)
    absence: float = Field(gt=0, le=1.5)


class PriorSettings(Schema):
    height_m: float = Field(ge=1, le=2.2)
    shorter_sd_m: float = Field(ge=0.01, le=1)
    taller_sd_m: float = Field(ge=0.01, le=1)
    radius_m: float = Field(ge=0.15, le=0.4)
    radius_sd_m: float = Field(ge=0.001, le=0.2)
    crowding_nats: float = Field(ge=0, le=1000)
    furniture_nats: float = Field(ge=0, le=1000)
    staying_nats: float = Field(ge=0, le=1000)
    fading_nats_s: float = Field(ge=0, le=1000)
    leap_nats: float = Field(ge=0, le=1e6)
    swerve_m_s: float = Field(ge=0.05, le=10)
    arrivals_per_m2_s: float = Field(ge=1e-20, le=10)
    emergers_per_m2_s: float = Field(ge=1e-20, le=10)
    present_per_m2: float = Field(ge=1e-20, le=10)


class ChainSettings(Schema):
    view_nats: float = Field(ge=0, le=1000)
    chains: int = Field(ge=1, le=256)
    burn_in: int = Field(ge=0, le=10_000)
    samples: int = Field(ge=2, le=100_000)
    moves_per_person: int = Field(ge=1, le=1000)


class MultiviewSettings(Schema):
    seed: int = Field(ge=0, lt=2**32)
    person_px: float = Field(ge=10, le=2000)
    least_nats: float = Field(ge=0, le=1000)
    sure_nats: float = Field(gt=0, le=1000)
    background: ForegroundSettings
    prior: PriorSettings
    chain: ChainSettings

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.sure_nats <= self.least_nats:
            raise ValueError("sure_nats must be greater than least_nats")
        return self
