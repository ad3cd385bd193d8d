"""The records of a ROS 1 bag, version 2.0. RealSense's recorder writes these too."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path

from rgbdgpu.core.errors import UserError
from rgbdgpu.sources.bags.storage import Channel, Chunk, Message, Record, RecordFile
from rgbdgpu.sources.binary import MAX_RECORD_BYTES, File, Malformed, Memory, Span

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_LONGEST_HEADER_BYTES = 1024


class Ros1File(RecordFile):
    _mark = re.compile(rb"\x04\0\0\0op=[\x02\x05]")
    _proof_records = 1

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        fields, body = _parts(self._file, len(MAGIC))
        if fields.get(b"encryptor"):
            raise UserError(f"{path}: the bag is encrypted; decrypt it with 'rosbag decrypt'")
        self._start, self._index_at = body.at + body.size, int.from_bytes(fields.get(b"index_pos", b""), "little")

    def _starts(self, mark_at: int) -> Iterable[int]:
        """The fields come in any order."""
        return range(mark_at - 40, mark_at - 3)

    def _record(self, source: File | Memory, at: int) -> Record:
        if source is self._file and at == self._index_at:
            return Record(at, is_last=True)
        fields, body = _parts(source, at)
        end = body.at + body.size
        try:
            if (kind := fields[b"op"]) == _MESSAGE:
                (channel,), (seconds, ns) = struct.unpack("<I", fields[b"conn"]), struct.unpack("<II", fields[b"time"])
                return Record(end, Message(channel, seconds + ns / 1e9, (), body))
            if kind == _CONNECTION:
                message_type = _fields(bytes(body.read()))[b"type"].decode().rpartition("/")[2]
                (channel,) = struct.unpack("<I", fields[b"conn"])
                return Record(end, Channel(channel, fields[b"topic"].decode(), message_type, is_ros1=True))
            if kind == _CHUNK and fields[b"compression"] == b"none":
                return Record(body.at)
            if kind == _CHUNK:  # One that was never finished has the size 0.
                body = body._replace(size=body.size or MAX_RECORD_BYTES)
                return Record(body.at + body.size, Chunk(fields[b"compression"].decode(), body))
        except (KeyError, ValueError, struct.error):
            raise Malformed from None
        return Record(end)


def _parts(source: File | Memory, at: int) -> tuple[dict[bytes, bytes], Span]:
    """A record's header and body."""
    data = bytes(source.read(at, _LONGEST_HEADER_BYTES))
    header_end = 4 + int.from_bytes(data[:4], "little")
    size = int.from_bytes(data[header_end : header_end + 4], "little")
    if header_end + 4 > len(data) or size > MAX_RECORD_BYTES:
        raise Malformed
    return _fields(data[4:header_end]), Span(source, at + header_end + 4, size)


def _fields(data: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < len(data):
        end = at + 4 + int.from_bytes(data[at : at + 4], "little")
        name, equals, value = data[at + 4 : end].partition(b"=")
        if end > len(data) or not equals:
            raise Malformed
        fields[name], at = value, end
    return fields
