"""Lines for a reader who may be slow, or gone."""

import os
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Thread
from typing import Self

_MOST_LINES = 1000
_CLOSING_S = 2.0


class NonBlockingWriter:
    """Writes to a file descriptor on a thread of its own. Of more lines than can wait, the oldest are left out."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._lines = os.dup(descriptor), Queue[str | None](_MOST_LINES)
        self._thread = Thread(target=self._drain, name="lines", daemon=True)
        self.skipped = 0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.write(None)
        self._thread.join(_CLOSING_S)
        self.skipped += max(self._lines.qsize() - 1, 0)

    def write(self, line: str | None) -> None:
        while True:
            with suppress(Full):
                return self._lines.put_nowait(line)
            with suppress(Empty):
                self._lines.get_nowait()
                self.skipped += 1

    def _drain(self) -> None:
        with suppress(OSError), open(self._descriptor, "w", buffering=1, encoding="utf-8", errors="replace") as file:  # noqa: PTH123
            for line in iter(self._lines.get, None):
                file.write(line + "\n")
