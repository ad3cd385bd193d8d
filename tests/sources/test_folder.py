import os
import shutil
import struct
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, open_recording
from rgbdgpu.sources import SourceSettings
from rgbdgpu.sources.rig.pictures import Pictures

CAMERA = "fps: 10\ndepth:\n  width: 32\n  height: 24\n  fx: 30\n  fy: 30\n  cx: 16\n  cy: 12\n  unit_m: 0.001\n"


def make(folder, names=("0", "1", "2", "3", "4", "5"), camera=CAMERA):
    """Frame k has the depth 2000 + k and the colour k."""
    for part in ("depth", "color"):
        (folder / part).mkdir()
    (folder / "camera.yaml").write_bytes(camera if isinstance(camera, bytes) else camera.encode())
    for k, name in enumerate(names):
        cv2.imwrite(str(folder / "depth" / f"{name}.png"), np.full((24, 32), 2000 + k, np.uint16))
        cv2.imwrite(str(folder / "color" / f"{name}.bmp"), np.full((24, 32, 3), k, np.uint8))
    return folder


@pytest.mark.parametrize(
    "names", [["8", "9", "10"], ["f_2", "f_51", "f_100"], ["9.5", "9.75", "10.0"], ["a", "b", "c"]]
)
def test_files_sort_by_number_and_pair_by_name(tmp_path, names):
    make(tmp_path, names)
    (tmp_path / "depth" / "._8.png").write_text("left by a Mac")
    (tmp_path / "depth" / "Thumbs.db").write_text("left by Windows")
    seen = [(f.index, f.time_s, f.depth[0, 0], f.load_color()[0, 0, 0]) for f in open_recording(tmp_path)]
    assert seen == [(0, 0.0, 2000, 0), (1, 0.1, 2001, 1), (2, 0.2, 2002, 2)]


def test_colour_is_optional(tmp_path):
    shutil.rmtree(make(tmp_path) / "color")
    recording = open_recording(tmp_path)
    assert [frame.load_color() for frame in recording] == [None] * 6
    assert recording.gaps == []


def test_unreadable_images_are_skipped_and_recorded(tmp_path):
    make(tmp_path, list("0123456789"))
    (tmp_path / "depth/0.png").write_bytes(b"")
    (tmp_path / "depth/2.png").write_bytes((tmp_path / "depth/2.png").read_bytes()[:60])
    cv2.imwrite(str(tmp_path / "depth/3.png"), np.zeros((24, 32), np.uint8))
    (tmp_path / "depth/7.png").unlink()
    (tmp_path / "color/4.bmp").write_text("no image")
    (tmp_path / "color/5.bmp").unlink()
    recording = open_recording(tmp_path)
    assert [(f.index, f.load_color() is not None) for f in recording] == [
        *[(1, True), (4, False), (5, False), (6, True), (8, True), (9, True)]
    ]
    assert [(gap.frame, gap.stream) for gap in recording.gaps] == [
        *[(0, "depth"), (2, "depth"), (3, "depth"), (4, "color"), (5, "color"), (7, "depth")]
    ]


@pytest.mark.parametrize(
    "camera",
    [
        CAMERA.replace("\n", "\r\n"),
        CAMERA.encode("utf-8-sig"),
        CAMERA.encode("utf-16"),
        CAMERA.upper(),
        "# Kinect by the door\n\n" + CAMERA.replace("0.001", "1e-3").replace("32", "32.0"),
        CAMERA.replace("fx: 30", "fx: '30'"),
    ],
)
def test_camera_files_as_people_save_them(tmp_path, camera):
    lens = open_recording(make(tmp_path, camera=camera)).camera.depth
    assert (lens.width, lens.fx, lens.unit_m) == (32, 30, 0.001)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.001", "1", r"unit_m = 1 makes the median depth 2e\+03 m"),
        ("0.001", "0.01", "unit_m = 0.01"),
        ("0.001", "0.0001", "unit_m = 0.0001"),
        ("0.001", "0,001", "depth.unit_m.*'0,001'"),
        ("width: 32", "width: 64", "is 32x24, but the calibration says 64x24"),
        ("fps: 10\n", "", "fps is missing"),
        ("fps: 10", "fps: .nan", "fps"),
        ("fps: 10", "fps: yes", "fps"),
        ("fps: 10", "fps: true", "fps"),
        ("fps: 10", "fps: 10\nfps: 30", "duplicate key"),
        ("cx: 16", "cx: 160", "outside the 32x24 image"),
        ("cx: 16", "cx: 16\n  distortion: [1, 2]", "4, 5 or 8 numbers"),
        ("  fx", "\tfx", "line 5: not valid YAML"),
    ],
)
def test_a_wrong_camera_file_is_explained(tmp_path, old, new, cause):
    with pytest.raises(UserError, match=cause):
        open_recording(make(tmp_path, camera=CAMERA.replace(old, new)))


