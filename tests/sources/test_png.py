"""Depth PNGs decode as OpenCV decodes them, and damaged ones harm nothing."""

import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import deflate
import numpy as np
import pytest

from rgbdgpu.core.errors import Unreadable
from rgbdgpu.core.resources import NATIVE_DIR
from rgbdgpu.sources.images import Size, decode_depth
from rgbdgpu.sources.png import decode_grey16
from tests.kernels.threads import SANITIZERS, run_sanitized

SIZES = [(1, 1), (1, 70), (70, 1), (7, 9), (8, 8), (9, 63), (16, 64), (71, 65), (150, 131)]
FILTERS = {"none": [0], "sub": [1], "up": [2], "average": [3], "paeth": [4], "mixed": [0, 1, 2, 3, 4]}


def chunks_of(rng, width, height, filters=FILTERS["mixed"], chunk_bytes=8192, interlace=0):
    """Any bytes are a valid image once they are unfiltered. Small steps make the ties that Paeth's rule must break."""
    rows = rng.integers(*rng.choice([(0, 256), (-1, 2), (-4, 5)]), (height, 1 + 2 * width)).astype(np.uint8)
    rows[:, 0] = rng.choice(filters, height)
    stream = zlib.compress(rows.tobytes(), 1)
    header = struct.pack(">IIBBBBB", width, height, 16, 0, 0, 0, interlace)
    parts = [(b"IDAT", stream[at : at + chunk_bytes]) for at in range(0, len(stream), chunk_bytes)]
    return [(b"IHDR", header), *parts, (b"IEND", b"")]


def png(chunks):
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data)) for name, data in chunks
    )


def by_opencv(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def natively(data, width, height):
    out = np.full((height, width), 12345, np.uint16)
    return out if decode_grey16(data, out) else None


@pytest.mark.parametrize("filters", FILTERS)
def test_every_filter_gives_opencvs_pixels_at_any_size(filters):
    rng = np.random.default_rng(0)
    for width, height in [*SIZES * 3, (640, 480)]:
        data = png(chunks_of(rng, width, height, FILTERS[filters]))
        assert np.array_equal(natively(data, width, height), by_opencv(data))


@pytest.mark.parametrize("chunk_bytes", [1, 7, 10**6])
def test_chunks_of_any_size_and_remarks_are_read(chunk_bytes):
    header, *parts, end = chunks_of(np.random.default_rng(1), 33, 70, chunk_bytes=chunk_bytes)
    remarks = [(b"gAMA", struct.pack(">I", 45455)), (b"sBIT", b"\x0c"), (b"tRNS", b"\0\0")]
    data = png([header, *remarks, (b"IDAT", b""), *parts, (b"tEXt", b"unit\0mm"), end]) + b"trailing"
    for buffer in (data, memoryview(data), np.frombuffer(data, np.uint8)):
        assert np.array_equal(natively(buffer, 33, 70), by_opencv(data))


def test_threads_fill_their_own_rows_of_a_block():
    rng = np.random.default_rng(2)
    files, block = [png(chunks_of(rng, 320, 240)) for _ in range(16)], np.zeros((16, 240, 320), np.uint16)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda data, out: decode_depth(data, Size(320, 240), out), files, block))
    assert np.array_equal(block, [by_opencv(data) for data in files])


def test_other_kinds_of_image_are_left_to_opencv():
    image = np.random.default_rng(3).integers(0, 65536, (2, 2), np.uint16)
    passes = b"".join(b"\0" + part.astype(">u2").tobytes() for part in (image[0, :1], image[0, 1:], image[1]))
    header, *_, end = chunks_of(np.random.default_rng(3), 2, 2, interlace=1)
    for data in (png([header, (b"IDAT", zlib.compress(passes)), end]), cv2.imencode(".tiff", image)[1]):
        out = np.zeros_like(image)
        assert natively(data, 2, 2) is None
        assert decode_depth(data, Size(2, 2), out) is out
        assert np.array_equal(out, image)
    for wrong, words in ((image.astype(np.uint8), "8-bit"), (np.dstack([image] * 3), "colour"), (image[:1], "2x1")):
        with pytest.raises(Unreadable, match=words):
            decode_depth(cv2.imencode(".png", wrong)[1], Size(2, 2))


@pytest.mark.parametrize("out", [np.zeros((4, 4), np.uint8), np.zeros((4, 4), ">u2"), np.zeros((4, 8), "u2")[:, ::2]])
def test_an_array_of_another_layout_is_not_written_to(out):
    with pytest.raises(TypeError):
        decode_depth(png(chunks_of(np.random.default_rng(4), 4, 4)), Size(4, 4), out)
    assert not out.any()


def test_any_changed_byte_and_any_cut_is_noticed():
    data = png(chunks_of(np.random.default_rng(5), 6, 5, chunk_bytes=20))
    for at in range(len(data)):
        assert natively(data[:at], 6, 5) is None
        assert natively(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :], 6, 5) is None
    with pytest.raises(Unreadable, match="damaged"):
        decode_depth(data[:45] + b"??" + data[47:], Size(6, 5))


def damaged(rng, chunks):
    """Mostly with right CRCs, so that the damage gets past them."""

    def spoil(data):
        at = rng.integers(len(data) + 1)
        return data[:at] + rng.bytes(rng.integers(3)) + data[at + rng.integers(3) :]

    at, other = rng.integers(len(chunks), size=2)
    rows = zlib.decompress(b"".join(data for name, data in chunks if name == b"IDAT"))
    return [
        png(chunks)[: rng.integers(1, 80)],
        spoil(png(chunks)),
        png([*chunks[:at], (chunks[at][0], spoil(chunks[at][1])), *chunks[at + 1 :]]),
        png([*chunks[:at], chunks[other], *chunks[at + rng.integers(2) :]]),
        png([*chunks[:at], (b"tEXt", b"a\0b"), *chunks[at:]]),
        png([chunks[0], (b"IDAT", zlib.compress(spoil(rows))), chunks[-1]]),
    ]


def test_sound_and_damaged_files_are_clean_under_the_sanitizers(tmp_path):
    rng, cases = np.random.default_rng(6), []
    for (width, height), filters in [(size, filters) for size in SIZES * 4 for filters in FILTERS.values()]:
        chunks = chunks_of(rng, width, height, filters, chunk_bytes=int(rng.choice([40, 8192])))
        cases += [(data, width, height) for data in [png(chunks), *damaged(rng, chunks)]]
    program, source = tmp_path / "decode", Path(__file__).with_name("decode_pngs.cpp")
    flags = ["-std=c++17", "-O1", f"-fsanitize={SANITIZERS['memory']}", "-fno-sanitize-recover=all", f"-I{NATIVE_DIR}"]
    libraries = [deflate._deflate.__file__, "-Wl,--allow-shlib-undefined"]
    subprocess.run(["g++", *flags, source, *libraries, "-o", program], check=True)
    given = b"".join(struct.pack("3i", len(data), width, height) + data for data, width, height in cases)
    expected, accepted = b"", 0
    for data, width, height in cases:
        image = natively(data, width, height)
        assert image is None or np.array_equal(image, by_opencv(data))
        expected += b"\0" if image is None else b"\1" + image.tobytes()
        accepted += image is not None
    assert len(cases) / 7 < accepted < len(cases) / 2
    assert run_sanitized([program], given) == expected
