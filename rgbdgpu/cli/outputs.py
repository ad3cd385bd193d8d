"""Where a command may write a file."""

from collections.abc import Sequence
from pathlib import Path

from rgbdgpu.errors import UserError
from rgbdgpu.sources import refuse_inside_recording


def check_output(path: Path, overwrite: bool, endings: Sequence[str] = ()) -> None:
    """Before any work is done: never onto a recording, and onto another file only if asked."""
    refuse_inside_recording(path)
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a folder or a device; give the name of a file")
    if endings and path.suffix.lower() not in endings:
        raise UserError(f"{path}: end the name with {' or '.join(endings)}")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; choose another name, or replace it with --overwrite")


def check_site_output(path: Path, recording: Path) -> None:
    """A recording's own site file is all that may be written into it."""
    if not (path.name.lower() in ("site.yaml", "site.yml") and path.parent.resolve() == recording.resolve()):
        check_output(path, True, (".yaml", ".yml"))
