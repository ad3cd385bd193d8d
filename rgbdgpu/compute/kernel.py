"""A kernel's source and signature, read from its file. Neither CuPy nor ctypes checks arguments, so this does."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.core.resources import KERNEL_DIR

_NUMBERS = {
    "u8": "u1",
    "short": "i2",
    "u16": "u2",
    "int": "i4",
    "u32": "u4",
    "i64": "i8",
    "float": "f4",
    "double": "f8",
}
_WHOLE, _REAL = int | np.integer, float | np.floating


@dataclass(frozen=True)
class Parameter:
    name: str
    c_type: str
    dtype: np.dtype
    pointer: bool


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str
    parameters: tuple[Parameter, ...]

    def bind(self, arguments: dict[str, Any]) -> list[Any]:
        """The arguments in the kernel's order: arrays checked, numbers cast to their C types."""
        if self._names != arguments.keys():
            raise TypeError(f"{self.name}: missing or unknown arguments {sorted(self._names ^ arguments.keys())}")
        return [self._checked(parameter, arguments[parameter.name]) for parameter in self.parameters]

    @cached_property
    def _names(self) -> set[str]:
        return {parameter.name for parameter in self.parameters}

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        if parameter.pointer:
            if getattr(value, "ndim", 0) and value.dtype == parameter.dtype and value.flags.c_contiguous:
                return value
        elif isinstance(value, _WHOLE) or (parameter.dtype.kind == "f" and isinstance(value, _REAL)):
            return parameter.dtype.type(value)
        kind = "a contiguous array of" if parameter.pointer else "one"
        raise TypeError(f"{self.name}: {parameter.name} must be {kind} {parameter.c_type}")


def kernel_names() -> list[str]:
    return sorted(path.stem for path in KERNEL_DIR.glob("*.cu"))


@cache
def load_kernel(name: str) -> Kernel:
    """`kernels/NAME.cu`, which defines `KERNEL NAME(...)`."""
    source = read_source(KERNEL_DIR / f"{name}.cu")
    code = _without_comments(source)
    (declarations,) = re.findall(rf"KERNEL {name}\((.*?)\)\s*{{", code, re.DOTALL)
    parameters = []
    for declaration in declarations.split(","):
        c_type, label = re.sub(r"\bconst\b|__restrict__|\*", " ", declaration).split()
        parameters.append(Parameter(label, c_type, _dtype(c_type, code), "*" in declaration))
    return Kernel(name, source, tuple(parameters))


@cache
def struct_dtype(header: str | Path, name: str) -> np.dtype:
    """The NumPy layout of a struct in `kernels/HEADER`, or at a full path, so that it is declared only there."""
    return _dtype(name, _without_comments(read_source(KERNEL_DIR / header)))


def _dtype(c_type: str, code: str) -> np.dtype:
    if c_type in _NUMBERS:
        return np.dtype(_NUMBERS[c_type])
    (body,) = re.findall(rf"struct (?:alignas\(\d+\) )?{c_type} {{(.*?)}};", code, re.DOTALL)
    fields = [
        (label, _dtype(member_type, code), (int(length),) if length else ())
        for member_type, labels in re.findall(r"(\w+) ([^;]+);", body)
        for label, length in re.findall(r"(\w+)(?:\[(\d+)\])?", labels)
    ]
    return np.dtype(fields, align=True)


def read_source(path: Path) -> str:
    """With the headers beside it written out, so that a compile cache sees every change."""
    seen: set[str] = set()

    def expand(file: str) -> str:
        if file in seen:
            return ""
        seen.add(file)
        text = path.with_name(file).read_text(encoding="utf-8").replace("#pragma once", "")
        return re.sub(r'#include "(.+)"', lambda include: expand(include[1]), text)

    return expand(path.name)


def _without_comments(source: str) -> str:
    return re.sub(r"//.*", "", source)
