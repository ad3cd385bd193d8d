"""The loop of `track --watch`. Workers track and another process reports, so nothing that they meet can end it."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.local import LocalPool
from rgbdgpu.batch.names import run_folders
from rgbdgpu.batch.pool import say
from rgbdgpu.batch.summary import checked, save_summary, summary_row
from rgbdgpu.batch.task import Outcome, Task
from rgbdgpu.batch.watch.inbox import Arrival, Inbox
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError, printable
from rgbdgpu.core.files import replacing
from rgbdgpu.core.locks import lock_or_refuse
from rgbdgpu.results.run import INFO_FILE

_LEDGER_FILE, _LOCK_FILE = ".watch.json", ".watch.lock"
_LONGEST_POLL_S, _POLLS_TO_SETTLE = 2.0, 4
_MOST_IN_A_ROUND = 64
_LONGEST_RETRY_S = {"failed": 3600.0, "unfinished": 60.0}
_IDLE_S = 60.0
"""After this, the workers end, which frees their memory and the GPU's."""
_REPORT_REST = 3
"""Between two reports lies this many times what the last one took."""


class Report(NamedTuple):
    path: Path
    overrides: Sequence[str]


class _Retry(NamedTuple):
    """Of work that did not succeed in that `state`."""

    state: str
    message: str
    wait_s: float
    at_s: float


