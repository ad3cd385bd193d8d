"""The records of an MCAP file."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path

from rgbdgpu.sources.bags.storage import Channel, Chunk, Message, Record, RecordFile
from rgbdgpu.sources.binary import MAX_RECORD_BYTES, File, Malformed, Memory, Span

MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15
_HEAD_BYTES = 9
_PREFIX_BYTES = 1024


class McapFile(RecordFile):
    _start = len(MAGIC)
    _mark = re.compile(rb"[\x05\x06](?=(?!\0{3})...[\0-\x0f]\0{4})", re.DOTALL)
    _proof_records = 5

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._kinds: dict[int, str] = {}

    def _starts(self, mark_at: int) -> Iterable[int]:
        return (mark_at,)

    def _record(self, source: File | Memory, at: int) -> Record:
        data = bytes(source.read(at, _PREFIX_BYTES))
        try:
            kind, size = struct.unpack_from("<BQ", data)
            body_at, body = at + _HEAD_BYTES, data[_HEAD_BYTES : _HEAD_BYTES + size]
            end = body_at + size
            if not (0 < kind <= _DATA_END and 4 <= size <= MAX_RECORD_BYTES) or (kind == _DATA_END and size != 4):
                raise Malformed
            if kind == _MESSAGE:
                channel, logged_ns = struct.unpack_from("<H4xQ8x", body)
                return Record(end, Message(channel, logged_ns / 1e9, (), Span(source, body_at + 22, size - 22)))
            if kind == _CHUNK:
                (crc,), (compression, after) = struct.unpack_from("<I", body, 24), _string(body, 28)
                if compression not in ("", "lz4", "zstd") or struct.unpack_from("<Q", body, after) != (
                    size - after - 8,
                ):
                    raise Malformed
                records = Span(source, body_at + after + 8, size - after - 8)
                return Record(end, Chunk(compression, records, crc)) if compression else Record(records.at)
            if kind == _SCHEMA:
                self._kinds.setdefault(struct.unpack_from("<H", body)[0], _string(body, 2)[0].rpartition("/")[2])
            if kind == _CHANNEL:
                (channel, schema), (topic, after) = struct.unpack_from("<HH", body), _string(body, 4)
                encoding = _string(body, after)[0]
                if encoding in ("ros1", "cdr"):
                    return Record(end, Channel(channel, topic, self._kinds.get(schema, ""), encoding == "ros1"))
        except (ValueError, struct.error):
            raise Malformed from None
        return Record(end, is_last=kind == _DATA_END)


def _string(data: bytes, at: int) -> tuple[str, int]:
    """And where it ends."""
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    if end > len(data):
        raise Malformed
    return data[at + 4 : end].decode(), end
