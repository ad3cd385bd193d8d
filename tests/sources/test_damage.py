import os
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbdgpu import UserError, open_recording
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.gaps import Gap, merged
from tests.sources.writers import BAGS, CAMERA, FORMATS, START, TIMED, camera_of, numbered, numbers, write

ONE_OF_EACH = ("mkv", "tum", "ros1", "db3", "mcap")


def read(path):
    recording = open_recording(path)
    return [(frame.time_s, *numbers(frame)) for frame in recording], recording.gaps


def summary(gaps):
    return [(gap.frame, gap.stream, gap.kind, round(gap.time_s, 3), round(gap.duration_s, 3)) for gap in gaps]


def data_file(path):
    return path if path.is_file() else max(path.rglob("*.*"), key=lambda file: file.stat().st_size)


def overwrite(file, at, data):
    with file.open("r+b") as stream:
        stream.seek(at)
        stream.write(data)


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_lost_images_are_recorded(tmp_path, capfd, kind):
    captures = numbered(20)
    captures[:2] = [capture._replace(jpeg=None) for capture in captures[:2]]
    whole = captures[5].jpeg
    captures[5] = captures[5]._replace(jpeg=whole[:-100])
    captures[6] = captures[6]._replace(jpeg=whole[:-100] + whole[-2:])
    captures[8].depth[:] = 0
    del captures[12:15]
    frames, gaps = read(write(kind, tmp_path, captures))
    kept = [k for k in range(20) if k not in (8, 12, 13, 14)]
    assert [frame[1:] for frame in frames] == [(k, None if k in (0, 1, 5, 6) else k) for k in kept]
    assert [frame[0] for frame in frames] == pytest.approx([k / 10 for k in kept], abs=1e-6)
    assert summary(gaps) == [
        *[(0, "color", "missing", 0, 0.1), (1, "color", "missing", 0.1, 0.1)],
        *[(5, "color", "unreadable", 0.5, 0.1), (6, "color", "unreadable", 0.6, 0.1)],
        *[(8, "depth", "unreadable", 0.8, 0.1), (12, "depth", "dropped", 1.2, 0.3)],
    ]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ONE_OF_EACH)
@pytest.mark.parametrize(
    ("moved", "by_s", "later_s", "gap"),
    [
        (range(10, 20), -0.5, 0, (10, "depth", "clock", 1, 0)),
        (range(10, 20), 3600, 3600, (10, "depth", "dropped", 1, 3600)),
        (range(10, 11), 3600, 0, (10, "depth", "clock", 1, 0)),
    ],
    ids=["back", "ahead", "stray"],
)
def test_time_runs_on_when_the_clock_jumps(tmp_path, kind, moved, by_s, later_s, gap):
    captures = [c._replace(time_s=c.time_s + by_s * (k in moved)) for k, c in enumerate(numbered(20))]
    frames, gaps = read(write(kind, tmp_path, captures))
    assert [frame[1:] for frame in frames] == [(k, k) for k in range(20)]
    assert [frame[0] for frame in frames] == pytest.approx([k / 10 + later_s * (k >= 10) for k in range(20)], abs=1e-5)
    assert summary(gaps) == [gap]


