"""Ordered work on threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

Pending = Callable[[], R]
"""Work that is under way. Calling it waits for its result."""


class Pool:
    """Work starts in the order in which it is given. A pool of one has no thread, and works when it is given work."""

    def __init__(self, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads) if threads > 1 else None
        self.ahead = threads if threads > 1 else 0
        """How much work should be under way while a result is being used."""

    def submit(self, work: Callable[..., R], *arguments: Any) -> Pending[R]:
        if self._executor:
            return self._executor.submit(work, *arguments).result
        result = work(*arguments)
        return lambda: result

    def results(self, submitted: Iterable[Pending[R]]) -> Iterator[R]:
        """In order. `submitted` is drawn on no faster than keeps the threads busy, so memory stays bounded."""
        pending: deque[Pending[R]] = deque()
        for work in submitted:
            pending.append(work)
            if len(pending) > self.ahead:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def ordered_map(work: Callable[[T], R], items: Iterable[T], threads: int, chunk: int = 1) -> Iterator[R]:
    """Like `map`, on threads. Handing work to a thread has its cost, so quick items should go in chunks."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = Pool(threads)
    yield from chain.from_iterable(pool.results(pool.submit(list, map(work, some)) for some in chunks(items, chunk)))
