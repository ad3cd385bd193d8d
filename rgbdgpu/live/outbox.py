"""Events that no broker has acknowledged yet. Those that have to wait are kept on disk too, for the next start."""

import sqlite3
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from rgbdgpu.core.errors import UserError

KINDS = ("health", "crossings", "counts")
"""In the order in which they are sent."""
_TABLE = "CREATE TABLE IF NOT EXISTS events (id TEXT UNIQUE, kind TEXT, payload TEXT)"


class Event(NamedTuple):
    id: str
    kind: str
    payload: str


class Outbox:
    def __init__(self, file: Path, most: int) -> None:
        """It holds at `most` so many of each kind."""
        self._file, self._most, self.left_out = file, most, 0
        self._waiting = {kind: OrderedDict[str, Event]() for kind in KINDS}
        self._unsaved, self._stale = dict[str, Event](), list[tuple[str]]()
        try:
            with closing(sqlite3.connect(file)) as database:
                database.execute(_TABLE)
                for event in map(Event._make, database.execute("SELECT * FROM events ORDER BY rowid")):
                    self._waiting[event.kind][event.id] = event
        except sqlite3.Error as error:
            raise UserError(
                f"{file}: {error}; make room for it, or remove it and so drop the events that wait"
            ) from None

    def __iter__(self) -> Iterator[Event]:
        return (event for waiting in self._waiting.values() for event in waiting.values())

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def add(self, event: Event) -> None:
        if event.id not in (waiting := self._waiting[event.kind]):
            waiting[event.id] = self._unsaved[event.id] = event
        while len(waiting) > self._most:
            self.remove(next(iter(waiting.values())))
            self.left_out += 1

    def remove(self, event: Event) -> None:
        if self._waiting[event.kind].pop(event.id, None) and not self._unsaved.pop(event.id, None):
            self._stale.append((event.id,))

    def save(self) -> None:
        """After a `sqlite3.Error`, the next save makes up for this one."""
        if self._unsaved or self._stale:
            with closing(sqlite3.connect(self._file)) as database, database:
                database.execute(_TABLE)
                database.executemany("DELETE FROM events WHERE id = ?", self._stale)
                database.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?)", self._unsaved.values())
            self._unsaved, self._stale = {}, []
