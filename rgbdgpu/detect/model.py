"""A trained linear SVM: plain weights in JSON, with the feature settings that give them meaning."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from rgbdgpu.detect.settings import DetectorSettings, FeatureSettings
from rgbdgpu.errors import UserError
from rgbdgpu.files import read_versioned, replacing
from rgbdgpu.resources import MODEL_DIR
from rgbdgpu.schema import Schema

FORMAT_VERSION = 1
SHIPPED = ("default", "paper")
MAX_MODEL_BYTES = 10_000_000
# Keeps the scoring kernel's fixed-point sum far from overflow; trained weights are a few units at most.
Weight = Annotated[float, Field(ge=-100, le=100)]


class Model(Schema):
    format_version: int = FORMAT_VERSION
    training: dict[str, Any]
    """How it was made, for people to read."""
    features: FeatureSettings
    bias: float
    weights: tuple[Weight, ...]

    @model_validator(mode="after")
    def _one_weight_a_feature(self) -> Self:
        if len(self.weights) != (wanted := self.features.views * self.features.length):
            raise ValueError(f"it has {len(self.weights)} weights, but its feature settings need {wanted}")
        return self

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as draft:
            draft.write_text(self.model_dump_json() + "\n", encoding="utf-8")


def read_model(path: Path) -> Model:
    document = read_versioned(path, MAX_MODEL_BYTES, FORMAT_VERSION, "not a model; 'rgbdgpu train' writes one")
    return Model.parse(document, path)


def load_model(settings: DetectorSettings) -> Model:
    """The model that the settings name, if it was trained on their features."""
    name = settings.model
    model = read_model(MODEL_DIR / f"{name}.json" if name in SHIPPED else Path(name).expanduser())
    if differences := list(_differences(model.features.model_dump(), settings.features.model_dump(), "features")):
        raise UserError(
            f"the model '{name}' does not fit the settings: {'; '.join(differences[:3])}. "
            "Use the model's settings, or make a model for yours with 'rgbdgpu train'"
        )
    return model


def _differences(trained: Any, wanted: Any, key: str) -> Iterator[str]:
    if isinstance(trained, dict) and isinstance(wanted, dict):
        for name in trained:
            yield from _differences(trained[name], wanted[name], f"{key}.{name}")
    elif trained != wanted:
        was, now = ("on" if isinstance(v, dict) else "off" if v is None else v for v in (trained, wanted))
        yield f"detector.{key} is {now}, but was {was} in training"
