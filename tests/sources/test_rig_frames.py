import os
from datetime import UTC, datetime

import av
import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, open_recording
from rgbdgpu.core.files import write_yaml
from rgbdgpu.core.gaps import merged
from rgbdgpu.sources import SourceSettings, open_source, refuse_inside_recording
from rgbdgpu.sources.rig import ColorRig, Footage
from tests.sources.rigs import EYES_M, LENS, inline, numbers, picture, write_folder, write_rig, write_video

THREE = ("c0", "c1", "c2")


@pytest.fixture
def trio(tmp_path):
    for name in THREE:
        write_folder(tmp_path / name, range(20))
    return write_rig(tmp_path, THREE, fps=5)


def spans(rig):
    return [(gap.stream, gap.kind, gap.frame, gap.events) for gap in merged(rig.take_gaps())]


def assert_resumes(rig, every=1):
    whole, gaps = list(rig.frames(threads=2)), rig.take_gaps()
    assert [frame.index for frame in rig.frames(rig.bookmark_before(whole[-1].time_s))][-1] == whole[-1].index
    for place in range(0, len(whole), every):
        rest = list(rig.frames(whole[place].bookmark, threads=1))
        assert [frame.bookmark for frame in rest] == [frame.bookmark for frame in whole[place + 1 :]]
        np.testing.assert_equal([frame.images for frame in rest], [frame.images for frame in whole[place + 1 :]])
        assert rig.take_gaps() == [gap for gap in gaps if gap.frame > whole[place].index]


def test_a_rig_opens_by_its_folder_or_its_file_and_is_never_written_into(trio):
    for path in (trio, trio / "rig.yaml"):
        rig = open_source(path)
        assert isinstance(rig, ColorRig)
        assert (rig.path, len(rig), rig.fps) == (trio, 20, 5)
        with pytest.raises(UserError, match="takes one RGB-D camera"):
            open_recording(path)
    assert numbers(rig) == [(number,) * 3 for number in range(20)]
    assert [frame.time_s for frame in rig][:3] == [0, 0.2, 0.4]
    assert open_source(trio, SourceSettings(fps=10)).fps == 10
    with pytest.raises(UserError, match="written into the recording"):
        refuse_inside_recording(trio / "c0" / "out")
    with pytest.raises(UserError, match="a part of the recording"):
        open_source(trio / "c0")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_shrunk_images_fit_the_shrunk_lenses(tmp_path, suffix):
    for name in THREE:
        write_folder(tmp_path / name, range(3), f"{{}}.{suffix}".format, size=(100, 70))
    rig, shrinks = open_source(write_rig(tmp_path, THREE, fps=5)), (1, 4, 8)
    lenses = [view.shrunk(shrink).lens for view, shrink in zip(rig.views, shrinks, strict=True)]
    for frame in [*rig.frames(shrinks=shrinks), *rig.sample(2, shrinks)]:
        assert [image.shape for image in frame.images] == [(lens.height, lens.width, 3) for lens in lenses]


def test_lost_images_are_gaps_and_shift_no_others(trio):
    for name in ("c0/0000.jpg", "c1/0003.jpg", "c0/0010.jpg", "c2/0018.jpg", "c2/0019.jpg"):
        (trio / name).unlink()
    for name in THREE:
        (trio / name / "0014.jpg").unlink()
    (trio / "c2/0006.jpg").write_bytes((trio / "c2/0006.jpg").read_bytes()[:-200])
    cv2.imwrite(str(trio / "c1/0010.jpg"), picture(10, (48, 32)))
    rig = open_source(trio)
    frames = list(rig)
    assert [frame.index for frame in frames] == [index for index in range(20) if index not in (10, 14)]
    assert all(set(own) - {None} == {frame.index} for frame, own in zip(frames, numbers(frames), strict=True))
    assert spans(rig) == [
        *[("view", "missing", 0, 1), ("view", "missing", 3, 1), ("view", "unreadable", 6, 1)],
        *[("camera", "unreadable", 10, 1), ("camera", "dropped", 15, 1), ("view", "missing", 18, 2)],
    ]
    assert_resumes(rig)
    assert [frame.index for frame in rig.sample(1)] == [9]
    assert [frame.index for frame in rig.sample(99)] == [frame.index for frame in frames]


@pytest.mark.parametrize(
    "names",
    [
        (lambda n: f"{5 * n:08d}.png", lambda n: f"{5 * n:08d}.png"),
        (lambda n: f"cam1_frame_{n + 1}.JPG", lambda n: f"cam2_frame_{n + 1}.jpg"),
        (lambda n: f"IMG_{n + 120}.jpg", lambda n: f"IMG_{n + 7000}.jpg"),
        (lambda n: f"{1.7e9 + n / 15:.3f}.jpg", lambda n: f"{1.7e9 + n / 15 + 0.02 + 0.005 * (n % 2):.3f}.jpg"),
    ],
)
def test_files_pair_by_the_number_in_their_names(tmp_path, names):
    write_folder(tmp_path / "c0", set(range(12)) - {4}, names[0])
    write_folder(tmp_path / "c1", set(range(12)) - {8}, names[1])
    frames = list(open_source(write_rig(tmp_path, fps=15)))
    assert numbers(frames) == [(number, number) for number in range(12) if number not in (4, 8)]
    assert [frame.index for frame in frames] == [number for number, _ in numbers(frames)]


