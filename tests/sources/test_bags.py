import struct
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, open_recording
from rgbdgpu.files import write_yaml
from rgbdgpu.sources import SourceSettings
from tests.sources.writers import CAMERA, BagWriter, numbered, numbers, write

DEPTH = np.random.default_rng(0).integers(0, 5000, (288, 320), np.uint16) // 1000 * 1000
COLOR = np.full((90, 160, 3), (200, 100, 50), np.uint8)


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def test_a_real_realsense_bag(shared):
    recording = open_recording(shared / "data/formats/realsense.bag")
    frames, camera = list(recording), recording.camera
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.166676])
    assert (frames[0].load_color()[0, 0].tolist(), frames[1].load_color()) == ([115, 150, 172], None)
    assert (camera.fps, camera.depth.unit_m, camera.depth.fx) == (6, 0.001, pytest.approx(390.4315))
    assert camera.color.translation_from_depth_m[0] == pytest.approx(0.0143, abs=1e-4)
    assert recording.start_time.replace(microsecond=0) == datetime(2018, 8, 14, 7, 41, 59, tzinfo=UTC)


def test_a_newer_realsense_bag_with_its_own_unit(tmp_path):
    depth, color = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    with BagWriter("ros1", tmp_path) as bag:
        bag.send("/device_0/sensor_0/option/Depth Units/value", bag.new("std_msgs/Float32", 0.0001))
        for name, lens, pose in (
            (depth, CAMERA.depth, np.eye(4)),
            (color, CAMERA.color, CAMERA.color.color_from_depth),
        ):
            bag.lens(f"{name}/info/camera_info", lens, "Brown Conrady")
            bag.send(f"{name}/tf/0", bag.transform(pose))
        bag.image("/device_0/sensor_0/Infrared_1/image/data", "0", 0, DEPTH, "mono16", trailer=bytes(4))
        bag.image(f"{depth}/image/data", "0", 0, DEPTH, "mono16", trailer=bytes(4))
        bag.image(f"{color}/image/data", "0", 0, COLOR[..., ::-1], "rgb8", trailer=bytes(4))
    recording = open_recording(bag.path)
    (frame,) = recording
    assert (frame.depth == DEPTH).all() and (frame.load_color() == COLOR).all()
    assert recording.camera.depth.unit_m == 0.0001
    np.testing.assert_allclose(recording.camera.color.color_from_depth, CAMERA.color.color_from_depth, atol=1e-9)


@pytest.mark.parametrize("form", ["big-endian", "padded", "metres", "png", "inverse"])
def test_depth_encodings(tmp_path, form):
    with BagWriter("mcap", tmp_path) as bag:
        bag.calibrate(CAMERA)
        raw, packed = (bag.DEPTH, "depth", 0), (f"{bag.DEPTH}/compressedDepth", "depth", 0)
        inverse = np.where(DEPTH, 12e6 / np.maximum(DEPTH, 1) + 7, 0).astype(np.uint16)
        {
            "big-endian": lambda: bag.image(*raw, DEPTH.astype(">u2"), "16UC1"),
            "padded": lambda: bag.image(*raw, np.pad(DEPTH, [(0, 0), (0, 3)]), "mono16", DEPTH.shape),
            "metres": lambda: bag.image(*raw, np.where(DEPTH, DEPTH / 1000, np.nan).astype(np.float32), "32FC1"),
            "png": lambda: bag.compressed(*packed, bytes(12) + png(DEPTH), "16UC1; compressedDepth png"),
            "inverse": lambda: bag.compressed(
                *packed, struct.pack("<iff", 0, 12e3, 7) + png(inverse), "32FC1; compressedDepth"
            ),
        }[form]()
    (frame,) = open_recording(bag.path)
    np.testing.assert_array_equal(frame.depth, DEPTH)


@pytest.mark.parametrize(
    ("encoding", "conversion"),
    [("rgb8", cv2.COLOR_BGR2RGB), ("rgba8", cv2.COLOR_BGR2RGBA), ("yuv422", cv2.COLOR_BGR2YUV_UYVY)],
)
def test_colour_encodings(tmp_path, encoding, conversion):
    with BagWriter("db3", tmp_path) as bag:
        bag.calibrate(CAMERA)
        bag.image(bag.DEPTH, "depth", 0, DEPTH, "16UC1")
        bag.image("/camera/color/image_raw", "color", 0, cv2.cvtColor(COLOR, conversion), encoding)
    (frame,) = open_recording(bag.path)
    assert max(np.abs(frame.load_color(shrink) - COLOR[0, 0].astype(int)).max() for shrink in (1, 4)) <= 2


