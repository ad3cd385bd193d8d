"""Large files, read at any place and from any thread."""

import os
import re
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rgbdgpu.sources.pairing import Damage

MAX_RECORD_BYTES = 1 << 28
_BLOCK_BYTES = 1 << 18
_LONGEST_PATTERN_BYTES = 32


class Malformed(Exception):
    """The bytes are not what the format puts there."""


class File:
    """It stays open for as long as anything refers to it, such as a frame whose colour is not loaded yet."""

    def __init__(self, path: Path) -> None:
        self.path, self._descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self.size = os.fstat(self._descriptor).st_size

    def read(self, at: int, count: int) -> bytes:
        try:
            return os.pread(self._descriptor, max(min(count, self.size - at), 0), min(at, self.size))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def read_into(self, at: int, buffer: Any) -> int:
        """Gives the number of bytes read."""
        try:
            return os.preadv(self._descriptor, [buffer], at)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def find(self, pattern: re.Pattern[bytes], start: int) -> Iterator[int]:
        for at in range(start, self.size, _BLOCK_BYTES):
            matches = pattern.finditer(self.read(at, _BLOCK_BYTES + _LONGEST_PATTERN_BYTES))
            yield from (at + match.start() for match in matches if match.start() < _BLOCK_BYTES)

    def damage(self, at: int, resumed: int | None, end_stamp_s: float | None = None) -> Damage:
        if resumed is not None:
            return Damage(f"{self.path.name} is damaged from byte {at} to byte {resumed}")
        return Damage(f"{self.path.name} is cut off or was never closed: it is whole up to byte {at}", end_stamp_s)


class Memory:
    """Reads like a `File`, without copying."""

    def __init__(self, data: bytes) -> None:
        self._data, self.size = memoryview(data), len(data)

    def read(self, at: int, count: int) -> memoryview:
        return self._data[at : at + count]


class Span(NamedTuple):
    """Bytes that are read only if they are needed."""

    source: File | Memory
    at: int
    size: int

    def read(self, most: int = MAX_RECORD_BYTES) -> bytes | memoryview:
        return self.source.read(self.at, min(self.size, most))
