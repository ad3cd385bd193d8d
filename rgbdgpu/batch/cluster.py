"""Tasks spread over a Dask cluster. Dask hands the task of a worker that died to another, where it resumes."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import distributed

from rgbdgpu.batch.settings import BatchSettings
from rgbdgpu.batch.task import Outcome, Task, detections_first
from rgbdgpu.batch.worker import Worker
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import core_count

_CONNECT_S = 5
_POLL_S = 1


class ClusterPool:
    def __init__(self, settings: BatchSettings) -> None:
        self._address, self._wait_s = settings.scheduler, settings.wait_s
        for name in ("distributed", "distributed.client"):  # They log tracebacks when a connection breaks.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(self._address, timeout=_CONNECT_S)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = "" if isinstance(error, OSError) else f" ({error})"
            raise UserError(
                f"{self._address}: no Dask scheduler answers{cause}; start one with 'dask scheduler', "
                "or correct batch.scheduler"
            ) from None
        self.description = f"cluster: {self._address}"

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        """Each task as it ends."""
        tasks, detections = detections_first(tasks)
        busy = {host: min(slots, detections) for host, slots in self._slots().items()}
        pending = {
            self._client.submit(_perform, task, busy, Path.cwd(), pure=False, priority=-turn): task
            for turn, task in enumerate(tasks)
        }
        while pending:
            with suppress(TimeoutError, distributed.CancelledError):
                distributed.wait(list(pending), _POLL_S, "FIRST_COMPLETED")
            self._slots()
            for future in [future for future in pending if future.done()]:
                task = pending.pop(future)
                outcome = _outcome(future, task)
                future.release()  # Or Dask would compute it again if its worker died.
                yield task, outcome

    def close(self) -> None:
        self._client.close()

    def _slots(self) -> Counter[str]:
        """How many tasks each host takes at once. Waits a while if there is no worker."""
        deadline_s = time.monotonic() + self._wait_s
        while not (threads := self._threads()):
            if time.monotonic() > deadline_s:
                raise UserError(
                    f"{self._address}: the cluster has had no worker for {self._wait_s:g} s (batch.wait_s); "
                    f"start some with 'dask worker {self._address}', and run the command again"
                )
            time.sleep(_POLL_S)
        slots: Counter[str] = Counter()
        for address, count in threads.items():
            slots[_host(address)] += count
        return slots

    def _threads(self) -> dict[str, int]:
        if self._client.status == "running":
            with suppress(OSError, RuntimeError, AttributeError):  # The last, if it closes in this very moment.
                return self._client.nthreads()
        raise UserError(f"{self._address}: the scheduler is gone; start it, and run the command again to resume")


def _outcome(future: Any, task: Task) -> Outcome:
    try:
        return future.result()
    except distributed.KilledWorker:
        cause = "each worker that took it died; see their logs"
    except Exception as error:
        cause = f"Dask could not run it ({error!r}); install the same rgbdgpu on the scheduler and every worker"
    return Outcome("failed", error=f"{task.input.path}: {cause}")


def _perform(task: Task, busy: dict[str, int], directory: Path) -> Outcome:
    """On a Dask worker. Its threads would share one interpreter lock, so each task gets a process of its own."""
    host = distributed.get_worker()
    state = host.state.tasks[host.get_current_task()]
    threads = core_count() // busy.get(_host(host.address), host.state.nthreads)
    # The command's own directory, for relative paths within the settings.
    with closing(Worker(directory=directory if directory.is_dir() else None)) as worker:
        return worker.perform(task.with_threads(threads), lambda: state.state == "cancelled")


def _host(address: str) -> str:
    return address.rpartition(":")[0]
