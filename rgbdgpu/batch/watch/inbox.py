"""What lies in the watched folders, and which of it has stopped changing.

The folders are polled, since a network share sends no events. Time is measured here, so no other clock matters.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rgbdgpu.batch.settings import BatchSettings
from rgbdgpu.sources.formats import is_series, recordings_in, rig_file
from rgbdgpu.sources.growth import Settled

_MOST_LEVELS = 4
_MOST_FILES_A_FOLDER = 64
"""Among more, such as a recording's images, a new one shows in the folder's own time of change."""
_LONGEST_UNLOOKED_S, _UNLOOKED_SHARE = 60.0, 0.1
_TEMPORARY = (".part", ".partial", ".filepart", ".tmp", ".active", ".crdownload")


class Arrival(NamedTuple):
    """A recording, a rig, or a series of which some parts have settled."""

    path: Path
    state: str
    """Changes with what has settled."""
    settled: Settled


@dataclass
class _Entry:
    since_s: dict[tuple[Path, str], float] = field(default_factory=dict)
    """From when each part has had its digest."""
    next_look_s: float = 0.0
    arrival: Arrival | None = None


class Inbox:
    def __init__(self, folders: Sequence[Path], settings: BatchSettings) -> None:
        self._folders, self._settings = folders, settings
        self._entries: dict[Path, _Entry] | None = None

    @property
    def paths(self) -> list[Path]:
        """Of all that was there at the last look, settled or not."""
        return list(self._entries or ())

    def arrivals(self, now_s: float) -> list[Arrival]:
        """`now_s` is on a monotonic clock. What has long been still is looked at less often."""
        known, entries = self._entries or {}, dict[Path, _Entry]()
        for path in (path for folder in self._folders for path in _entries_in(folder, _MOST_LEVELS)):
            entries[path] = entry = known.get(path, _Entry())
            if now_s >= entry.next_look_s:
                with suppress(OSError):
                    self._look(path, entry, now_s)
        self._entries = entries
        return [entry.arrival for entry in entries.values() if entry.arrival]

    def _look(self, path: Path, entry: _Entry, now_s: float) -> None:
        before, settings, entry.arrival, since_s = entry.since_s, self._settings, None, {}
        for part in recordings_in(path) if is_series(path) else [path]:
            statuses = sorted(_statuses(part, _MOST_LEVELS))
            key = part, _digest([(name, own.st_size, own.st_mtime_ns) for name, own in statuses])
            # Only for what was there before the start must the files' own times be believed.
            age_s = time.time() - max(own.st_ctime for _, own in statuses) if self._entries is None else 0
            since_s[key] = before.get(key, now_s - max(age_s, 0))
        abandoned = {part for (part, _), at_s in since_s.items() if now_s - at_s >= settings.abandon_s}
        quiet = {part for (part, _), at_s in since_s.items() if now_s - at_s >= settings.settle_s}
        quiet = {part for part in quiet if part in abandoned or not part.name.lower().endswith(_TEMPORARY)}
        still_s = now_s - max(since_s.values(), default=now_s)
        entry.since_s, entry.next_look_s = since_s, now_s + min(_UNLOOKED_SHARE * still_s, _LONGEST_UNLOOKED_S)
        if quiet:
            state = _digest([key for key in since_s if key[0] in quiet])
            entry.arrival = Arrival(path, state, Settled(frozenset(quiet), frozenset(abandoned)))


def _entries_in(folder: Path, levels: int) -> Iterator[Path]:
    """Folders that are none, such as one for each camera, are searched in turn."""
    with suppress(OSError):
        recordings = set(recordings_in(folder))
        for path in sorted(folder.glob("[!.]*")):
            with suppress(OSError):
                if path in recordings or rig_file(path) or is_series(path):
                    yield path
                elif path.is_dir() and levels > 1:
                    yield from _entries_in(path, levels - 1)


def _statuses(path: Path | os.DirEntry[str], levels: int) -> Iterator[tuple[str, os.stat_result]]:
    yield os.fspath(path), path.stat()
    if levels and path.is_dir():
        with os.scandir(path) as within:
            some = list(islice(within, _MOST_FILES_A_FOLDER))
        for entry in some:
            with suppress(OSError):
                yield from _statuses(entry, levels - 1)


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
