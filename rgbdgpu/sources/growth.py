"""Whether somebody is still writing a recording."""

import os
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rgbdgpu.core.errors import UserError

_MOMENT_S, _MOMENT_PERIODS, _LONGEST_MOMENT_S, _POLL_S = 1.0, 3, 3.0, 0.05
_CONTENTS = ("depth", "color", "rgb", "image", "depth.txt", "rgb.txt")
_STORAGE = (".db3", ".db3-wal", ".mcap")

FileState = dict[str, tuple[int, float]]
"""The size and the time of the last change, by real path."""


class StillWritten(UserError):
    """Nothing of the recording is whole yet."""


class Settled(NamedTuple):
    """What only somebody who has watched the recordings for a while can know."""

    quiet: frozenset[Path]
    """They have stopped changing."""
    abandoned: frozenset[Path]
    """They have been still for so long that a missing end will not come."""

    def may_grow(self, path: Path, lacks_its_end: bool) -> bool:
        return path not in (self.abandoned if lacks_its_end else self.quiet)


def file_state(path: Path) -> FileState:
    """Of the file, or of what a recorder adds to in the folder. A site or a truth beside that does not count."""
    state = {}
    with suppress(OSError):
        within = path.iterdir() if path.is_dir() else ()
        for file in (
            [path] if path.is_file() else (f for f in within if f.name in _CONTENTS or f.name.endswith(_STORAGE))
        ):
            status = file.stat()
            state[os.path.realpath(file)] = status.st_size, status.st_mtime
    return state


def being_written(before: Mapping[Path, FileState], unclosed: list[Path], period_s: float) -> set[Path]:
    """The recordings that have changed, or are open for writing. One that is not closed gets a moment to change."""
    held = _open_for_writing()
    found = {path for path, state in before.items() if held.intersection(state) or file_state(path) != state}
    moment_s, now_s = min(max(_MOMENT_S, _MOMENT_PERIODS * period_s), _LONGEST_MOMENT_S), time.time()
    changed_s = {path: max((at_s for _, at_s in before[path].values()), default=0) for path in unclosed}
    until_s = {path: min(at_s, now_s) + moment_s for path, at_s in changed_s.items()}
    while until_s := {path: at_s for path, at_s in until_s.items() if time.time() < at_s and path not in found}:
        time.sleep(_POLL_S)
        found.update(path for path in until_s if file_state(path) != before[path])
    return found


def _open_for_writing() -> set[str]:
    """The files that processes on this machine write, and their folders, as far as Linux shows them to this user."""
    held = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & stat.S_IWUSR:
                        target = link.readlink()
                        held |= {str(target), str(target.parent)}
    return held