class Watcher:
    """All paths are absolute."""

    def __init__(
        self, folders: Sequence[Path], out: Path, settings: Settings, site: Path | None, report: Report | None
    ) -> None:
        self._out, self._settings, self._site, self._report = out, settings, site, report
        self._inbox, self._retries = Inbox(folders, settings.batch), dict[Path, _Retry]()
        self._done, self._own_report = _read_ledger(out)
        """For each recording, its state when it was tracked, and its run's name."""
        if report and report.path.exists() and str(report.path) != self._own_report:
            raise UserError(f"{report.path} exists, and is not this watch's report; remove it, or choose another name")
        self._unsaved: dict[Path, dict[str, object]] = {}
        self._ledger_is_stale = self._report_is_stale = True
        self._worked_s = self._report_at_s = 0.0

    def run(self, pool: LocalPool) -> NoReturn:
        while True:
            if not self.step(pool):
                time.sleep(min(self._settings.batch.settle_s / _POLLS_TO_SETTLE, _LONGEST_POLL_S))

    def step(self, pool: LocalPool) -> bool:
        """Whether anything was due. What cannot be written, as on a full disk, is tried again later."""
        now_s = time.monotonic()
        arrivals = self._inbox.arrivals(now_s)
        due = [own for own in arrivals if self._is_due(own.path, own.state)][:_MOST_IN_A_ROUND]
        if self._is_due(self._out, ""):
            try:
                self._track(due, pool)
                self._save()
                self._retries.pop(self._out, None)
            except OSError as error:
                self._retry(self._out, "", "unfinished", f"error: {error.filename or self._out}: {error.strerror}")
        else:
            due = []
        present = {self._out, *([self._report.path] if self._report else []), *self._inbox.paths}
        self._retries = {path: retry for path, retry in self._retries.items() if path in present}
        self._done = {path: done for path, done in self._done.items() if path in present}
        if (
            self._report
            and self._report_is_stale
            and now_s >= self._report_at_s
            and self._is_due(self._report.path, "")
        ):
            self._write_report(self._report)
        if now_s - self._worked_s > _IDLE_S:
            pool.rest()
        return bool(due)

    def _is_due(self, path: Path, state: str) -> bool:
        if retry := self._retries.get(path):
            return retry.state != state or time.monotonic() >= retry.at_s
        done_state, run = self._done.get(path, (None, ""))
        return done_state != state or not (self._out / run / INFO_FILE).exists()

    def _track(self, due: list[Arrival], pool: LocalPool) -> None:
        if not due:
            return
        inputs, states = [Input(own.path, settled=own.settled) for own in due], {own.path: own.state for own in due}
        places = zip(inputs, run_folders(inputs, self._out), strict=True)
        for task, outcome in pool.run([Task(*place, self._settings, self._site, False) for place in places]):
            self._note(task, outcome, states[task.input.path])
            with suppress(OSError):
                self._save()
        self._worked_s = time.monotonic()

    def _note(self, task: Task, outcome: Outcome, state: str) -> None:
        path, info, name = task.input.path, outcome.info, task.folder.name
        message = f"{name}: {outcome.status}" + (f", {info.frames_read} frames" if info else ", still being written")
        if info and info.verdict and info.verdict.state != "verified":
            message += f"; {checked(info)}"
        if outcome.status in _LONGEST_RETRY_S:
            message = f"{outcome.bug}error: {outcome.error}" if outcome.error else message
            if not self._retry(path, state, outcome.status, message):
                return
        else:
            self._retries.pop(path, None)
            self._done[path], self._ledger_is_stale = (state, name), True
            _tell(message)
        if info or outcome.error:
            self._unsaved[path] = dict(summary_row(task, outcome))
        if info:
            self._report_is_stale = True
            if self._report:
                self._retries.pop(self._report.path, None)

    def _retry(self, path: Path, state: str, status: str, message: str) -> bool:
        """Each wait is twice the last. Gives whether the message is news; only then is it told."""
        last = self._retries.get(path)
        wait_s = 2 * last.wait_s if last and last.state == state else self._settings.batch.settle_s
        wait_s = min(wait_s, _LONGEST_RETRY_S[status])
        self._retries[path] = _Retry(state, message, wait_s, time.monotonic() + wait_s)
        if is_news := not last or last.message != message:
            _tell(message, error="error: " in message)
        return is_news

    def _save(self) -> None:
        if self._unsaved:
            save_summary(self._out, list(self._unsaved.values()))
            self._unsaved = {}
        if self._ledger_is_stale:
            report = str(self._report.path) if self._report else self._own_report
            with replacing(self._out / _LEDGER_FILE) as draft:
                draft.write_text(json.dumps({"report": report, "done": {str(k): v for k, v in self._done.items()}}))
            self._ledger_is_stale, self._own_report = False, report

    def _write_report(self, report: Report) -> None:
        if self._own_report != str(report.path) or not any(self._out.glob(f"*/{INFO_FILE}")):
            return
        command = [sys.executable, "-P", "-m", "rgbdgpu", "report", str(self._out), "-o", str(report.path)]
        started_s = time.monotonic()
        ended = subprocess.run(
            [*command, "--overwrite", *report.overrides], capture_output=True, text=True, errors="replace"
        )
        self._report_at_s = time.monotonic() + _REPORT_REST * (time.monotonic() - started_s)
        if ended.returncode:
            cause = ended.stderr.strip().removeprefix("error: ") or f"its process ended with code {ended.returncode}"
            self._retry(report.path, "", "failed", f"error: the report is not up to date: {cause}")
        else:
            self._retries.pop(report.path, None)
            self._report_is_stale = False
            _tell(f"report: {report.path}")


@contextmanager
def sole_watch(out: Path) -> Iterator[None]:
    refusal = f"{out} is in use by another 'track --watch'; stop that, or choose another -o"
    with lock_or_refuse(out / _LOCK_FILE, refusal):
        for draft in out.glob(f".[0-9]*.{_LEDGER_FILE}"):
            draft.unlink()  # A killed process left it behind.
        yield


def _read_ledger(out: Path) -> tuple[dict[Path, tuple[str, str]], str | None]:
    """It only saves time: without it, each recording is opened once more and found done."""
    try:
        ledger = json.loads((out / _LEDGER_FILE).read_bytes())
        return {Path(path): (str(state), str(run)) for path, (state, run) in ledger["done"].items()}, ledger["report"]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}, None


def _tell(line: str, error: bool = False) -> None:
    """The log may lie on the disk that is full."""
    with suppress(OSError):
        say(printable(line), error)
