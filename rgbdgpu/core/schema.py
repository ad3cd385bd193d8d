"""The base of every setting and every document: typed, validated and frozen."""

import base64
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError, model_validator

from rgbdgpu.core.errors import UserError

_MOST_PROBLEMS_SHOWN = 3
_UNION_TAGS = ("default", "paper")  # Pydantic puts these among the keys.


def _packed(array: np.ndarray) -> tuple[str, tuple[int, ...], str]:
    return array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()


def _unpacked(value: Any) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    dtype, shape, text = value
    return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()


Array = Annotated[np.ndarray, PlainValidator(_unpacked), PlainSerializer(_packed)]
"""An array of numbers that pydantic can write to JSON and read back, bit for bit."""


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        folded = {str(key).strip().lower(): value for key, value in data.items()}
        if len(folded) < len(data):
            raise ValueError("a key is given twice, in different letter case")
        for key, value in folded.items():
            # Pydantic would read true as the number 1.
            if isinstance(value, bool) and key in cls.model_fields and cls.model_fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number, not {str(value).lower()}")
        return folded

    @classmethod
    def parse(cls, data: Any, origin: object) -> Self:
        """Validate `data`; a failure names `origin` and each key at fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problems = [_describe(problem) for problem in error.errors()[:_MOST_PROBLEMS_SHOWN]]
            raise UserError(f"{origin}: {'; '.join(problems)}") from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({**dict(self), **changes}, type(self).__name__)


def _describe(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part not in _UNION_TAGS)
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "extra_forbidden":
        hint = "; write decimals with a point" if str(problem["loc"][-1]).isdigit() else ""
        return f"{key} is not a known key{hint}"
    if problem["type"] == "tuple_type":
        return f"{key} must be a list in square brackets, such as [1, 2] (got {problem['input']!r:.60})"
    if problem["type"] == "model_type":
        return f"{key or 'the file'} must hold 'key: value' pairs"
    cause = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float):
        cause += f" (got {problem['input']!r:.60})"
    return f"{key}: {cause}" if key else cause
