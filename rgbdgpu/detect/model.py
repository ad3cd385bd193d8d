"""A trained linear SVM and its second scorer: weights in JSON, with the feature settings that give them meaning."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_versioned, replacing
from rgbdgpu.core.resources import MODEL_DIR
from rgbdgpu.core.schema import Schema
from rgbdgpu.detect.network import Network, NetworkSettings, Weight
from rgbdgpu.detect.settings import DetectorSettings, Shades

FORMAT_VERSION = 2
HEAD_SHADES = 11
OUTLINE_KINDS = 5
SHIPPED = ("default", "paper")
MAX_MODEL_BYTES = 10_000_000


class HeadSettings(Schema):
    centred: bool
    radius_m: float = Field(ge=0.05, le=0.25)
    drop_m: float = Field(ge=0.05, le=0.3)
    hidden_m: float = Field(ge=0, le=0.15)


class HohdSettings(Schema):
    radius_m: float = Field(ge=0.05, le=1)
    drop_m: float = Field(ge=0.1, le=1)
    bins: int = Field(ge=1, le=64)

    @property
    def length(self) -> int:
        return self.bins


class HeadJhchSettings(Shades):
    radius_m: float = Field(ge=0.05, le=1)
    drop_m: float = Field(ge=0.05, le=1)
    layers: int = Field(ge=1, le=32)
    hue_offset_deg: int = Field(0, ge=0, lt=40)
    """How far before red the first bin of hue starts. Skin lies on both sides of red."""

    @property
    def length(self) -> int:
        return self.layers * HEAD_SHADES


class ShapeSettings(Schema):
    radius_m: float = Field(ge=0.1, le=1)
    above_m: float = Field(ge=0, le=1)
    below_m: float = Field(ge=0.1, le=2)
    layers: int = Field(ge=1, le=16)
    along_bins: int = Field(ge=1, le=11)
    across_bins: int = Field(ge=1, le=11)

    @property
    def length(self) -> int:
        return self.layers * self.along_bins * self.across_bins


class OutlineSettings(Schema):
    pane_m: float = Field(ge=0.01, le=0.3)
    rows_above: int = Field(ge=0, le=32)
    rows: int = Field(ge=1, le=32)
    columns: int = Field(ge=1, le=32)
    front_m: float = Field(gt=0, le=2)
    behind_m: float = Field(gt=0, le=2)
    far_m: float = Field(gt=0, le=4)

    @property
    def length(self) -> int:
        return OUTLINE_KINDS * self.rows * self.columns


class PlaceSettings(Schema):
    first_height_m: float = Field(ge=0, le=2)
    height_step_m: float = Field(ge=0.01, le=1)
    height_bins: int = Field(ge=1, le=64)
    range_step_m: float = Field(ge=0.1, le=10)
    range_bins: int = Field(ge=1, le=64)
    total: float = Field(gt=0, le=100)

    @property
    def length(self) -> int:
        return self.height_bins + self.range_bins


class FeatureSettings(Schema):
    """All that gives a model's weights their meaning. A histogram that is None is left out."""

    cell_m: float = Field(ge=0.02, le=0.06)
    head: HeadSettings
    hohd: HohdSettings | None
    head_jhch: HeadJhchSettings | None
    shape: ShapeSettings | None
    outline: OutlineSettings | None
    place: PlaceSettings | None
    rooted: bool
    views: int = Field(ge=1, le=8)
    network: NetworkSettings | None = None
    """The size of the second scorer that training adds, if it has enough stills."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.length:
            raise ValueError("at least one histogram is needed")
        return self

    @property
    def histograms(self) -> list[HohdSettings | HeadJhchSettings | ShapeSettings | OutlineSettings | PlaceSettings]:
        return [part for part in (self.hohd, self.head_jhch, self.shape, self.outline, self.place) if part]

    @property
    def length(self) -> int:
        """Of the histograms, end to end. The SVM has `views` times as many weights."""
        return sum(part.length for part in self.histograms)


class Model(Schema):
    format_version: int = FORMAT_VERSION
    training: dict[str, Any]
    """How it was made, for people to read."""
    features: FeatureSettings
    bias: float
    weights: tuple[Weight, ...]
    network: Network | None = None

    @model_validator(mode="after")
    def _one_weight_a_feature(self) -> Self:
        if len(self.weights) != (wanted := self.features.views * self.features.length):
            raise ValueError(f"it has {len(self.weights)} weights, but its feature settings need {wanted}")
        if self.network and not self.network.fits(self.features.length, self.features.views):
            raise ValueError("its network does not fit its feature settings")
        return self

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as draft:
            draft.write_text(self.model_dump_json() + "\n", encoding="utf-8")


def read_model(path: Path) -> Model:
    document = read_versioned(path, MAX_MODEL_BYTES, FORMAT_VERSION, "not a model; 'rgbdgpu train' writes one")
    return Model.parse(document, path)


def load_model(settings: DetectorSettings) -> Model:
    """The model that the settings name. It decides the features, so any that they state must be the model's."""
    model = _named(settings.model)
    wanted = features_to_train(settings) if settings.features else model.features
    if differences := list(_differences(model.features.model_dump(), wanted.model_dump(), "features")):
        raise UserError(
            f"the model '{settings.model}' does not fit the settings: {'; '.join(differences[:3])}. "
            "Leave out detector.features, or make a model for yours with 'rgbdgpu train'"
        )
    return model


def features_to_train(settings: DetectorSettings) -> FeatureSettings:
    """Those of the model that the settings name, with the settings' changes."""
    return FeatureSettings.parse(
        _changed(_named(settings.model).features.model_dump(), settings.features), "detector.features"
    )


def _named(name: str) -> Model:
    return read_model(MODEL_DIR / f"{name}.json" if name in SHIPPED else Path(name).expanduser())


def _changed(values: Any, changes: Any) -> Any:
    if isinstance(values, dict) and isinstance(changes, dict):
        return values | {name: _changed(values.get(name), change) for name, change in changes.items()}
    return changes


def _differences(trained: Any, wanted: Any, key: str) -> Iterator[str]:
    if isinstance(trained, dict) and isinstance(wanted, dict):
        for name in trained:
            yield from _differences(trained[name], wanted[name], f"{key}.{name}")
    elif trained != wanted:
        was, now = ("on" if isinstance(v, dict) else "off" if v is None else v for v in (trained, wanted))
        yield f"detector.{key} is {now}, but was {was} in training"
