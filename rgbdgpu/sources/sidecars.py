"""The files that belong to a recording or a rig."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def site_beside(path: Path) -> Path | None:
    folder = path if path.is_dir() else path.parent
    stems = ["site"] if path.is_dir() else [f"{path.stem.lower()}.site", "site"]
    present = {file.name.lower(): file for file in sorted(folder.glob("*[sS][iI][tT][eE].[yY]*"))}
    names = (stem + ending for stem in stems for ending in (".yaml", ".yml"))
    return next((present[name] for name in names if name in present), None)


def digest_of(facts: str, path: Path, names: Iterable[str]) -> str:
    """Changes with the facts, and when one of the files within `path` is added, removed or written again."""
    digest, folder = hashlib.sha256(facts.encode()), f"{path}/"
    for name in names:
        with suppress(OSError):
            # A Path takes longer to make than its status to read, and there may be 100,000.
            status = os.stat(folder + name if name and name[0] != "/" else path / name)  # noqa: PTH116
            digest.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()
