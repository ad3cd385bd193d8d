"""The messages of a ROS 2 bag in SQLite storage."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from rgbdgpu.core.frames import Position
from rgbdgpu.sources.bags.storage import Channel, Event, Message
from rgbdgpu.sources.binary import Malformed, Memory, Span
from rgbdgpu.sources.pairing import Damage

_ROW = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id LIMIT 1"
_MOST_BAD_ROWS = 1_000_000


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with closing(self._connect()) as database:
                topics = database.execute("SELECT id, name, type FROM topics").fetchall()
                self._channels = [Channel(key, name, kind.rpartition("/")[2], False) for key, name, kind in topics]
                (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
                # The greatest id is out of reach in a file that is cut off.
                self._rows = bisect_left(range(1, 1 << 40), True, key=lambda row: not _row(database, row))
        except (sqlite3.Error, ValueError, AttributeError, TypeError):
            raise Malformed from None
        with path.open("rb") as file:
            pages = int.from_bytes(file.read(32)[28:])
        log = path.with_name(f"{path.name}-wal")
        self._whole = pages * page_bytes <= path.stat().st_size and not (log.exists() and log.stat().st_size)

    def events(self, position: Position) -> Iterator[Event]:
        """Row by row, so that a damaged page costs only its own messages."""
        if not position:
            yield from self._channels
        row, bad_rows = position[0] if position else 1, 0
        with closing(self._connect()) as database:
            while bad_rows < _MOST_BAD_ROWS and (found := _row(database, row)) is not None:
                if not found:
                    step = 1 + bad_rows // 32
                    row, bad_rows = row + step, bad_rows + step
                    continue
                if bad_rows:
                    yield Damage(f"{self._path.name} is damaged from message {row - bad_rows} to message {row - 1}")
                key, channel, logged_ns, data = found
                yield Message(channel, logged_ns / 1e9, (key, 0), Span(Memory(data), 0, len(data)))
                row, bad_rows = key + 1, 0
        if bad_rows or not self._whole:
            last = row - bad_rows - 1
            yield Damage(f"{self._path.name} is cut off or was never closed: it is whole up to message {last}")

    def seek(self, share: float) -> Position:
        return 1 + int(share * self._rows), 0

    def share(self, position: Position) -> float:
        return position[0] / max(self._rows, position[0])

    def _connect(self) -> sqlite3.Connection:
        # Immutable, or SQLite might write files beside it.
        database = sqlite3.connect(f"{self._path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # Only so does it open a file that is cut off.
        return database


def _row(database: sqlite3.Connection, row: int) -> tuple[int, int, int, bytes] | tuple[()] | None:
    """The first message from that row on: () if it is damaged, and None if there is none."""
    try:
        found = database.execute(_ROW, (row,)).fetchone()
    except sqlite3.Error:
        return ()
    return found if found is None or (tuple(map(type, found)) == (int, int, int, bytes) and found[0] >= row) else ()
