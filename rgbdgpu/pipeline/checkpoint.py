"""Where a run stands, so that the same command can carry on after a crash."""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing
from rgbdgpu.pipeline.observer import Pause
from rgbdgpu.track import TrackerMemory


@dataclass(frozen=True)
class Checkpoint:
    pause: Pause = field(default_factory=Pause)
    tracker: TrackerMemory | None = None
    parts: int = 0
    """Of the tables, on disk."""
    made_by: str = field(default_factory=lambda: version("rgbdgpu"))

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(_JSON.dump_json(self))


_JSON = TypeAdapter(Checkpoint)


def read_checkpoint(path: Path) -> Checkpoint:
    """The start, if there is none yet."""
    if not path.exists():
        return Checkpoint()
    try:
        checkpoint = _JSON.validate_json(path.read_bytes())
    except (ValidationError, TypeError):
        raise UserError(f"{path}: damaged, or from another version; start the run again with --overwrite") from None
    if checkpoint.made_by != version("rgbdgpu"):
        raise UserError(f"{path}: from rgbdgpu {checkpoint.made_by}; finish with that, or start again with --overwrite")
    return checkpoint
