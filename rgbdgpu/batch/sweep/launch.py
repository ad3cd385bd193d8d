"""The two ways in which a job runs: in this project's pool, or wherever a Hydra launcher has put it."""

import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from rgbdgpu.batch.pool import Pool, say
from rgbdgpu.batch.sweep.jobs import Jobs, Request, label
from rgbdgpu.batch.task import Outcome, Task, perform

_POLL_S = 0.2


class Queue:
    """For Hydra's basic launcher, which calls one job after another. They gather here, and then run side by side."""

    def __init__(self, jobs: Jobs, pool: Pool) -> None:
        self._jobs, self._pool = jobs, pool
        self._waiting: dict[Path, list[Request]] = {}
        self._tasks: list[Task] = []
        self._scores: dict[int, float | None] = {}
        self._stopped_by: Exception | None = None

    def add(self, request: Request) -> "_Promise | None":
        if request.settings is None:
            _refuse(self._jobs, request)
            return None
        folder = self._jobs.folder(request.number, request.settings)
        if folder not in self._waiting:
            self._tasks += self._jobs.tasks(folder, request.settings)
        self._waiting.setdefault(folder, []).append(request)
        return _Promise(self, request.number)

    def score(self, number: int) -> float | None:
        try:
            self.drain()
        except Exception as error:  # Optuna would take it for one failed trial, so it is raised again in the end.
            self._stopped_by = error
        return self._scores.get(number)

    def drain(self) -> None:
        if self._stopped_by:
            raise self._stopped_by
        waiting, tasks, self._waiting, self._tasks = self._waiting, self._tasks, {}, []
        ended: dict[Path, dict[Path, Outcome]] = {folder: {} for folder in waiting}
        results = self._pool.run(tasks) if tasks else ()
        for task, outcome in tqdm(results, total=len(tasks), unit=" runs", leave=False, disable=None):
            folder = task.folder.parent
            ended[folder][task.folder] = _reported(waiting[folder][0], folder, outcome)
            if len(ended[folder]) == len(self._jobs.inputs):
                outcomes = [outcome for _, outcome in sorted(ended.pop(folder).items())]
                for request in waiting[folder]:
                    self._scores[request.number] = self._jobs.record(request, folder, outcomes)


@dataclass(frozen=True)
class _Promise:
    """A job's metric. Optuna launches several jobs and then calls `float` on each; the basic sweeper never does."""

    queue: Queue
    number: int

    def __float__(self) -> float:
        if (score := self.queue.score(self.number)) is None:
            raise ValueError("the job failed")
        return score


def run_here(jobs: Jobs, threads: int, parent_pid: int, request: Request) -> float | None:
    """For other launchers, which bring their own processes."""
    if request.settings is None:
        _refuse(jobs, request)
        return None
    _end_with(parent_pid)
    folder = jobs.folder(request.number, request.settings)
    with FileLock(jobs.work / f"{folder.name}.lock"):  # Two jobs may have the same settings.
        tasks = jobs.tasks(folder, request.settings)
        outcomes = [_reported(request, folder, perform(task.with_threads(threads))) for task in tasks]
    return jobs.record(request, folder, outcomes)


def _refuse(jobs: Jobs, request: Request) -> None:
    _reported(request, None, Outcome("failed", error=request.error))
    jobs.record(request, None, [])


def _reported(request: Request, folder: Path | None, outcome: Outcome) -> Outcome:
    if outcome.error:
        say(f"{outcome.bug}error: {label(request, folder)}: {outcome.error}", error=True)
    return outcome


def _end_with(parent_pid: int) -> None:
    """Joblib's processes would work on after their parent was killed."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_S)
        os._exit(1)

    if os.getppid() == parent_pid and not any(thread.name == __name__ for thread in threading.enumerate()):
        threading.Thread(target=watch, name=__name__, daemon=True).start()
