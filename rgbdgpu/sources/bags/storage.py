"""A file of messages on channels, and the walk through those that are a row of records."""

import bz2
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import lz4.frame
from backports import zstd

from rgbdgpu.core.frames import Position
from rgbdgpu.sources.binary import MAX_RECORD_BYTES, File, Malformed, Memory, Span
from rgbdgpu.sources.pairing import Damage


class Channel(NamedTuple):
    id: int
    topic: str
    kind: str
    """The type of its messages, without the package: Image, CameraInfo."""
    is_ros1: bool


class Message(NamedTuple):
    channel: int
    logged_s: float
    position: Position
    """Two numbers."""
    data: Span


Event = Channel | Message | Damage


class Storage(Protocol):
    def events(self, position: Position) -> Iterator[Event]:
        """In the order stored. A channel is announced before its first message."""

    def seek(self, share: float) -> Position | None:
        """A position about this far into the file."""

    def share(self, position: Position) -> float: ...


class Chunk(NamedTuple):
    """Compressed records. Those of a chunk that is not compressed are read as if there were no chunk."""

    compression: str
    data: Span
    crc: int = 0


class Record(NamedTuple):
    end: int
    item: Channel | Message | Chunk | None = None
    is_last: bool = False
    """Only the index follows, which is not needed."""


class RecordFile(ABC):
    _start: int
    _mark: re.Pattern[bytes]
    """Every message and chunk has it near its start, as other bytes may by chance."""
    _proof_records: int
    """This many records in a row do not happen by chance."""

    def __init__(self, path: Path) -> None:
        self._file = File(path)

    @abstractmethod
    def _record(self, source: File | Memory, at: int) -> Record:
        """Raises `Malformed`."""

    @abstractmethod
    def _starts(self, mark_at: int) -> Iterable[int]:
        """Where the record of a mark may start."""

    def events(self, position: Position) -> Iterator[Event]:
        file, (at, inside) = self._file, position or (self._start, 0)
        while True:
            try:
                end, item, is_last = self._record(file, at)
                if is_last:
                    return
                if isinstance(item, Chunk):
                    yield from self._unpacked(item, at, inside)
                if end > file.size:
                    raise Malformed
                if isinstance(item, Channel | Message):
                    yield item._replace(position=(at, 0)) if isinstance(item, Message) else item
            except Malformed:
                resumed = self._next_record(at + 1)
                yield file.damage(at, resumed)
                if resumed is None:
                    return
                end = resumed
            at, inside = end, 0

    def seek(self, share: float) -> Position | None:
        at = self._next_record(max(int(share * self._file.size), self._start))
        return None if at is None else (at, 0)

    def share(self, position: Position) -> float:
        return position[0] / self._file.size

    def _unpacked(self, chunk: Chunk, chunk_at: int, at: int) -> Iterator[Event]:
        """A chunk that is cut off gives its whole records before it raises."""
        kinds: dict[str, Any] = {
            "bz2": bz2.BZ2Decompressor,
            "lz4": lz4.frame.LZ4FrameDecompressor,
            "zstd": zstd.ZstdDecompressor,
        }
        try:
            unpacker = kinds[chunk.compression]()
            data = _unpack(unpacker, chunk.data.read())
        except (KeyError, ValueError, RuntimeError, zstd.ZstdError):
            raise Malformed from None
        if unpacker.eof and chunk.crc and zlib.crc32(data) != chunk.crc:
            raise Malformed
        memory = Memory(data)
        while at < memory.size:
            end, item, _ = self._record(memory, at)
            if end > memory.size:
                raise Malformed
            if isinstance(item, Channel | Message):
                yield item._replace(position=(chunk_at, at)) if isinstance(item, Message) else item
            at = end
        if not unpacker.eof:
            raise Malformed

    def _next_record(self, start: int) -> int | None:
        places = (at for mark_at in self._file.find(self._mark, start) for at in self._starts(mark_at) if at >= start)
        return next(filter(self._is_record, places), None)

    def _is_record(self, at: int) -> bool:
        try:
            for _ in range(self._proof_records):
                at, item, is_last = self._record(self._file, at)
                if is_last or isinstance(item, Chunk):
                    break
        except Malformed:
            return False
        return True


def _unpack(unpacker: Any, data: bytes | memoryview) -> bytes:
    """In steps, since lz4 allocates at once all that it is allowed to give."""
    step_bytes = 1 << 22
    try:
        parts = [unpacker.decompress(data, step_bytes)]
        while not (unpacker.eof or unpacker.needs_input) and len(parts) * step_bytes < MAX_RECORD_BYTES:
            parts.append(unpacker.decompress(b"", step_bytes))
    except OSError:  # That is how bz2 reports bad data.
        raise Malformed from None
    return b"".join(parts)