def test_colour_that_is_stored_late_finds_its_depth(tmp_path):
    captures = numbered(30)
    with BagWriter("mcap", tmp_path) as bag:
        bag.calibrate(CAMERA)
        for k in range(35):
            for capture in captures[k : k + 1]:
                bag.capture(capture._replace(jpeg=None))
            if k >= 5:
                bag.capture(captures[k - 5]._replace(depth=None))
    recording = open_recording(bag.path)
    frames = list(recording)
    assert [numbers(frame) for frame in frames] == [(k, k) for k in range(30)]
    assert [numbers(frame) for frame in recording.frames(frames[15].bookmark)] == [(k, k) for k in range(16, 30)]


def test_a_restarted_driver_is_followed_even_when_resuming(tmp_path):
    with BagWriter("ros1", tmp_path) as bag:
        bag.calibrate(CAMERA)
        for k, capture in enumerate(numbered(60)):
            bag.capture(capture, node="first" if k < 40 else "second")
    recording = open_recording(bag.path)
    bookmark = list(recording)[55].bookmark
    assert [numbers(frame) for frame in recording.frames(bookmark)] == [(k, k) for k in range(56, 60)]
    assert len(recording.sample(10)) == 10


@pytest.mark.parametrize("kind", ["db3", "mcap"])
def test_a_split_bag_is_one_recording_even_without_its_metadata(tmp_path, kind):
    captures, folder = numbered(33), tmp_path / "day"
    folder.mkdir()
    for part in range(11):
        with BagWriter(kind, tmp_path, f"part{part}") as bag:
            if part == 0:
                bag.calibrate(CAMERA)
            for capture in captures[3 * part : 3 * part + 3]:
                bag.capture(capture)
        next(bag.path.glob(f"*.{kind}")).rename(folder / f"day_{part}.{kind}")
    recording = open_recording(folder)
    frames = list(recording)
    assert ([numbers(frame) for frame in frames], recording.gaps) == ([(k, k) for k in range(33)], [])
    assert [numbers(frame) for frame in recording.frames(frames[20].bookmark)] == [(k, k) for k in range(21, 33)]
    depth, color = numbers(recording.sample(3)[-1])
    assert depth == color == pytest.approx(22, abs=3)


def test_the_storage_file_opens_alone(tmp_path):
    file = next(write("mcap", tmp_path, numbered(2)).glob("*.mcap"))
    assert [numbers(frame) for frame in open_recording(file)] == [(0, 0), (1, 1)]


def test_topics_are_chosen_or_asked_for(tmp_path):
    with BagWriter("mcap", tmp_path) as bag:
        for k, name in enumerate(["/left/depth/image_raw", "/right/depth/image_rect", "/back/depth/image_raw"]):
            bag.lens(name.rpartition("/")[0] + "/camera_info", CAMERA.depth)
            bag.image(name, "depth", 0, numbered(3)[k].depth, "16UC1")
    with pytest.raises(UserError, match=r"several topics .* source.depth_topic one of /back/depth/image_raw, /left"):
        open_recording(bag.path)
    with pytest.raises(UserError, match="/front has no images"):
        open_recording(bag.path, SourceSettings(depth_topic="/front"))
    recording = open_recording(bag.path, SourceSettings(depth_topic="/right/depth/image_rect"))
    assert [numbers(frame) for frame in recording] == [(1, None)]
    assert (recording.camera.depth.fx, recording.camera.depth.distortion) == (0.9 * CAMERA.depth.fx, ())


@pytest.mark.parametrize(
    ("model", "cause"),
    [(None, "no calibration on /camera/depth/camera_info"), ("equidistant", "fisheye"), ("plumb_bob", "no transform")],
)
def test_a_camera_file_stands_in_for_what_a_bag_lacks(tmp_path, model, cause):
    with BagWriter("db3", tmp_path) as bag:
        if model:
            bag.lens("/camera/depth/camera_info", CAMERA.depth, model)
        bag.capture(numbered(1)[0])
    with pytest.raises(UserError, match=cause):
        open_recording(bag.path)
    write_yaml(tmp_path / "lenses.yaml", CAMERA.model_dump(mode="json"))
    recording = open_recording(bag.path, SourceSettings(camera=tmp_path / "lenses.yaml"))
    assert (recording.camera, [numbers(frame) for frame in recording]) == (CAMERA, [(0, 0)])
    if model == "plumb_bob":
        assert open_recording(bag.path, SourceSettings(color_topic="none")).camera.color is None
