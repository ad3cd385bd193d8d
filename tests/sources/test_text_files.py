"""Calibration files, TUM's lists and Open3D's intrinsics."""

import json

import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, open_recording
from rgbdgpu.sources import SourceSettings
from tests.sources.writers import REGISTERED, numbered, numbers, write

MATRIX, DISTORTION = np.array([[500.5, 0, 320.25], [0, 501, 240], [0, 0, 1]]), (0.1, -0.2, 0.001, 0.002, 0.05)
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500.5, 0, 320.25, 0, 501, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, -0.2, 0.001, 0.002, 0.05]}
"""
INI = """# oST version 5.0 parameters
[image]
width
640
height
480
[left]
camera matrix
500.5 0 320.25
0 501 240
0 0 1
distortion
0.1 -0.2 0.001 0.002 0.05
"""


def lens(folder, file, more="", size=(640, 480)):
    (folder / "depth").mkdir(exist_ok=True)
    cv2.imwrite(str(folder / "depth/0.png"), np.full(size[::-1], 2000, np.uint16))
    (folder / "camera.yaml").write_text(f"fps: 5\ndepth: {{unit_m: 0.001, calibration: '{file}', {more}}}")
    return open_recording(folder).camera.depth


def assert_is_the_lens(found):
    assert (found.width, found.height, found.fx, found.fy, found.cx, found.cy) == (640, 480, 500.5, 501, 320.25, 240)
    assert found.distortion == DISTORTION


@pytest.mark.parametrize("name", ["lens.yml", "lens.xml"])
def test_opencv_files(tmp_path, name):
    file = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    for key, value in {"M1": 2 * MATRIX, "D1": np.zeros(5), "M2": MATRIX, "D2": np.array([DISTORTION])}.items():
        file.write(key, value)
    file.release()
    assert_is_the_lens(lens(tmp_path, name, "width: 640, height: 480, calibration_camera: 2"))
    with pytest.raises(UserError, match="holds 2 cameras; choose one with 'calibration_camera: 1 or 2'"):
        lens(tmp_path, name)
    with pytest.raises(UserError, match=r"depth\.width is missing"):
        lens(tmp_path, name, "calibration_camera: 2")


@pytest.mark.parametrize(("name", "text"), [("ost.yaml", ROS), ("ost.txt", INI)])
def test_ros_files(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert_is_the_lens(lens(tmp_path, name))
    with pytest.raises(UserError, match="was made for 640"):
        lens(tmp_path, name, "width: 320")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("plumb_bob", "equidistant", "'equidistant' cannot be used"),
        ("distortion_model: plumb_bob", "fisheye_model: 1", "'fisheye' cannot be used"),
        (
            "distortion_model: plumb_bob\ndistortion_coefficients: {rows: 1, cols: 5, data: [0.1, ",
            "D: {data: [",
            "fisheye",
        ),
        ("500.5, 0, 320.25, 0, 501, 240, 0, 0", "500.5, 0, 0, 0, 501, 0, 320.25, 240", "check its order"),
        ("500.5", "500,5", "check its order and its numbers"),
        ("500.5", "five", "'five' in place of a number"),
        ("camera_matrix", "projection", "no camera matrix"),
        ("distortion_coefficients", "other", "no distortion"),
        ("480", "[480", "line 3: not valid YAML"),
        ("480", "480" + " " * 1_000_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_calibrations_are_explained(tmp_path, old, new, cause):
    (tmp_path / "ost.yaml").write_text(ROS.replace(old, new))
    with pytest.raises(UserError, match=f"ost.yaml.*{cause}"):
        lens(tmp_path, "ost.yaml")


@pytest.mark.parametrize(
    ("name", "more", "size", "fx", "k1"),
    [
        ("opencv/left_intrinsics.yml", "", (640, 480), 535.9157, -0.26637),
        ("opencv/intrinsics.yml", "calibration_camera: 2", (640, 480), 534.8033, -0.16916),
        ("opencv/utrecht-cpp/config.xml", "", (644, 486), 484.7157, -0.42136),
        ("opencv/wildtrack/intrinsic_original/intr_CVLab1.xml", "", (1920, 1080), 1743.4479, -0.43249),
        ("ros/calib8.ini", "", (640, 480), 369.3446, 0.18954),
        ("ros/ros_camera/ost.txt", "", (1280, 720), 974.1881, -0.39524),
        ("ros/test_calibration.yaml", "", (640, 480), 1168.68, -1.04482),
    ],
)
def test_real_calibration_files(shared, tmp_path, name, more, size, fx, k1):
    found = lens(tmp_path, shared / "data/formats" / name, f"width: {size[0]}, height: {size[1]}, {more}", size)
    assert (found.fx, found.distortion[0]) == pytest.approx((fx, k1), abs=1e-4)


def test_a_tum_folder_has_its_own_conventions(tmp_path):
    camera = REGISTERED.replace(fps=30, depth=REGISTERED.depth.replace(width=640, height=480))
    path = write("tum", tmp_path, [c._replace(depth=c.depth + 8000) for c in numbered(4, camera)], camera)
    (path / "camera.yaml").unlink()
    found = open_recording(path).camera
    assert (found.fps, found.depth.fx, found.depth.unit_m, found.color) == (30, 525, 0.0002, None)


def test_tum_lists_as_people_save_them(tmp_path):
    path = write("tum", tmp_path, numbered(3))
    text = (path / "depth.txt").read_text()
    saved = text.replace(" depth/", "\tdepth\\").replace("\n", " \r\n\r\n") + "17723"
    (path / "depth.txt").write_bytes(saved.encode("utf-8-sig"))
    recording = open_recording(path)
    assert [numbers(frame) for frame in recording] == [(0, 0), (1, 1), (2, 2)]
    assert [(gap.frame, "cut-off last line" in gap.reason) for gap in recording.gaps] == [(3, True)]
    (path / "depth.txt").write_text(text.replace(".1", ",1"))
    with pytest.raises(UserError, match=r"depth\.txt, line 3: .* is not a time"):
        open_recording(path)


def test_open3d_needs_a_frame_rate_and_may_give_a_depth_scale(tmp_path):
    path = write("open3d", tmp_path, numbered(2, REGISTERED))
    stated = json.loads((path / "intrinsic.json").read_text()) | {"depth_scale": 4000, "serial_number": "1"}
    del stated["fps"]
    (path / "intrinsic.json").write_text(json.dumps(stated))
    with pytest.raises(UserError, match=r"source\.fps=30"):
        open_recording(path)
    recording = open_recording(path, SourceSettings(fps=4))
    assert ([frame.time_s for frame in recording], recording.camera.depth.unit_m) == ([0, 0.25], 0.00025)
    assert open_recording(path, SourceSettings(fps=4, depth_unit_m=0.002)).camera.depth.unit_m == 0.002
