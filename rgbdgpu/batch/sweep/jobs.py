"""A sweep's jobs: the folder of each, running it, and its result."""

import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import fmean

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from tqdm import tqdm

from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.names import run_folders
from rgbdgpu.batch.pool import WorkerPool, say
from rgbdgpu.batch.settings import Metric
from rgbdgpu.batch.sweep.space import NOT_SWEPT
from rgbdgpu.batch.task import Outcome, Task, perform
from rgbdgpu.config import Settings, job_part, validated
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import remove_own, replacing
from rgbdgpu.core.locks import lock_or_refuse
from rgbdgpu.core.schema import Schema
from rgbdgpu.pipeline.cache import CACHE_NAMES

_SETTINGS_FILE = "settings.json"
_DECIDE_NO_RESULT = {
    "backend",
    "threads",
    "block_frames",
    "checkpoint_s",
    "batch",
    "sweep",
    "simulate",
    "train",
    "render",
    "audit",
}
_RESULTS = r"\d+\.json"
_LOCKS_AND_HYDRAS = (
    r"(?:\d+\.|folders\.)?lock|\.hydra/|(?:multirun|optimization_results|config|hydra|overrides)\.yaml|rgbdgpu\.log"
)
_POLL_S = 0.2


class Result(Schema):
    job: str | None
    """The folder's name."""
    overrides: tuple[str, ...]
    scores: dict[Metric, float]
    error: str


@dataclass
class _Job:
    """It has a task for each recording, or none if its settings are not valid."""

    number: int
    overrides: tuple[str, ...]
    folder: Path | None = None
    tasks: list[Task] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    score: float | None = None

    def __str__(self) -> str:
        return f"job {self.folder.name + ' ' if self.folder else ''}({' '.join(self.overrides)})"


@dataclass(frozen=True)
class Jobs:
    """Hydra's task function. It keeps its state on disk, as a launcher may copy it to other processes."""

    inputs: Sequence[Input]
    out: Path
    site: Path | None
    overwrite: bool
    metric: Metric
    pool: WorkerPool | None
    """With this project's launcher."""
    threads: int
    """For each job, with other launchers."""
    parent_pid: int = field(default_factory=os.getpid)

    @property
    def work(self) -> Path:
        return self.out / ".sweep"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """For one sweep at a time. The detections are kept if it does not finish, and deleted if it does."""
        refusal = f"{self.out} is in use by another sweep; wait for it, or choose another -o"
        with lock_or_refuse(self.work / "lock", refusal):
            remove_own(self.work / "results", _RESULTS)
            yield
            remove_own(self.work / "detections", CACHE_NAMES)
        remove_own(self.work / "results", _RESULTS)
        remove_own(self.work, _LOCKS_AND_HYDRAS)

    def run_batch(self, configs: Sequence[DictConfig]) -> list[float | None]:
        """For this project's launcher: the jobs side by side in the pool. Jobs with equal settings share their runs."""
        assert self.pool
        jobs = [self._job(config.hydra, config) for config in configs]
        tasks = {task.folder: task for job in jobs for task in job.tasks}
        sharing = defaultdict(list)
        for job in jobs:
            sharing[job.folder].append(job)
        ended = self.pool.run(list(tasks.values())) if tasks else ()
        for task, outcome in tqdm(ended, total=len(tasks), unit=" runs", leave=False, disable=None):
            for job in sharing[task.folder.parent]:
                self._note(job, outcome)
        return [job.score for job in jobs]

    def __call__(self, config: DictConfig) -> float | None:
        """For other launchers, which bring their own processes: one job, here."""
        _end_with(self.parent_pid)
        job = self._job(HydraConfig.get(), config)  # type: ignore[arg-type]
        for task in job.tasks:
            with FileLock(self.work / f"{task.folder.parent.name}.lock"):  # Two jobs may have the same settings.
                self._note(job, perform(task.with_threads(self.threads)))
        return job.score

    def results(self) -> list[Result]:
        """In Hydra's order."""
        paths = sorted(
            (path for path in self.work.glob("results/*.json") if path.stem.isdigit()), key=lambda path: int(path.stem)
        )
        return [Result.model_validate_json(path.read_bytes()) for path in paths]

    def _job(self, hydra: DictConfig, config: DictConfig) -> _Job:
        lines = OmegaConf.to_container(hydra.overrides.task) or ()
        job = _Job(hydra.job.num, tuple(line for line in map(str, lines) if not line.startswith(NOT_SWEPT)))
        try:
            settings = validated(job_part(config))
        except UserError as error:
            self._note(job, Outcome("failed", error=str(error)))
            return job
        job.folder = self._folder(job.number, settings)
        places = zip(self.inputs, run_folders(self.inputs, job.folder), strict=True)
        job.tasks = [Task(*place, settings, self.site, self.overwrite, self.work / "detections") for place in places]
        return job

    def _folder(self, number: int, settings: Settings) -> Path:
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

    def _note(self, job: _Job, outcome: Outcome) -> None:
        """With its last outcome, a job's result is kept and told. Its scores are means over the scored recordings."""
        job.outcomes.append(outcome)
        if outcome.error:
            say(f"{outcome.bug}error: {job}: {outcome.error}", error=True)
        if len(job.outcomes) < len(job.tasks):
            return
        error = "; ".join(sorted(one.error for one in job.outcomes if one.error))
        scored = [] if error else [one.scores for one in job.outcomes if one.scores]
        names = dict.fromkeys(name for one in scored for name in one)
        scores = {name: fmean(one[name] or 0 for one in scored if name in one) for name in names}
        job.score = scores.get(self.metric)
        result = Result(
            job=job.folder.name if job.folder else None, overrides=job.overrides, scores=scores, error=error
        )
        with replacing(self.work / "results" / f"{job.number}.json") as draft:
            draft.write_text(result.model_dump_json(), "utf-8")
        if not error:
            states = "/".join(sorted({f"{one.status} on {one.info.backend}" for one in job.outcomes if one.info}))
            say(f"{job}: {states}" + (f", {self.metric} {job.score:.3f}" if job.score is not None else ""))


def _end_with(parent_pid: int) -> None:
    """Joblib's processes would work on after their parent was killed."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_S)
        os._exit(1)

    if os.getppid() == parent_pid and not any(thread.name == __name__ for thread in threading.enumerate()):
        threading.Thread(target=watch, name=__name__, daemon=True).start()
