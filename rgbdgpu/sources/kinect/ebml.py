"""EBML, the tree of tagged elements that Matroska is made of."""

from collections.abc import Iterator
from enum import IntEnum

from rgbdgpu.sources.binary import Malformed

LONGEST_HEAD_BYTES = 12


class Id(IntEnum):
    EBML = 0x1A45DFA3
    DOC_TYPE = 0x4282
    DOC_TYPE_VERSION = 0x4287
    DOC_TYPE_READ_VERSION = 0x4285
    SEGMENT = 0x18538067
    SEEK_HEAD = 0x114D9B74
    INFO = 0x1549A966
    TICK_NS = 0x2AD7B1
    DURATION = 0x4489
    DATE = 0x4461
    MUXING_APP = 0x4D80
    WRITING_APP = 0x5741
    TRACKS = 0x1654AE6B
    TRACK = 0xAE
    TRACK_NUMBER = 0xD7
    TRACK_UID = 0x73C5
    TRACK_TYPE = 0x83
    TRACK_NAME = 0x536E
    CODEC = 0x86
    CODEC_PRIVATE = 0x63A2
    PERIOD_NS = 0x23E383
    VIDEO = 0xE0
    WIDTH = 0xB0
    HEIGHT = 0xBA
    FOURCC = 0x2EB524
    ATTACHMENTS = 0x1941A469
    ATTACHMENT = 0x61A7
    FILE_NAME = 0x466E
    FILE_TYPE = 0x4660
    FILE_DATA = 0x465C
    FILE_UID = 0x46AE
    TAGS = 0x1254C367
    TAG = 0x7373
    TARGETS = 0x63C0
    SIMPLE_TAG = 0x67C8
    TAG_NAME = 0x45A3
    TAG_STRING = 0x4487
    CHAPTERS = 0x1043A770
    CUES = 0x1C53BB6B
    CLUSTER = 0x1F43B675
    CLUSTER_TICKS = 0xE7
    CLUSTER_POSITION = 0xA7
    PREVIOUS_SIZE = 0xAB
    SIMPLE_BLOCK = 0xA3
    BLOCK_GROUP = 0xA0
    BLOCK = 0xA1
    BLOCK_DURATION = 0x9B
    REFERENCE_BLOCK = 0xFB
    CRC = 0xBF
    VOID = 0xEC


def head(data: bytes, at: int = 0) -> tuple[int, int, int]:
    """An element's id, where its body starts, and the body's size."""
    try:  # A number's leading zeros tell how many bytes follow its first.
        size_at = at + 9 - data[at].bit_length()
        body_at = size_at + 9 - data[size_at].bit_length()
    except IndexError:
        raise Malformed from None
    if body_at > len(data) or not (data[at] and data[size_at]):
        raise Malformed
    size = int.from_bytes(data[size_at:body_at]) & ((1 << 7 * (body_at - size_at)) - 1)
    return int.from_bytes(data[at:size_at]), body_at, size


def children(body: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(body):
        name, start, size = head(body, at)
        at = start + size
        yield name, body[start:at]


def descendants(body: bytes, name: int, *deeper: int) -> Iterator[dict[int, bytes]]:
    """The children of each element that lies at this path of ids."""
    for found, child in children(body):
        if found == name:
            yield from descendants(child, *deeper) if deeper else [dict(children(child))]