def test_names_without_a_frame_number_pair_in_order_only_if_none_is_missing(tmp_path):
    for name in ("c0", "c1"):
        write_folder(tmp_path / name, range(12), lambda n: f"10h{n // 5}m{n % 5 * 12}s.jpg")
    assert numbers(open_source(write_rig(tmp_path, fps=1))) == [(number, number) for number in range(12)]
    (tmp_path / "c1/10h1m0s.jpg").unlink()
    with pytest.raises(UserError, match="do not tell which are missing"):
        open_source(tmp_path)


def test_uneven_times_are_no_gaps_but_a_jump_is(trio):
    times_s = np.cumsum([0.4, 0.2, 0.4] * 7)[:20] + 5 * (np.arange(20) >= 10)
    (trio / "times.txt").write_text("\ufefftime_s\r\n" + "".join(f"{time_s:.1f}\r\n\r\n" for time_s in times_s))
    rig = open_source(write_rig(trio, THREE, times="times.txt"))
    assert [frame.time_s for frame in rig] == pytest.approx(times_s)
    ((gap),) = rig.take_gaps()
    assert (gap.stream, gap.frame, gap.duration_s) == ("camera", 10, pytest.approx(5, abs=0.2))
    assert rig.fps == pytest.approx(3, abs=0.1)


def test_times_on_the_wall_clock_give_the_start_time(trio):
    (trio / "times.txt").write_text("\n".join(str(1_800_000_000 + n / 4) for n in range(20)))
    rig = open_source(write_rig(trio, THREE, times="times.txt"))
    assert (rig.start_time, rig.sample(20)[2].time_s) == (datetime.fromtimestamp(1_800_000_000, UTC), 0.5)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (range(19), "19 times for 20 frames"),
        ([0, 1, 1], "line 3: 1 is not later"),
        (["0,5"], "line 1: '0,5' is no time"),
        (range(0, 2000, 100), "in seconds"),
        ([], "holds no times"),
    ],
)
def test_wrong_times_are_refused(trio, times, message):
    (trio / "times.txt").write_text("\n".join(map(str, times)))
    with pytest.raises(UserError, match=message):
        open_source(write_rig(trio, THREE, times="times.txt"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "tells no time"),
        ({"fps": 5, "cameras": [inline("c0", EYES_M[0])]}, "two or more"),
        ({"fps": 5, "cameras": [inline("c0", eye_m) for eye_m in EYES_M]}, "the same 'frames'"),
        ({"fps": 5, "cameras": [inline(f"c{n}", EYES_M[0]) for n in range(17)]}, "limit of 16"),
        ({"fps": 5, "cameras": [inline("c0", EYES_M[0]), inline("c7", EYES_M[1])]}, "c7: no such folder"),
        ({"fps": 5, "cameras": [inline("c0", EYES_M[0]), inline("rig.yaml", EYES_M[1])]}, "not a video"),
        ({"fps": 5, "cameras": [inline("c0", EYES_M[0]), {"recording": "c1"}]}, "not a mix"),
        ({"fps": 5, "cameras": [inline("c0", EYES_M[0]), {"frames": "c1", "lens": LENS}]}, "c1 has no pose"),
    ],
)
def test_a_wrong_rig_is_refused(trio, keys, message):
    with pytest.raises(UserError, match=message):
        open_source(write_rig(trio, THREE, **keys))


def test_footage_needs_no_calibration(trio):
    write_yaml(trio / "rig.yaml", {"fps": 5, "cameras": [{"frames": "c0"}, {"frames": "c1", "lens": LENS}]})
    footage = Footage(trio)
    assert numbers(footage.sample(2)) == [(5, 5), (15, 15)]
    assert [(own.lens and own.lens.fx, own.rotation) for own in footage.calibrations()] == [(None, None), (90, None)]


def test_the_fingerprint_follows_the_images_and_the_rig(trio):
    prints = [open_source(trio).fingerprint(), open_source(trio / "rig.yaml").fingerprint()]
    os.utime(trio / "c1/0007.jpg", (1, 1))
    prints += [open_source(trio).fingerprint(), open_source(write_rig(trio, THREE, fps=6)).fingerprint()]
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *[(suffix, "libx264") for suffix in ("mp4", "mkv", "ts", "avi", "h264")],
        *[("avi", "mpeg4"), ("avi", "mjpeg"), ("mpg", "mpeg2video")],
    ],
)
def test_videos_seek_to_the_very_frame(tmp_path, suffix, codec):
    names = [f"c{number}.{suffix}" for number in range(2)]
    for name in names:
        write_video(tmp_path / name, range(40), 25, codec)
    rig = open_source(write_rig(tmp_path, names))
    assert (len(rig), rig.fps) == (40, 25)
    assert numbers(rig) == [(number, number) for number in range(40)]
    assert rig.take_gaps() == []
    assert numbers(rig.sample(4, (1, 2))) == [(5, 5), (15, 15), (25, 25), (35, 35)]
    assert_resumes(rig, every=5)


