"""Tasks spread over this machine's cores and GPUs."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import cycle, islice
from queue import SimpleQueue
from threading import Event

from rgbdgpu.batch.task import Outcome, Task, detections_first
from rgbdgpu.batch.worker import Worker
from rgbdgpu.compute import open_backend
from rgbdgpu.config import Settings
from rgbdgpu.core.parallel import core_count


class LocalPool:
    def __init__(self, settings: Settings) -> None:
        backend, batch = open_backend(settings.backend), settings.batch
        gpus, count = list[str](), max(core_count() // (settings.threads or 1), 1)
        if backend.name == "cuda":
            from rgbdgpu.compute.cuda import processes_that_fit, visible_gpus

            gpus = visible_gpus()
            each = min(batch.workers_per_gpu, processes_that_fit(math.ceil(core_count() / len(gpus))))
            count = min(count, len(gpus) * each)
        self.description = f"backend: {backend.description}" + (f", {len(gpus)} GPUs" if len(gpus) > 1 else "")
        self._found_no_gpu = settings.backend == "auto" and not gpus
        self._workers = [Worker(gpu) for gpu in islice(cycle(gpus or [None]), batch.workers or count)]
        self._threads, self._closing = ThreadPoolExecutor(len(self._workers)), Event()

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        """Each task as it ends."""
        tasks, detections = detections_first(tasks)
        idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers[: len(tasks)]:
            idle.put(worker)

        def perform(task: Task) -> tuple[Task, Outcome]:
            worker, threads = idle.get(), core_count() // min(detections, len(self._workers))
            try:
                return task, worker.perform(self._placed(task).with_threads(threads), self._closing.is_set)
            finally:
                idle.put(worker)

        for future in as_completed([self._threads.submit(perform, task) for task in tasks]):
            yield future.result()

    def close(self) -> None:
        self._closing.set()
        self._threads.shutdown(cancel_futures=True)
        self.rest()

    def rest(self) -> None:
        """Between two runs: the workers end, and start again when they are needed."""
        for worker in self._workers:
            worker.close()

    def _placed(self, task: Task) -> Task:
        """Looking for a GPU takes a second or two, so the workers do not look again for one that is not there."""
        if self._found_no_gpu and task.settings.backend == "auto":
            return replace(task, settings=task.settings.replace(backend="cpu"))
        return task
