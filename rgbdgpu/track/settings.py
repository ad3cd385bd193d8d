"""The trackers' settings. `conf/tracker/` states and explains their values."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, WrapValidator

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_yaml
from rgbdgpu.core.resources import CONF_DIR
from rgbdgpu.core.schema import Schema

AUTO = "auto"
"""In place of a number: the value for this kind of camera."""
_OR_AUTO = WrapValidator(lambda value, check: value if value == AUTO else check(value))
_AS_IT_IS = PlainSerializer(lambda value: value, return_type=Any)

_PositionNoise = Annotated[float, Field(ge=0.001, le=1)]
_HeightNoise = Annotated[float, Field(ge=0.005, le=1)]
_Memory = Annotated[float, Field(ge=0.05, le=100)]
_Density = Annotated[float, Field(gt=0, le=10)]
_Weight = Annotated[float, Field(ge=0, le=100)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Limit = Annotated[float | None, Field(gt=0)]


class CommonSettings(Schema):
    min_score: float
    max_gap_s: float = Field(ge=0, le=3600)
    speed_m_s: float = Field(gt=0, le=10)
    static_radius_m: float = Field(gt=0, le=10)


class PaperTrackerSettings(CommonSettings):
    method: Literal["paper"]
    position_noise_m: _PositionNoise
    acceleration_density_m2_s3: float = Field(gt=0, le=1000)
    gate_m: float = Field(gt=0, le=10)
    gamma: _Share
    mu: float = Field(ge=0, le=1000)
    nu_per_cm: float = Field(ge=0, le=10)
    histogram: Literal["joint", "color", "height"]

    def for_depth(self) -> Self:
        """The paper's settings are the same for every kind of camera."""
        return self

    for_silhouettes = for_depth


class AutoValues(Schema):
    """What `auto` stands for with one kind of camera."""

    position_noise_m: _PositionNoise
    height_noise_m: _HeightNoise
    velocity_memory_s: _Memory
    emergers_per_m2: _Density
    appearance_weight: _Weight
    appearance_neutral: _Share
    misfit_gain_s: _Limit
    clear_score: _Limit


class DefaultTrackerSettings(CommonSettings):
    method: Literal["default"]
    keep_score: float
    static_doubt: float = Field(ge=0, lt=1)
    confirm_score_s: float = Field(ge=0, le=3)
    coast_s: float = Field(ge=0, le=60)
    lag_s: float = Field(ge=0, le=60)
    strangers_per_m2: _Density
    appearance_memory_s: float = Field(gt=0, le=3600)
    overlap_m: float = Field(ge=0, le=5)
    find_mirrors: bool
    position_noise_m: Annotated[_PositionNoise, _OR_AUTO, _AS_IT_IS]
    height_noise_m: Annotated[_HeightNoise, _OR_AUTO, _AS_IT_IS]
    velocity_memory_s: Annotated[_Memory, _OR_AUTO, _AS_IT_IS]
    emergers_per_m2: Annotated[_Density, _OR_AUTO, _AS_IT_IS]
    appearance_weight: Annotated[_Weight, _OR_AUTO, _AS_IT_IS]
    appearance_neutral: Annotated[_Share, _OR_AUTO, _AS_IT_IS]
    misfit_gain_s: Annotated[_Limit, _OR_AUTO, _AS_IT_IS]
    clear_score: Annotated[_Limit, _OR_AUTO, _AS_IT_IS]
    depth: AutoValues
    silhouettes: AutoValues

    @property
    def has_auto(self) -> bool:
        return any(getattr(self, name) == AUTO for name in AutoValues.model_fields)

    def for_depth(self) -> Self:
        """With each `auto` replaced by its value for depth cameras."""
        return self._resolved("depth")

    def for_silhouettes(self) -> Self:
        """With each `auto` replaced by its value for a rig of colour cameras."""
        return self._resolved("silhouettes")

    def _resolved(self, kind: str) -> Self:
        values = dict(getattr(self, kind))
        automatic = {name: value for name, value in values.items() if getattr(self, name) == AUTO}
        for name, value in values.items():
            if getattr(self, name) not in (AUTO, value) and value != _shipped()[kind][name]:
                raise UserError(
                    f"tracker.{name} and tracker.{kind}.{name} are both given, and differ. Give the first for every "
                    f"kind of camera, or tracker.depth.{name} and tracker.silhouettes.{name} for each kind"
                )
        return self.model_copy(update=automatic)


def _shipped() -> Any:
    return read_yaml(CONF_DIR / "tracker" / "default.yaml")


TrackerSettings = Annotated[DefaultTrackerSettings | PaperTrackerSettings, Field(discriminator="method")]
