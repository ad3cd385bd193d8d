"""The recordings of a command, each with its truth and its tally."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.sources import Source, SourceSettings, open_recording, open_source
from rgbdgpu.sources.growth import Settled
from rgbdgpu.sources.seams import same_view


@dataclass(frozen=True)
class Input:
    path: Path
    truth: Path | None = None
    tally: Path | None = None
    settled: Settled | None = None
    """Of one in a watched folder."""

    @property
    def real_path(self) -> Path:
        return Path(os.path.realpath(self.path))  # Unlike `resolve`, this lets a loop of links fail later, and alone.

    def absolute(self) -> "Input":
        return Input(self.path.absolute(), self.truth and self.truth.absolute(), self.tally and self.tally.absolute())

    def with_own_truth(self) -> "Input":
        """Unless a truth was given: truth.csv in the folder, or STEM.truth.csv beside the file."""
        own = self.path / "truth.csv" if self.path.is_dir() else self.path.with_suffix(".truth.csv")
        return self if self.truth or not own.is_file() else Input(self.path, own, self.tally)

    def open(self, settings: SourceSettings, site: Path | None = None) -> Source:
        return open_source(self.path, settings, site, self.settled)


def paired(paths: Sequence[Path], truths: Sequence[Path] | None, tallies: Sequence[Path] | None = None) -> list[Input]:
    """A recording that is named twice counts once."""
    for option, files in (("--truth", truths), ("--tally", tallies)):
        if files and len(files) != len(paths):
            raise UserError(f"give {option} once for each recording, in their order, or not at all")
        if missing := [file for file in files or () if not file.is_file()]:
            raise UserError(f"{missing[0]}: no such file; give {option} a CSV file")
    paths = [path.parent if path.name.lower() in ("rig.yaml", "rig.yml") and path.is_file() else path for path in paths]
    unique: dict[Path, Input] = {}
    for given in map(Input, paths, truths or repeat(None), tallies or repeat(None)):
        unique.setdefault(given.real_path, given)
    return list(unique.values())


def refuse_one_start_for_one_camera(inputs: Sequence[Input], settings: SourceSettings) -> None:
    """Several cameras may start at once, but one camera's recordings cannot."""
    seen: dict[tuple[str, str], list[tuple[Path, np.ndarray]]] = {}
    for given in inputs if settings.start_time and len(inputs) > 1 else ():
        depth = None
        with suppress(UserError):  # It fails later, and alone.
            recording = open_recording(given.path, settings)
            depth = recording.sample(1)[0].depth[::8, ::8].copy()
        if depth is None:
            continue
        alike = seen.setdefault((recording.serial, recording.camera.depth.model_dump_json()), [])
        if other := next((path for path, view in alike if same_view(view, depth)), None):
            raise UserError(
                f"source.start_time would give {other} and {given.path} the same start, but they come from one "
                "camera; track the folder that holds them as a series, which then starts at that time, or leave it out"
            )
        alike.append((given.path, depth))
