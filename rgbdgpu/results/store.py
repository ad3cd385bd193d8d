"""A run's folder while it is written. No earlier run is mixed with, or replaced unasked."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import remove_own, replacing, require_utf8
from rgbdgpu.core.locks import lock_or_refuse
from rgbdgpu.results.run import DETECTIONS_FILE, INFO_FILE, TRACKS_FILE, RunInfo, read_info

WORK_FOLDER = "unfinished"
"""Inside the run, until it finishes."""
_LOCK_FILE, _CHECKPOINT_FILE, _SEALED_FILE = "lock", f"{WORK_FOLDER}/checkpoint.json", "checkpoint.sealed"
_NONCE_BYTES = 16
_TABLE = r"(?:\d+\.|parts\.)?(?:tracks|detections)\.parquet"
_OWN = rf"lock|checkpoint\.(?:json|sealed)|run\.json|{_TABLE}/?|\d{{8,12}}\.parquet|{WORK_FOLDER}/"
_DRAFT = re.compile(rf"\.\d+\.(?:{_OWN})")


class NeedsOverwrite(UserError):
    """The run in a folder can be neither kept as this one, nor carried on."""


class CheckpointFile:
    """It holds an image of the room and people's colours, which a finished run must not give away.

    A series may grow, so its checkpoint outlasts the run. It is encrypted with a `key` that only the footage holds.
    """

    def __init__(self, folder: Path, key: bytes | None) -> None:
        self.path, self._key = folder / (_SEALED_FILE if key else _CHECKPOINT_FILE), key

    def write(self, data: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES) if self._key else b""
        with replacing(self.path) as draft:
            draft.write_bytes(nonce + self._crypt(nonce, data))

    def read(self) -> bytes:
        data, start = self.path.read_bytes(), _NONCE_BYTES if self._key else 0
        return self._crypt(data[:start], data[start:])

    def _crypt(self, nonce: bytes, data: bytes) -> bytes:
        if not self._key:
            return data
        stream = hashlib.shake_256(nonce + self._key).digest(len(data))
        return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


def has_checkpoint(folder: Path) -> bool:
    return any((folder / name).exists() for name in (_CHECKPOINT_FILE, _SEALED_FILE))


def forget_checkpoints(folder: Path) -> None:
    for name in (_CHECKPOINT_FILE, _SEALED_FILE):
        (folder / name).unlink(missing_ok=True)


def earlier_info(folder: Path) -> RunInfo | None:
    return read_info(folder) if (folder / INFO_FILE).exists() else None


def is_whole(folder: Path, info: RunInfo) -> bool:
    return info.finished and all((folder / name).exists() for name in (TRACKS_FILE, DETECTIONS_FILE))


def refuse_to_replace(folder: Path, earlier: RunInfo, wanted: dict[str, object]) -> None:
    """For a folder that holds another run. One that saved nothing, or outran its recorder, may go."""
    causes = {
        "input": f"of {earlier.input}",
        "algorithm": "made by another version of rgbdgpu",
        "config": "with other settings",
    }
    cause = next((text for key, text in causes.items() if getattr(earlier, key) != wanted[key]), None)
    is_empty = not (earlier.finished or earlier.live or earlier.duration_s)
    if (is_empty or (earlier.growing and not cause)) and not has_checkpoint(folder):
        return
    kind = "a run" if earlier.finished else "an unfinished run"
    if earlier.live:
        kind, cause = "a live run", causes["input"]
    cause = cause or "from before the recording, the site or the model changed"
    raise NeedsOverwrite(f"{folder} holds {kind} {cause}; choose another -o, or replace it with --overwrite")


def refuse_another_recordings(folder: Path, origin: str) -> None:
    """For a folder that was chosen for this recording while it was free."""
    try:
        earlier = read_info(folder)
    except UserError:
        return
    if earlier.input != origin:
        raise UserError(
            f"{folder} has just been taken by the run of {earlier.input}, which is kept; run the command again, "
            f"and {origin} gets a name of its own"
        )


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """For this process alone. A new run that fails before its first save leaves no folder."""
    require_utf8(folder)
    work, is_new = folder / WORK_FOLDER, not folder.exists()
    if not (folder / INFO_FILE).exists() and any(p != work for p in folder.glob("[!.]*")):
        raise UserError(f"{folder} holds files and is not a run; choose another -o")
    refusal = f"{folder} is being written by another process; wait for it, or choose another -o"
    with lock_or_refuse(work / _LOCK_FILE, refusal):
        for place in (folder, work, folder / TRACKS_FILE, folder / DETECTIONS_FILE):
            for draft in filter(lambda path: _DRAFT.fullmatch(path.name), place.glob(".*")):
                draft.unlink()  # A killed process left it behind.
        try:
            yield
        except BaseException:
            with suppress(OSError, UserError):
                if is_new and not ((info := earlier_info(folder)) and info.duration_s):
                    remove(folder)
            raise


def tidy(folder: Path) -> None:
    """For a finished run, under its claim."""
    with suppress(OSError):
        remove(folder / WORK_FOLDER)


def tidy_if_idle(folder: Path) -> None:
    """What a crash left in a finished run. Another process that is about to replace the run is not disturbed."""
    if (folder / WORK_FOLDER).exists():
        with suppress(UserError, OSError), claimed(folder):
            if read_info(folder).finished:
                tidy(folder)


def remove(path: Path) -> None:
    """A run, or a folder within one. Any file that rgbdgpu did not write stays, and so does its folder."""
    remove_own(path, _OWN)


def write_info(folder: Path, info: RunInfo) -> None:
    with replacing(folder / INFO_FILE) as draft:
        draft.write_text(info.model_dump_json(indent=1) + "\n", encoding="utf-8")
