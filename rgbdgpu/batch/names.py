"""Which folder each recording's run gets."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.summary import SUMMARY_FILE
from rgbdgpu.core.errors import UserError
from rgbdgpu.results.run import read_info


def run_folders(inputs: Sequence[Input], out: Path) -> list[Path]:
    """OUT/NAME, or with a suffix from the path where names clash. A recording always finds its own earlier run."""
    names = [_plain_name(given) for given in inputs]
    uses = Counter(name.casefold() for name in [*names, SUMMARY_FILE])
    earlier: dict[str, list[Path]] = {}
    for folder in sorted(out.iterdir()) if out.is_dir() else ():
        earlier.setdefault(folder.name.casefold(), []).append(folder)

    def runs_named(name: str) -> dict[str, Path]:
        return {source: folder for folder in earlier.get(name.casefold(), ()) if (source := _input_of(folder))}

    def folder_of(given: Input, name: str) -> Path:
        suffixed = f"{name}-{hashlib.sha256(bytes(given.real_path)).hexdigest()[:6]}"
        namesakes = runs_named(name)
        own = (runs_named(suffixed) | namesakes).get(str(given.real_path))
        return own or out / (suffixed if namesakes or uses[name.casefold()] > 1 else name)

    return list(map(folder_of, inputs, names))


def _plain_name(given: Input) -> str:
    path = given.real_path if given.path.name in ("", "..") else given.path
    name = path.name if os.path.isdir(path) else path.stem  # noqa: PTH112 (Path.is_dir raises if it may not look)
    return name if name.strip(".") else "recording"


def _input_of(folder: Path) -> str | None:
    try:
        return read_info(folder).input
    except (UserError, OSError):
        return None