@pytest.mark.parametrize(
    ("part", "image", "cause"),
    [
        ("depth", np.ones((24, 32), np.uint8), "8-bit, but depth must be 16-bit"),
        ("depth", np.ones((24, 32, 3), np.uint8), "8-bit colour"),
        ("depth", np.zeros((24, 32), np.uint16), "all zero"),
        ("color", np.ones((48, 64, 3), np.uint8), "is 64x48, but the calibration says 32x24.*'color:' block"),
    ],
)
def test_images_of_the_wrong_kind_are_explained(tmp_path, part, image, cause):
    for file in (make(tmp_path) / part).iterdir():
        cv2.imwrite(str(file), image)
    with pytest.raises(UserError, match=cause):
        open_recording(tmp_path)


def renamed(folder, part, name, kept):
    for file in list((folder / part).iterdir()):
        k = int(file.stem[1:])
        file.rename(file.with_stem(name(k))) if k in kept else file.unlink()


def stamp(form, late_s=0.0):
    return lambda k: form(1780000059.5 + k / 10 + late_s + 0.004 * (k % 3))


def dated(form):
    return lambda time_s: datetime.fromtimestamp(time_s, UTC).strftime(form)[:-3]


NAMES = {
    "prefixed": ("depth{:04}".format, "color{:04}".format),
    "suffixed": ("frame-{:06}.depth".format, "frame-{:06}.color".format),
    "every sixth": (lambda k: f"{6 * k + 3}",) * 2,
    "resampled": (lambda k: f"{round(7.5 * k)}",) * 2,
    "in turns with infrared": (lambda k: f"{3 * k}", lambda k: f"{3 * k + 1}"),
    "own counters": (str, lambda k: f"{5000 + k}"),
    "own clocks and a counter": (lambda k: f"d-{100_003 * k}-{k}", lambda k: f"r-{99_998 * k + 17}-{k}"),
    "device ms": (lambda k: f"{70_000 + 100 * k + k % 3}", lambda k: f"{70_020 + 100 * k - k % 4}"),
    "s": (stamp("{:.6f}".format), stamp("{:.6f}".format, 0.02)),
    "ms": (stamp(lambda s: f"d_{s * 1e3:.0f}"), stamp(lambda s: f"c_{s * 1e3:.0f}", -0.03)),
    "one ns alike": (stamp(lambda s: f"{s * 1e9:.0f}"), lambda k: stamp(lambda s: f"{s * 1e9:.0f}", k and 0.01)(k)),
    "s_ns": (stamp(lambda s: f"{int(s)}_{round(s % 1 * 1e9)}"), stamp("{:.3f}".format, 0.02)),
    "two clocks": (stamp("{:.6f}".format), stamp("{:.6f}".format, 0.7)),
    "dates": (stamp(dated("%Y-%m-%d_%H-%M-%S-%f")), stamp(dated("%Y%m%d%H%M%S%f"), 0.02)),
    "times of day": (lambda k: dated("%H%M%S%f")(35_999.201 + k / 10),) * 2,
    "past midnight": (lambda k: dated("%H%M%S%f")(86_399.701 + k / 10),) * 2,
    "a counter that wraps": (lambda k: f"{(9992 + k) % 10_000:04}", lambda k: f"{(65_533 + k) % 65_536}"),
    "spring": (lambda k: dated("%Y%m%d_%H%M%S_%f")(1774745999.2005 + k / 10 + 3600 * (k >= 8)),) * 2,
    "autumn": (lambda k: dated("%Y%m%d_%H%M%S_%f")(1792893599.2005 + k / 10 - 3600 * (k >= 8)),) * 2,
    "stamps and numbers": (stamp("{:.6f}".format), str),
}


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize(("no_depth", "no_color"), [((), ()), ((4, 5, 6), (4, 5, 6)), ((4, 5), (9,))])
def test_files_pair_by_number_or_stamp_and_missing_ones_are_a_gap(tmp_path, names, no_depth, no_color):
    make(tmp_path, [f"k{k}" for k in range(14)])
    for part, name, lost in zip(("depth", "color"), NAMES[names], (no_depth, no_color), strict=True):
        renamed(tmp_path, part, name, set(range(14)) - set(lost))
    recording, kept = open_recording(tmp_path), [k for k in range(14) if k not in no_depth]
    frames = list(recording)
    seen = [(f.depth[0, 0] - 2000, None if (color := f.load_color()) is None else color[0, 0, 0]) for f in frames]
    assert seen == [(k, None if k in no_color else k) for k in kept]
    assert [frame.time_s for frame in frames] == pytest.approx([k / 10 for k in kept], abs=0.01)
    unseen_s = sum(gap.duration_s for gap in recording.gaps if gap.unobserved)
    assert unseen_s == pytest.approx(len(no_depth) / 10, abs=0.01)
    if names in ("s", "ms", "s_ns"):
        assert recording.start_time.timestamp() == 1780000059.5


