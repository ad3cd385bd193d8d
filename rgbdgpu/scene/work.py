"""How the long steps are run, so that they need know nothing of threads or progress bars."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Work(Protocol):
    def __call__(self, step: str, do: Callable[[T], R], items: Sequence[T]) -> list[R]: ...


def in_turn(step: str, do: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(do, items))
