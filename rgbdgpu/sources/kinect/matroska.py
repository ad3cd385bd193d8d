"""The blocks of a Matroska file, by their place in it.

FFmpeg cannot stand in for this: it seeks only by time, which fails after a clock jump and means reading a cut-off file
from its start, it reads every block, the infrared ones too, and it passes over damage without a word.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from rgbdgpu.core.frames import Position
from rgbdgpu.sources.binary import MAX_RECORD_BYTES, File, Malformed, Span
from rgbdgpu.sources.kinect.ebml import LONGEST_HEAD_BYTES, Id, children, descendants, head
from rgbdgpu.sources.pairing import Damage

EPOCH = datetime(2001, 1, 1, tzinfo=UTC)
_MAX_HEADER_BYTES = 1 << 24
_ELEMENT_START_BYTES = LONGEST_HEAD_BYTES + 12
_BLOCK_HEAD = struct.Struct(">Bh")
_KNOWN = frozenset(Id)
_ENTERED = frozenset((Id.CLUSTER, Id.BLOCK_GROUP))
_BLOCKS = frozenset((Id.SIMPLE_BLOCK, Id.BLOCK))
_CLUSTER = re.compile(re.escape(Id.CLUSTER.to_bytes(4)))


@dataclass(frozen=True)
class MatroskaTrack:
    number: int
    width: int
    height: int
    fourcc: bytes
    period_ns: int


class MatroskaBlock(NamedTuple):
    track: int
    stamp_s: float
    position: Position
    """Its offset, and its cluster's time."""
    data: Span


class Matroska:
    def __init__(self, file: File) -> None:
        self.file = file
        parts = self._read_header()
        info = dict(children(parts.get(Id.INFO, b"")))
        self._tick_ns = int.from_bytes(info.get(Id.TICK_NS, b"")) or 1_000_000
        ticks = info.get(Id.DURATION, b"")
        duration = struct.unpack(">f" if len(ticks) == 4 else ">d", ticks)[0] if len(ticks) in (4, 8) else 0
        self.duration_s: float | None = duration * self._tick_ns / 1e9 if 0 < duration < 1e19 else None
        date_ns = int.from_bytes(info.get(Id.DATE, b"")[:8], signed=True)
        self.date = EPOCH + timedelta(microseconds=date_ns // 1000) if date_ns > 0 else None
        self.tracks = {
            _text(entry.get(Id.TRACK_NAME)): _track(entry) for entry in descendants(parts.get(Id.TRACKS, b""), Id.TRACK)
        }
        self.attachments = {
            _text(entry.get(Id.FILE_NAME)): entry.get(Id.FILE_DATA, b"")
            for entry in descendants(parts.get(Id.ATTACHMENTS, b""), Id.ATTACHMENT)
        }
        self.tags = {
            _text(entry.get(Id.TAG_NAME)): _text(entry.get(Id.TAG_STRING))
            for entry in descendants(parts.get(Id.TAGS, b""), Id.TAG, Id.SIMPLE_TAG)
        }

    def blocks(self, position: Position) -> Iterator[MatroskaBlock | Damage]:
        """Clusters are stepped into whatever size they claim, so that a cut one gives its whole blocks."""
        file, (at, cluster_ticks) = self.file, position or (self.start, 0)
        data, data_at, end = b"", 0, file.size
        while at < end:
            if at + _ELEMENT_START_BYTES > data_at + len(data):  # One read takes in several small elements.
                data, data_at = file.read(at, 8 * _ELEMENT_START_BYTES), at
            try:
                name, start, size = head(data, at - data_at)
                body_at = data_at + start
                if name in _ENTERED:
                    at = body_at
                    continue
                if name not in _KNOWN or size > MAX_RECORD_BYTES or body_at + size > end:
                    raise Malformed
            except Malformed:
                resumed = self.cluster_after(at + 1)
                yield file.damage(at, resumed, self.duration_s)
                if resumed is None:
                    return
                at = resumed
                continue
            if name in _BLOCKS:
                if size > 4 and len(data) >= start + 4:
                    track, ticks = _BLOCK_HEAD.unpack_from(data, start)
                    stamp_s = (cluster_ticks + ticks) * self._tick_ns / 1e9
                    yield MatroskaBlock(track - 0x80, stamp_s, (at, cluster_ticks), Span(file, body_at + 4, size - 4))
            elif name == Id.CLUSTER_TICKS:
                cluster_ticks = int.from_bytes(data[start : start + min(size, 8)])
            at = body_at + size
        if not self.closed:
            yield file.damage(file.size, None, self.duration_s)

    def cluster_after(self, start: int) -> int | None:
        return next(filter(self._is_cluster, self.file.find(_CLUSTER, start)), None)

    def _is_cluster(self, at: int) -> bool:
        """It starts with its time, perhaps after a checksum."""
        data = self.file.read(at, 3 * LONGEST_HEAD_BYTES)
        try:
            name, start, size = head(data, head(data)[1])
            if (name, size) == (Id.CRC, 4):
                name, start, size = head(data, start + size)
        except Malformed:
            return False
        return name == Id.CLUSTER_TICKS and size <= 8

    def _read_header(self) -> dict[int, bytes]:
        """The bodies of the elements before the first cluster."""
        parts: dict[int, bytes] = {}
        at, self.closed = 0, False
        while at < _MAX_HEADER_BYTES:
            data = self.file.read(at, LONGEST_HEAD_BYTES)
            if Id.TRACKS in parts and not data[:1].strip(b"\0"):
                break
            name, start, size = head(data)
            if name == Id.CLUSTER:
                break
            if name == Id.SEGMENT:  # A recorder fills in this size last.
                self.closed, size = at + start + size == self.file.size, 0
            parts[name] = parts.get(name, b"") + self.file.read(at + start, min(size, _MAX_HEADER_BYTES))
            at += start + size
        self.start = at
        return parts


def _track(entry: dict[int, bytes]) -> MatroskaTrack:
    video = dict(children(entry.get(Id.VIDEO, b"")))
    bitmap_fourcc = entry.get(Id.CODEC_PRIVATE, b"")[16:20]
    return MatroskaTrack(
        number=int.from_bytes(entry.get(Id.TRACK_NUMBER, b"")),
        width=int.from_bytes(video.get(Id.WIDTH, b"")[:8]),
        height=int.from_bytes(video.get(Id.HEIGHT, b"")[:8]),
        fourcc=b"MJPG" if _text(entry.get(Id.CODEC)) == "V_MJPEG" else video.get(Id.FOURCC, bitmap_fourcc),
        period_ns=int.from_bytes(entry.get(Id.PERIOD_NS, b"")[:8]),
    )


def _text(data: bytes | None) -> str:
    return (data or b"").rstrip(b"\0").decode(errors="replace")