def test_dated_names_give_the_start_in_the_sites_zone(tmp_path):
    make(tmp_path, [f"20260302_095955_{k}00" for k in range(6)])
    (tmp_path / "site.yaml").write_text("time_zone: Asia/Tokyo")
    assert open_recording(tmp_path).start_time.isoformat() == "2026-03-02T09:59:55+09:00"


@pytest.mark.parametrize("numbers", [[0, 1, 2, 9000, 9001, 9002], [58, 59, 100, 101], [997, 998, 999, 1500, 1501]])
def test_a_plain_gap_is_taken_for_no_clock_and_no_wrap(tmp_path, numbers):
    frames = open_recording(make(tmp_path, [f"{number:04}" for number in numbers]))
    assert [frame.time_s for frame in frames] == pytest.approx([(number - numbers[0]) / 10 for number in numbers])


def test_faster_colour_does_not_slow_the_depth(tmp_path):
    make(tmp_path, [f"k{k}" for k in range(12)])
    renamed(tmp_path, "depth", str, range(0, 12, 2))
    renamed(tmp_path, "color", str, range(12))
    assert [(f.time_s, f.load_color()[0, 0, 0]) for f in open_recording(tmp_path)] == [
        (k / 10, 2 * k) for k in range(6)
    ]


def test_names_that_cannot_be_paired_are_refused(tmp_path):
    make(tmp_path, list(map(str, range(12))))
    shutil.copy(tmp_path / "color/3.bmp", tmp_path / "color/3 (copy).bmp")
    with pytest.raises(UserError, match=r"3 \(copy\).bmp is not named like the other frames"):
        open_recording(tmp_path)
    for k, file in enumerate(list((tmp_path / "color").iterdir())):
        file.rename(file.with_stem("abcdefghijklm"[k]))
    with pytest.raises(UserError, match="depth/ has 12 images and color/ 13"):
        open_recording(tmp_path)


RAMP_MM = (np.arange(24 * 32).reshape(24, 32) % 5 * 1000).astype(np.uint16)


def with_depth(folder, suffix, image, unit_m=0.001):
    for file in list((make(folder, camera=CAMERA.replace("0.001", str(unit_m))) / "depth").iterdir()):
        file.unlink()
        (np.save if suffix == ".npy" else cv2.imwrite)(str(file.with_suffix(suffix)), image)
    return folder


