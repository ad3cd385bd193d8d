"""A sweep's jobs: the folder of each, its tasks, and its result."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean

from filelock import FileLock, Timeout

from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.names import run_folders
from rgbdgpu.batch.pool import say
from rgbdgpu.batch.settings import Metric
from rgbdgpu.batch.sweep.space import NOT_SWEPT
from rgbdgpu.batch.task import Outcome, Task
from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing
from rgbdgpu.schema import Schema

_SETTINGS_FILE = "settings.json"
_DECIDE_NO_RESULT = {"backend", "threads", "checkpoint_s", "batch", "sweep", "simulate", "train", "render"}


@dataclass(frozen=True)
class Request:
    """A job as Hydra asks for it. Settings that are not valid come as an `error`."""

    number: int
    overrides: tuple[str, ...]
    settings: Settings | None
    error: str

    @property
    def tracking_overrides(self) -> tuple[str, ...]:
        return tuple(override for override in self.overrides if not override.startswith(NOT_SWEPT))


class Result(Schema):
    job: str | None
    """The folder's name."""
    overrides: tuple[str, ...]
    scores: dict[Metric, float]
    error: str


@dataclass(frozen=True)
class Jobs:
    """It keeps its state on disk, as a launcher may copy it to other processes."""

    inputs: Sequence[Input]
    out: Path
    site: Path | None
    overwrite: bool
    metric: Metric

    @property
    def work(self) -> Path:
        return self.out / ".sweep"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """For one sweep at a time. The detections are kept if it does not finish, and deleted if it does."""
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.work / "lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"{self.out} is in use by another sweep; wait for it, or choose another -o") from None
        with lock:
            shutil.rmtree(self.work / "results", ignore_errors=True)
            yield
            shutil.rmtree(self.work / "detections", ignore_errors=True)
        shutil.rmtree(self.work, ignore_errors=True)

    def folder(self, number: int, settings: Settings) -> Path:
        """That of an earlier job with these settings, or else the first free one from Hydra's `number` on."""
        wanted = (json.dumps(settings.model_dump(mode="json", exclude=_DECIDE_NO_RESULT), indent=1) + "\n").encode()
        with FileLock(self.work / "folders.lock"):
            for path in self.out.glob(f"[0-9]*/{_SETTINGS_FILE}"):
                if path.parent.name.isdigit() and path.read_bytes() == wanted:
                    return path.parent
            folder = next(folder for n in count(number) if not (folder := self.out / str(n)).exists())
            with replacing(folder / _SETTINGS_FILE) as draft:
                draft.write_bytes(wanted)
        return folder

    def tasks(self, folder: Path, settings: Settings) -> list[Task]:
        places = zip(self.inputs, run_folders(self.inputs, folder), strict=True)
        return [Task(*place, settings, self.site, self.overwrite, self.work / "detections") for place in places]

    def record(self, request: Request, folder: Path | None, outcomes: Sequence[Outcome]) -> float | None:
        """Tell of a job that has ended, and keep its result. Gives its metric: the mean over the scored recordings."""
        errors = [request.error] if request.error else [outcome.error for outcome in outcomes if outcome.error]
        scored = [] if errors else [outcome.scores for outcome in outcomes if outcome.scores]
        scores = {name: fmean(one[name] or 0 for one in scored) for name in scored[0]} if scored else {}
        overrides = request.tracking_overrides
        result = Result(
            job=folder.name if folder else None, overrides=overrides, scores=scores, error="; ".join(errors)
        )
        with replacing(self.work / "results" / f"{request.number}.json") as draft:
            draft.write_text(result.model_dump_json(), "utf-8")
        if not errors:
            score = f", {self.metric} {scores[self.metric]:.3f}" if scores else ""
            states = "/".join(sorted({f"{one.status} on {one.info.backend}" for one in outcomes if one.info}))
            say(f"{label(request, folder)}: {states}{score}")
        return scores.get(self.metric)

    def results(self) -> list[Result]:
        """In Hydra's order."""
        paths = sorted(self.work.glob("results/[0-9]*.json"), key=lambda path: int(path.stem))
        return [Result.model_validate_json(path.read_bytes()) for path in paths]


def label(request: Request, folder: Path | None) -> str:
    return f"job {folder.name + ' ' if folder else ''}({' '.join(request.tracking_overrides)})"
