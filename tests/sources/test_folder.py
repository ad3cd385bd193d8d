import shutil

import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, open_recording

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


@pytest.mark.parametrize("names", [["8", "9", "10"], ["f_2", "f_11", "f_100"], ["1.25", "1.5", "10.0"]])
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


def test_a_wrong_layout_is_explained(tmp_path):
    with pytest.raises(UserError, match="gone: no such file or folder"):
        open_recording(tmp_path / "gone")
    with pytest.raises(UserError, match="depth is missing"):
        open_recording(tmp_path)
    with pytest.raises(UserError, match="holds no images"):
        open_recording(make(tmp_path, names=[]))
