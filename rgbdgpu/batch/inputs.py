"""The recordings of a command, each with its truth."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rgbdgpu.errors import UserError
from rgbdgpu.sources import Source, SourceSettings, open_source

_SIGNS_OF_RECORDINGS = {
    "*.mkv": "*.mkv",
    "*.bag": "*.bag",
    "*/depth": "*/",
    "*/metadata.yaml": "*/",
    "*/rig.yaml": "*/",
}


@dataclass(frozen=True)
class Input:
    path: Path
    truth: Path | None = None

    @property
    def real_path(self) -> Path:
        return Path(os.path.realpath(self.path))  # Unlike `resolve`, this lets a loop of links fail later, and alone.

    def absolute(self) -> "Input":
        return Input(self.path.absolute(), self.truth and self.truth.absolute())

    def with_own_truth(self) -> "Input":
        """Unless a truth was given: truth.csv in the folder, or STEM.truth.csv beside the file."""
        own = self.path / "truth.csv" if self.path.is_dir() else self.path.with_suffix(".truth.csv")
        return self if self.truth or not own.is_file() else Input(self.path, own)

    def open(self, settings: SourceSettings) -> Source:
        try:
            return open_source(self.path, settings)
        except UserError as error:
            for sign, pattern in _SIGNS_OF_RECORDINGS.items():
                if any(self.path.glob(sign)):
                    raise UserError(f"{error}. To track the recordings in it, give {self.path}/{pattern}") from None
            raise


def paired(paths: Sequence[Path], truths: Sequence[Path] | None) -> list[Input]:
    """A recording that is named twice counts once."""
    if truths and len(truths) != len(paths):
        raise UserError("give --truth once for each recording, in their order, or not at all")
    if missing := [truth for truth in truths or () if not truth.is_file()]:
        raise UserError(f"{missing[0]}: no such file; give --truth a CSV file")
    paths = [path.parent if path.name.lower() in ("rig.yaml", "rig.yml") and path.is_file() else path for path in paths]
    unique: dict[Path, Input] = {}
    for given in map(Input, paths, truths) if truths else map(Input, paths):
        unique.setdefault(given.real_path, given)
    return list(unique.values())
