"""A run's folder while it is written. No earlier run is mixed with, or replaced unasked."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing
from rgbdgpu.results.run import DETECTIONS_FILE, INFO_FILE, TRACKS_FILE, RunInfo, read_info

WORK_FOLDER = "unfinished"
"""Inside the run, until it finishes: the parts of its tables, and the checkpoint."""
CHECKPOINT_FILE = "checkpoint.json"
_LOCK_FILE = "lock"


def earlier_info(folder: Path) -> RunInfo | None:
    return read_info(folder) if (folder / INFO_FILE).exists() else None


def is_whole(folder: Path, info: RunInfo) -> bool:
    return info.finished and all((folder / name).exists() for name in (TRACKS_FILE, DETECTIONS_FILE))


def refuse_to_replace(folder: Path, earlier: RunInfo, wanted: dict[str, object]) -> None:
    """For a folder that holds another run. One that stopped before its first checkpoint has nothing to lose."""
    if not (earlier.finished or earlier.live or (folder / WORK_FOLDER / CHECKPOINT_FILE).exists()):
        return
    causes = {"input": f"of {earlier.input}", "config": "with other settings"}
    differing = (text for key, text in causes.items() if getattr(earlier, key) != wanted[key])
    cause = next(differing, "from before the recording, the site or the model changed")
    kind = "a run" if earlier.finished else "an unfinished run"
    if earlier.live:
        kind, cause = "a live run", causes["input"]
    raise UserError(f"{folder} holds {kind} {cause}; choose another -o, or replace it with --overwrite")


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """The work folder, for this process alone. A new run that fails before its first checkpoint leaves no folder."""
    work, is_new = folder / WORK_FOLDER, not folder.exists()
    if not (folder / INFO_FILE).exists() and any(p != work for p in folder.glob("[!.]*")):
        raise UserError(f"{folder} holds files and is not a run; choose another -o")
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise UserError(f"{folder} is being written by another process; wait for it, or choose another -o") from None
    with lock:
        # Drafts that a killed process left behind.
        for draft in [*folder.glob(".[0-9]*.*.*"), *work.glob(".[0-9]*.*.*")]:
            draft.unlink()
        try:
            yield work
        except BaseException:
            if is_new and not (work / CHECKPOINT_FILE).exists():
                shutil.rmtree(folder, ignore_errors=True)
            raise


def tidy(folder: Path) -> None:
    """For a finished run."""
    shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)


def write_info(folder: Path, info: RunInfo) -> None:
    with replacing(folder / INFO_FILE) as draft:
        draft.write_text(info.model_dump_json(indent=1) + "\n", encoding="utf-8")
