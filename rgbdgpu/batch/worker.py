"""A process that performs tasks, one at a time. It takes no other down with it, and never outlives its parent."""

import gc
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from rgbdgpu.batch.task import Outcome, Task, perform

_POLL_S = 0.1
# A new interpreter, as CUDA and threads do not survive a fork. Ctrl-C is for the parent to handle.
_PROGRAM = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from {__name__} import serve; serve()"


class Worker:
    """The process starts with the first task, and again after a crash."""

    def __init__(self, gpu: str | None = None, directory: Path | None = None) -> None:
        self._environment = dict(os.environ) | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {})
        self._directory = directory
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def perform(self, task: Task, cancelled: Callable[[], bool]) -> Outcome:
        for _ in range(task.settings.batch.retries + 1):
            with suppress(EOFError, ConnectionError):
                return self._attempt(task, cancelled)
            code = self.close()
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        remedy = "run the command again to resume, with fewer batch.workers if memory ran out"
        return Outcome("failed", error=f"{task.input.path}: its process died ({cause}); {remedy}")

    def close(self) -> int:
        """Gives the exit code."""
        if self._running is None:
            return 0
        (process, connection), self._running = self._running, None
        connection.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_S)
        process.kill()
        return process.wait()

    def _attempt(self, task: Task, cancelled: Callable[[], bool]) -> Outcome:
        self._running = self._running or self._start()
        _, connection = self._running
        connection.send(task)
        while not connection.poll(_POLL_S):
            if cancelled():
                self.close()
                return Outcome("failed", error=f"{task.input.path}: interrupted")
        outcome = connection.recv()
        if outcome.bug:  # After some errors CUDA refuses all further work in that process.
            self.close()
        return outcome

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-c", _PROGRAM]
            return subprocess.Popen(command, stdin=theirs.fileno(), env=self._environment, cwd=self._directory), ours


def serve() -> None:
    """The worker's side. A thread keeps listening, so that the parent's end is noticed in the middle of a task."""
    gc.freeze()  # The modules are no garbage, and each full collection would search them.
    connection = Connection(sys.stdin.fileno())
    tasks: SimpleQueue[Task] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(connection.recv())
        except (EOFError, ConnectionError):
            pass
        except Exception:
            traceback.print_exc()
        os._exit(1)

    Thread(target=listen, daemon=True).start()
    with suppress(ConnectionError):
        while True:
            connection.send(perform(tasks.get()))
