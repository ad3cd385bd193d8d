"""One recording with one set of settings: the piece of work that goes to a worker, and what comes back."""

import traceback
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rgbdgpu.api import Pipeline, analyze
from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.settings import Metric
from rgbdgpu.batch.watch.renewal import holds_all_of, is_up_to_date
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError, printable
from rgbdgpu.results.run import Run, RunInfo, read_info
from rgbdgpu.results.store import NeedsOverwrite, has_checkpoint
from rgbdgpu.sources.growth import StillWritten

Status = Literal["tracked", "resumed", "skipped", "unfinished", "failed"]


@dataclass(frozen=True)
class Task:
    input: Input
    folder: Path
    settings: Settings
    site: Path | None
    overwrite: bool
    cache: Path | None = None

    @property
    def detection(self) -> tuple[Path, str]:
        """Equal for tasks that differ only in the tracker."""
        return self.input.path, self.settings.model_dump_json(exclude={"tracker", "analytics", "audit"})

    def with_threads(self, threads: int) -> "Task":
        """Unless the user has chosen them."""
        return replace(self, settings=self.settings.replace(threads=self.settings.threads or max(threads, 1)))


@dataclass(frozen=True)
class Outcome:
    status: Status
    info: RunInfo | None = None
    scores: dict[Metric, float | None] = field(default_factory=dict)
    error: str = ""
    bug: str = ""
    """The traceback of an error that the user cannot mend."""


def perform(task: Task) -> Outcome:
    """Whatever goes wrong is told in the outcome, so that the other tasks can go on."""
    try:
        run, status = _track(task)
        return Outcome(status, run.info, scores(run, task))
    except UserError as error:
        is_awaited = task.input.settled and isinstance(error, StillWritten)
        return Outcome("unfinished") if is_awaited else Outcome("failed", error=str(error))
    except OSError as error:
        return Outcome("failed", error=printable(f"{error.filename or task.folder}: {error.strerror or error}"))
    except Exception as error:
        return Outcome("failed", error=f"{task.input.path}: a bug in rgbdgpu: {error!r}", bug=traceback.format_exc())


def scores(run: Run, task: Task) -> dict[Metric, float | None]:
    """What scoring needs is slow to import."""
    found: dict[Metric, float | None] = {}
    if task.input.truth and run.info.finished:
        from rgbdgpu.results.evaluation import evaluate

        result = evaluate(run, task.input.truth)
        found |= {"hota": result.tracks.hota, "idf1": result.tracks.idf1, "mota": result.tracks.mota}
        found["break_even"] = result.detections.break_even
    if task.input.tally and run.info.finished:
        from rgbdgpu.analytics.audit.result import Audit

        found["count_error"] = Audit(analyze(run, task.settings), task.input.tally, task.settings.audit).totals[
            "count_error"
        ]
    return found


def detections_first(tasks: Sequence[Task]) -> tuple[list[Task], int]:
    """The tasks, led by one of each detection, and how many those are. The rest only wait for them or read a cache."""
    seen: Counter[tuple[Path, str]] = Counter()

    def turn(task: Task) -> int:
        seen[detection := task.detection] += 1
        return seen[detection]

    return sorted(tasks, key=turn), len(seen)


def _track(task: Task) -> tuple[Run, Status]:
    resuming = not task.overwrite and has_checkpoint(task.folder)
    was_finished = resuming and read_info(task.folder).finished  # A series keeps its checkpoint.
    status: Status = "skipped"

    def note(frame: int) -> None:
        nonlocal status
        status = "tracked"

    pipeline = Pipeline(task.input.open(task.settings.source, task.site), task.settings, task.site, cache=task.cache)
    try:
        run = pipeline.save(task.folder, task.overwrite, note, keep_others=True)
    except NeedsOverwrite:
        if not task.input.settled:
            raise
        if is_up_to_date(earlier := read_info(task.folder), pipeline.source, pipeline.identity):
            run, resuming = Run(task.folder), False
        elif holds_all_of(pipeline.source, earlier):
            run, resuming = pipeline.save(task.folder, True, note, keep_others=True), False
        elif pipeline.source.is_being_written():
            raise StillWritten(f"{task.input.path} is still being written") from None
        else:
            raise UserError(
                f"{task.input.path} no longer has all the footage of {task.folder}, which is kept as it is; "
                "to track what it has now, rename the recording"
            ) from None
    if run.info.growing or (task.input.settled and pipeline.source.is_being_written()):
        return run, "unfinished"  # A finished series stays as it is until its next part is whole.
    return run, "resumed" if resuming and (status == "tracked" or not was_finished) else status
