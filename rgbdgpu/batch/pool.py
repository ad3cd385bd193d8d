"""Where tasks run."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Protocol

from tqdm import tqdm

from rgbdgpu.batch.local import LocalPool
from rgbdgpu.batch.task import Outcome, Task
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError


class WorkerPool(Protocol):
    description: str

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]: ...

    def close(self) -> None: ...


@contextmanager
def open_pool(settings: Settings) -> Iterator[WorkerPool]:
    """Leaving it stops all its work."""
    pool: WorkerPool
    if not settings.batch.scheduler:
        pool = LocalPool(settings)
    elif find_spec("distributed"):
        from rgbdgpu.batch.cluster import ClusterPool

        pool = ClusterPool(settings.batch)
    else:
        raise UserError(
            "batch.scheduler needs Dask, which is not installed; install the extra 'dask' (scripts/setup dask)"
        )
    with closing(pool):
        say(pool.description)
        yield pool


def say(line: str, error: bool = False) -> None:
    """At once, in one piece, and above any progress bar."""
    stream = sys.stderr if error else sys.stdout
    with tqdm.external_write_mode(stream, nolock=True):
        print(f"{line}\n", end="", file=stream, flush=True)
