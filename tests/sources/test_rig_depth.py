from datetime import timedelta

import numpy as np
import pytest

from rgbdgpu.core.files import write_yaml
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.gaps import merged
from rgbdgpu.sources import open_source
from tests.sources.writers import CAMERA, START, numbered, numbers, write

POSE = {"x_m": 0, "y_m": 0, "heading_deg": 0}


def opened(folder, *cameras):
    """Each camera is its format, its captures, its frame rate and its other keys."""
    entries = []
    for number, (kind, captures, fps, keys) in enumerate(cameras):
        (own := folder / f"c{number}").mkdir()
        path = write(kind, own, captures, CAMERA.replace(fps=fps))
        entries.append({"recording": str(path), "name": own.name, "pose": POSE} | keys)
    write_yaml(folder / "rig.yaml", {"cameras": entries})
    return open_source(folder)


def later(captures, by_s, jitter_s=0):
    return [own._replace(time_s=own.time_s + by_s + jitter_s * (n % 2)) for n, own in enumerate(captures)]


def read(frames):
    return [(frame.index, frame.time_s, [own and numbers(own)[0] for own in frame.frames]) for frame in frames]


def assert_resumes(rig):
    whole = list(rig.frames())
    seen, gaps = read(whole), rig.take_gaps()
    for place, frame in enumerate(whole):
        assert read(rig.frames(Bookmark.model_validate_json(frame.bookmark.model_dump_json()))) == seen[place + 1 :]
        assert rig.take_gaps() == [gap for gap in gaps if gap.frame > frame.index]


def test_wall_clocks_align_recordings_and_an_offset_corrects_them(tmp_path):
    rig = opened(tmp_path, ("mkv", numbered(10), 10, {}), ("tum", later(numbered(10), 5), 10, {"offset_s": -5.3}))
    assert (rig.start_time, len(rig)) == (START - timedelta(seconds=0.3), 13)
    assert [own for *_, own in read(rig.frames())] == [
        [n - 3 if n >= 3 else None, n if n < 10 else None] for n in range(13)
    ]
    assert [(gap.stream, gap.frame, gap.events) for gap in merged(rig.take_gaps())] == [("view", 0, 3), ("view", 10, 3)]
    assert_resumes(rig)


@pytest.mark.parametrize("lag_s", [0.02, 0.048, 0.058, 0.09])
def test_staggered_shutters_lose_no_frame(tmp_path, lag_s):
    rig = opened(tmp_path, ("tum", numbered(12), 10, {}), ("tum", later(numbered(12), lag_s, 0.004), 10, {}))
    frames = list(rig.frames())
    assert all(all(frame.frames) and frame.skew_s <= 0.06 for frame in frames[2:-1])
    assert sum(bool(own) for frame in frames for own in frame.frames) == 24
    assert {gap.stream for gap in rig.take_gaps()} <= {"view"}


@pytest.mark.parametrize("kind", ["tum", "mkv", "mcap"])
def test_moments_are_found_by_their_stamps_however_many_frames_were_dropped(tmp_path, kind):
    captures = numbered(100)
    rig = opened(tmp_path, ("folder", captures, 10, {"offset_s": 1}), (kind, captures[:20] + captures[70:], 10, {}))
    together = {frame.index: [own and own.depth for own in frame.frames] for frame in rig.frames()}
    moments = list(zip(*rig.moments(11)[1], strict=True))
    assert sum(all(depth is not None for depth in own) for own in moments) == 4
    for index, depths in zip(range(0, 110, 10), moments, strict=True):
        assert all(map(np.array_equal, depths, together[index]))
    whole, late = ([own[1:] for own in read(rig.frames(mark))] for mark in (None, rig.bookmark_before(8)))
    assert len(late) < len(whole) and late[-30:] == whole[-30:]


def test_the_slowest_camera_sets_the_rate(tmp_path):
    rig = opened(tmp_path, ("folder", numbered(25), 25, {}), ("folder", numbered(10), 10, {}))
    seen = read(rig.frames())
    assert [(index, slow) for index, _, (_, slow) in seen] == [(n, n) for n in range(10)]
    assert all(abs(fast / 25 - slow / 10) < 0.03 for _, _, (fast, slow) in seen)
    assert (rig.fps, rig.take_gaps()) == (10, [])
    assert_resumes(rig)


def test_each_cameras_damage_is_a_gap_of_the_rig(tmp_path):
    first, second = numbered(12), numbered(12)
    for captures, lost in ((first, (2, 6, 11)), (second, (6, 11))):
        for number in lost:
            captures[number] = captures[number]._replace(depth=None)
    second[4], second[9] = second[4]._replace(jpeg=None), second[9]._replace(jpeg=b"damaged")
    rig = opened(tmp_path, ("folder", first, 10, {}), ("folder", second, 10, {}))
    assert [index for index, *_ in read(rig.frames())] == [0, 1, 2, 3, 4, 5, 7, 8, 9, 10]
    gaps = rig.take_gaps()
    assert [(gap.stream, gap.frame) for gap in gaps] == [("view", 2), ("color", 4), ("camera", 7), ("camera", 11)]
    assert [gap.duration_s for gap in gaps] == pytest.approx([0.1] * 4)
    blocks = list(rig.blocks(4))
    assert [gap for block in blocks for gap in (*block.gaps, *block.open_gaps)] == gaps
    assert "camera c0: the depth image of color/2.jpg" in gaps[0].reason
    assert_resumes(rig)