ORDERS = {
    "every fourth twice": [k for k in range(40) for _ in range(1 + (k % 4 == 0))],
    "each thrice": sorted(3 * [*range(40)]),
    "each again later": [j for k in range(40) for j in (k, k - 3) if j >= 0],
    "swapped": [k ^ 1 for k in range(40)],
    "backwards in fives": [k // 5 * 5 + 4 - k % 5 for k in range(40)],
    "one early, one late": [*range(5), 11, *range(5, 11), *range(12, 20), *range(21, 27), 20, *range(27, 40)],
    "replayed": [*range(30), *range(2, 40)],
    "stale": [*range(30), 1, 2, 3, *range(30, 35), 0, *range(35, 40), 39],
}


@pytest.mark.parametrize("kind", ["mkv", "tum", "ros1", "db3"])
@pytest.mark.parametrize("order", ORDERS)
def test_repeated_and_reordered_frames_count_once_and_in_order(tmp_path, kind, order):
    captures = numbered(40)
    recording = open_recording(write(kind, tmp_path, [captures[k] for k in ORDERS[order]]))
    frames = list(recording)
    assert [(f.index, round(f.time_s, 5), *numbers(f)) for f in frames] == [(k, k / 10, k, k) for k in range(40)]
    assert (recording.fps, recording.gaps, recording.start_time) == (10, [], START)
    for frame in frames[8::9]:
        resumed = [(f.index, f.time_s, f.bookmark) for f in recording.frames(frame.bookmark, threads=1)]
        assert resumed == [(f.index, f.time_s, f.bookmark) for f in frames[frame.index + 1 :]]


@pytest.mark.parametrize("kind", ["mkv", "ros1"])
def test_frames_that_come_far_too_late_leave_a_gap_and_do_not_shift_the_clock(tmp_path, kind):
    captures = numbered(40)
    frames, gaps = read(write(kind, tmp_path, [*captures[:5], *captures[8:35], *captures[5:8], *captures[35:]]))
    assert frames == [(pytest.approx(k / 10, abs=1e-5), k, k) for k in range(40) if k not in (5, 6, 7)]
    assert summary(gaps) == [(5, "depth", "dropped", 0.5, 0.3)]


def test_a_new_image_with_the_last_stamp_does_not_shift_the_clock(tmp_path):
    captures = [c._replace(time_s=(k - (k % 4 == 2)) / 10) for k, c in enumerate(numbered(20))]
    frames, _ = read(write("mkv", tmp_path, captures))
    assert [frame[:2] for frame in frames] == [(pytest.approx(k / 10), k) for k in range(20)]


def test_a_tum_list_on_two_clocks(tmp_path):
    path = write("tum", tmp_path, numbered(20))
    (path / "rgb.txt").write_text("".join(f"{70 + k / 10:.3f} rgb/{k}.jpg\n" for k in range(20)))
    frames, gaps = read(path)
    assert ([frame[1:] for frame in frames], gaps) == ([(k, k) for k in range(20)], [])


def test_depth_that_stops_before_the_colour_is_a_gap(tmp_path):
    captures = [capture._replace(depth=None) if k >= 5 else capture for k, capture in enumerate(numbered(60))]
    assert summary(read(write("mkv", tmp_path, captures))[1]) == [(5, "depth", "ended", 0.5, 5.5)]


@pytest.mark.parametrize("kind", ["mkv", "ros1-bz2", *BAGS])
def test_a_cut_file_gives_its_whole_frames_and_says_where_it_ends(tmp_path, kind):
    path = write(kind, tmp_path, numbered(30))
    file = data_file(path)
    os.truncate(file, int(file.stat().st_size * 0.69))
    frames, gaps = read(path)
    assert len(frames) in (range(17, 22) if "-" in kind else [20])  # A compressor's last block is lost as a whole.
    assert [depth for _, depth, _ in frames] == list(range(len(frames)))
    assert (gaps[-1].kind, gaps[-1].frame, gaps[-1].time_s) == ("ended", len(frames), pytest.approx(len(frames) / 10))
    assert f"ends at {len(frames) / 10:.3f} s" in gaps[-1].reason
    assert numbers(open_recording(path).sample(4)[-1])[0] >= 12


@pytest.mark.parametrize("kind", ["mkv", *BAGS])
def test_reading_goes_on_after_a_damaged_stretch(tmp_path, kind):
    path = write(kind, tmp_path, numbered(40))
    size = data_file(path).stat().st_size
    overwrite(data_file(path), size // 2, np.random.default_rng(0).bytes(size // 20))
    frames, gaps = read(path)
    assert len(frames) >= 26 and frames[-1] == (pytest.approx(3.9), 39, 39)
    assert any("is damaged from" in gap.reason for gap in gaps)
    assert sum(gap.duration_s for gap in gaps if gap.stream == "depth") == pytest.approx((40 - len(frames)) / 10, 1e-3)


def spoil(kind, folder, rng):
    captures, shift_s = [], 0
    for capture in numbered(26, camera_of(kind)):
        fate = rng.choice(["no depth", "no colour", "blank", "cut JPEG", "jump", "stray", *["fine"] * 12])
        shift_s += rng.choice([-0.33, -0.1, 7]) * (fate == "jump" and kind in TIMED)
        captures.append(
            capture._replace(
                time_s=20 + capture.time_s + shift_s + 50 * (fate == "stray") + rng.uniform(-0.01, 0.01),
                depth=None if fate == "no depth" else capture.depth * np.uint16(fate != "blank"),
                jpeg=None if fate == "no colour" else capture.jpeg[: -9 if fate == "cut JPEG" else None],
            )
        )
    for place in rng.integers(0, len(captures), 3 * (kind in TIMED)):
        captures.insert(place + rng.integers(0, 6), captures.pop(place) if rng.random() < 0.5 else captures[place])
    path = write(kind, folder, captures)
    file = data_file(path)
    size = file.stat().st_size
    overwrite(
        file, int(size * rng.uniform(0.3, 0.8)), rng.bytes(size // 20) if rng.random() < 0.5 else bytes(size // 20)
    )
    os.truncate(file, int(size * min(rng.uniform(0.7, 1.3), 1)))
    return path


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32))
def test_resuming_equals_an_unbroken_pass(kind, seed):
    def seen(frames):
        return [(frame.index, frame.time_s, numbers(frame), frame.bookmark) for frame in frames]

    with tempfile.TemporaryDirectory() as folder:
        path = spoil(kind, Path(folder), np.random.default_rng(seed))
        recording = open_recording(path)
        unbroken, gaps = seen(recording), recording.gaps
        assert gaps and all(a[1] < b[1] for a, b in pairwise(unbroken))
        recording = open_recording(path)
        for place in range(len(unbroken) - 1, -1, -3):
            index, *_, bookmark = unbroken[place]
            after = Bookmark.model_validate_json(bookmark.model_dump_json())
            assert seen(recording.frames(after, threads=1 + place % 2)) == unbroken[place + 1 :]
            assert recording.gaps == [gap for gap in gaps if gap.frame > index]


@pytest.mark.parametrize("kind", ["mkv", "ros1", "mcap"])
def test_resuming_does_not_read_what_lies_behind(tmp_path, kind):
    path = write(kind, tmp_path, numbered(40))
    recording = open_recording(path)
    bookmark = list(recording)[30].bookmark
    overwrite(data_file(path), 10_000, bytes(data_file(path).stat().st_size // 2))
    assert [(frame.index, *numbers(frame)) for frame in recording.frames(bookmark)] == [
        (k, k, k) for k in range(31, 40)
    ]


@pytest.mark.parametrize("kind", ["mkv", "ros1", "mcap", "db3"])
def test_a_damaged_header_is_survived_or_explained(tmp_path, kind):
    path = write(kind, tmp_path, numbered(2))
    whole, rng, outcomes = data_file(path).read_bytes(), np.random.default_rng(1), set()
    for _ in range(40):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(0, {"mkv": 2000, "db3": 40_000}.get(kind, 16_000), 3)] = rng.integers(0, 256, 3)
        data.tofile(data_file(path))
        try:
            outcomes.add(len(read(path)[0]))
        except UserError:
            outcomes.add("refused")
    assert outcomes >= {2, "refused"}


def test_taken_gaps_are_forgotten_and_a_dead_colour_camera_is_one_span(tmp_path):
    recording = open_recording(write("mkv", tmp_path, [capture._replace(jpeg=None) for capture in numbered(30)]))
    spans = []
    for frame in recording:
        spans = merged(spans + recording.take_gaps(frame.index - 1))
    assert [gap.frame for gap in recording.gaps] == [29]
    (span,) = merged(spans + recording.take_gaps())
    assert (span.frame, span.last_frame, span.events) == (0, 29, 30)
    assert (span.duration_s, span.end_s) == pytest.approx((30 / CAMERA.fps, 30 / CAMERA.fps))


GAPS = st.lists(
    st.builds(
        lambda frame, stream, kind: Gap(
            frame=frame, time_s=frame / 7, stream=stream, kind=kind, duration_s=0.1, reason=""
        ),
        st.integers(0, 8),
        st.sampled_from(["depth", "color"]),
        st.sampled_from(["unreadable", "dropped"]),
    ),
    min_size=6,
)


@given(GAPS, GAPS)
def test_gaps_merge_piece_by_piece(a, b):
    assert merged(merged(a) + b) == merged(a + b)
    assert sum(span.events for span in merged(a)) == len(a)


def test_observed_time_keeps_depth_gaps_apart():
    gaps = [Gap(frame=frame, time_s=frame, stream="depth", reason="") for frame in (3, 4, 6)]
    assert [(span.frame, span.events) for span in merged(gaps)] == [(3, 2), (6, 1)]