@pytest.mark.parametrize(
    ("suffix", "image", "unit_m", "assumed"),
    [
        (".png", np.where(RAMP_MM, RAMP_MM, 65535).astype("u2"), 0.001, None),
        (".png", np.where(RAMP_MM, RAMP_MM, 32767).astype("u2"), 0.001, None),
        (".png", np.where(RAMP_MM, RAMP_MM, 9999).astype("u2"), 0.001, None),
        (".tiff", np.where(RAMP_MM, RAMP_MM / 1000, 20).astype("f4"), 1, None),
        (".tiff", np.where(RAMP_MM, RAMP_MM / 1000, np.nan).astype("f4"), 1, None),
        (".tiff", np.where(RAMP_MM, RAMP_MM / 1000, np.inf).astype("f4"), 0.001, "metres"),
        (".tif", np.where(RAMP_MM, RAMP_MM, 65535).astype("f4"), 0.001, None),
        (".npy", np.asfortranarray(RAMP_MM.astype(">u2")), 0.001, None),
        (".npy", np.where(RAMP_MM, RAMP_MM / 10, -1)[..., None], 0.01, None),
        (".npy", (RAMP_MM / 1000).astype("f2"), 1, None),
        (".npy", RAMP_MM.astype("i8"), 1, "millimetres"),
    ],
)
def test_depth_of_any_type_and_unit(tmp_path, suffix, image, unit_m, assumed):
    recording = open_recording(with_depth(tmp_path, suffix, image, unit_m))
    np.testing.assert_array_equal([frame.depth for frame in recording], [RAMP_MM] * 6)
    assert recording.camera.depth.unit_m == 0.001
    assert [note.partition(",")[0] for note in recording.assumptions] == ([f"depth in {assumed}"] if assumed else [])


@pytest.mark.parametrize(("suffix", "image"), [(".tiff", (RAMP_MM / 10).astype("f4")), (".png", RAMP_MM // 10)])
def test_a_wrong_unit_names_a_setting_that_works(tmp_path, suffix, image):
    with pytest.raises(UserError, match=r"for centimetres, source.depth_unit_m=0.01$"):
        open_recording(with_depth(tmp_path, suffix, image))
    recording = open_recording(tmp_path, SourceSettings(depth_unit_m=0.01))
    np.testing.assert_allclose(next(iter(recording)).depth * recording.camera.depth.unit_m, RAMP_MM / 1000)


def test_a_pickle_is_not_loaded(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "loaded"),)

    with pytest.raises(UserError, match="holds pickled objects"):
        open_recording(with_depth(tmp_path, ".npy", np.full((24, 32), Marker())))
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_oversized_colour_names_the_limit(tmp_path, suffix):
    for file in list((make(tmp_path) / "color").iterdir()):
        file.unlink()
        cv2.imwrite(str(file.with_suffix(suffix)), np.zeros((16, 4100, 3), np.uint8))
    with pytest.raises(UserError, match="is 4100x16, over the limit of 4096 pixels a side"):
        open_recording(tmp_path)


def test_a_rigs_huge_images_name_the_limit(tmp_path):
    header = cv2.imencode(".bmp", np.zeros((2, 2, 3), np.uint8))[1].tobytes()
    (tmp_path / "0.bmp").write_bytes(header[:18] + struct.pack("<ii", 20_000, 20_000) + header[26:])
    with pytest.raises(UserError, match="over the limit of 4096 pixels a side"):
        Pictures(tmp_path)


def test_images_that_git_lfs_did_not_fetch_are_named(tmp_path):
    for file in (make(tmp_path) / "depth").iterdir():
        file.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    with pytest.raises(UserError, match=r"Git LFS pointer.*git lfs pull"):
        open_recording(tmp_path)


@pytest.mark.parametrize("keys", ["DK", "dk"])
def test_an_echoed_camera_info_gives_the_lens_of_its_images(tmp_path, keys):
    echo = (
        f"header:\n  frame_id: d\nheight: 96\nwidth: 128\ndistortion_model: plumb_bob\n{keys[0]}: []\n"
        f"{keys[1]}: [60, 0, 64, 0, 60, 48, 0, 0, 1]\nbinning_x: 2\nbinning_y: 3\n"
        "roi:\n  x_offset: 30\n  y_offset: 12\n  height: 72\n  width: 64\n  do_rectify: False\n---\n"
    )
    make(tmp_path, camera="fps: 10\ndepth: {calibration: info.yaml, unit_m: 0.001}")
    (tmp_path / "info.yaml").write_text(2 * echo + echo[:110])
    lens = open_recording(tmp_path).camera.depth
    assert (lens.width, lens.height, lens.fx, lens.fy, lens.cx, lens.cy) == (32, 24, 30, 20, 17, 12)


def test_a_wrong_layout_is_explained(tmp_path):
    with pytest.raises(UserError, match="gone: no such file or folder"):
        open_recording(tmp_path / "gone")
    with pytest.raises(UserError, match="depth is missing"):
        open_recording(tmp_path)
    with pytest.raises(UserError, match="holds no images"):
        open_recording(make(tmp_path, names=[]))