@pytest.mark.parametrize("keys", [{}, {"fps": 10}])
def test_a_video_that_drops_frames_or_ends_early_stays_in_step(tmp_path, keys):
    write_video(tmp_path / "c0.mp4", [*range(10), *range(13, 30)])
    write_video(tmp_path / "c1.mkv", range(25))
    write_video(tmp_path / "c2.mp4", range(30))
    rig = open_source(write_rig(tmp_path, ("c0.mp4", "c1.mkv", "c2.mp4"), **keys))
    assert numbers(rig) == [(None if 10 <= n < 13 else n, n if n < 25 else None, n) for n in range(30)]
    assert spans(rig) == [("view", "missing", 10, 3), ("view", "missing", 25, 5)]


@pytest.mark.parametrize("name", ["c0.mp4", "c0.mkv"])
def test_one_ordinary_video_is_told_to_join_a_rig(tmp_path, name):
    write_video(tmp_path / name, range(5))
    with pytest.raises(UserError, match=r"rig\.yaml that lists"):
        open_source(tmp_path / name)


def test_a_video_is_turned_as_its_tag_says(tmp_path):
    write_video(tmp_path / "c0.mp4", range(5))
    write_video(tmp_path / "c1.mp4", range(5), picture=lambda number: picture(number)[:, ::-1].copy(), turn_deg=180)
    assert numbers(open_source(write_rig(tmp_path, ("c0.mp4", "c1.mp4")))) == [(n, n) for n in range(5)]
    write_video(tmp_path / "c1.mp4", range(5), turn_deg=90)
    with pytest.raises(UserError, match="the frames are 64x96"):
        open_source(tmp_path)


@pytest.mark.parametrize(("other", "keys"), [("c1.mp4", {"fps": 4}), ("c1.mp4", {"times": "t"}), ("c1", {"fps": 10})])
def test_cameras_of_different_rates_are_never_paired_by_number(tmp_path, other, keys):
    write_video(tmp_path / "c0.mp4", range(60), 30)
    write_video(tmp_path / "c1.mp4", range(20), 10)
    write_folder(tmp_path / "c1", range(20))
    with pytest.raises(UserError, match=r"frames a second \(c0.mp4 30, .* 10\)"):
        open_source(write_rig(tmp_path, ("c0.mp4", other), **keys))


@pytest.mark.parametrize("keys", [{}, {"fps": 10}, {"fps": 30}])
def test_videos_of_different_rates_and_starts_pair_by_time(tmp_path, keys):
    write_video(tmp_path / "c0.mp4", range(60), 30)
    write_video(tmp_path / "c1.mp4", range(15), 10)
    cameras = [inline("c0.mp4", EYES_M[0]), inline("c1.mp4", EYES_M[1]) | {"offset_s": 0.5}]
    rig = open_source(write_rig(tmp_path, cameras=cameras, **keys))
    assert numbers(rig)[:15] == [(15 + 3 * number, number) for number in range(15)]
    assert rig.fps == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("packet", [8, 11])
@pytest.mark.parametrize("video", ["c0.mp4", "c0.avi"])
def test_damage_in_a_video_loses_that_view_until_the_next_key_frame(tmp_path, video, packet):
    write_video(tmp_path / video, range(40))
    for name in THREE[1:]:
        write_folder(tmp_path / name, range(40))
    with av.open(str(tmp_path / video)) as container:
        place, size = [(own.pos, own.size) for own in container.demux()][packet]
    with (tmp_path / video).open("r+b") as file:
        file.seek(place)
        file.write(b"\xff" * size)
    rig = open_source(write_rig(tmp_path, (video, "c1", "c2"), fps=10))
    seen = numbers(rig)
    assert all(own in (None, number) for own, number, _ in seen)
    assert 1 <= [own for own, *_ in seen].count(None) <= 10
    assert {gap.stream for gap in rig.take_gaps()} == {"view"}
    assert_resumes(rig, every=3)


@pytest.mark.parametrize(("codec", "options"), [("libx264", {"colorspace": "bt709"}), ("mjpeg", {})])
@pytest.mark.parametrize("shrink", [2, 4])
def test_a_shrunk_video_frame_is_the_mean_of_the_full_one(tmp_path, codec, options, shrink):
    names, blobs = ("c0.mkv", "c1.mkv"), np.random.default_rng(0).integers(40, 215, (3, 4, 3), np.uint8)
    for name in names:
        write_video(tmp_path / name, range(2), 10, codec, lambda _: cv2.resize(blobs, (96, 64)), **options)
    full, small = next(open_source(write_rig(tmp_path, names)).frames(shrinks=(1, shrink))).images
    mean = cv2.resize(full, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    assert np.abs(small.astype(int) - mean).mean() < 2
