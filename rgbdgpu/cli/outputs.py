"""Where a command may write a file."""

import re
from collections.abc import Sequence
from pathlib import Path

from rgbdgpu.core.errors import UserError
from rgbdgpu.sources import refuse_inside_recording

_READ_AS = {
    r"(.*\.)?rig\.ya?ml": "a rig",
    r"camera\.yaml": "a camera's lenses",
    r"metadata\.yaml": "a ROS 2 bag's index",
}


def check_output(path: Path, overwrite: bool, endings: Sequence[str] = (), inputs: Sequence[Path] = ()) -> None:
    """Before any work is done: never onto a recording, and onto another file only if asked."""
    refuse_inside_recording(path, *inputs)
    check_file(path, overwrite, endings)


def check_file(path: Path, overwrite: bool, endings: Sequence[str]) -> None:
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a folder or a device; give the name of a file")
    if endings and path.suffix.lower() not in endings:
        raise UserError(f"{path}: end the name with {' or '.join(endings)}")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; choose another name, or replace it with --overwrite")


def check_site_output(path: Path, recording: Path) -> None:
    """A recording's own site file is all that may be written into it."""
    if not (path.name.lower() in ("site.yaml", "site.yml") and path.parent.resolve() == recording.resolve()):
        check_output(path, True, (".yaml", ".yml"), [recording])
        check_site_name(path)


def check_site_name(path: Path) -> None:
    """Under some names a site would make its folder a rig or a recording, or stand for their camera."""
    for names, meaning in _READ_AS.items():
        if any(re.fullmatch(names, name.lower()) for name in (path.name, path.resolve().name)):
            raise UserError(f"{path}: a file of this name is read as {meaning}; name the site otherwise, as site.yaml")
