import gzip
import struct
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import pytest
from backports import zstd

from rgbdgpu import UserError, open_recording
from rgbdgpu.core.files import write_yaml
from rgbdgpu.sources import SourceSettings
from tests.sources.writers import CAMERA, START, BagWriter, numbered, numbers, write

DEPTH = np.random.default_rng(0).integers(0, 5000, (288, 320), np.uint16) // 1000 * 1000
COLOR = np.full((90, 160, 3), (200, 100, 50), np.uint8)


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def rvl(image):
    values, last = [], 0
    runs = [list(run) for _, run in groupby([0, *image.ravel().tolist(), 0], bool)] + [[]]
    runs[0], runs[-2] = runs[0][1:], runs[-2][1:]
    for zeros, others in zip(runs[::2], runs[1::2], strict=True):
        values += len(zeros), len(others)
        for value in others:
            values.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    octal = (f"{value:o}"[::-1] for value in values)
    nibbles = "".join(f"{int(d) + 8 * (k < len(own)):x}" for own in octal for k, d in enumerate(own, 1))
    words = np.frombuffer(bytes.fromhex(nibbles + "0" * (-len(nibbles) % 8)), ">u4").astype("<u4")
    return bytes(12) + struct.pack("<II", *image.shape[::-1]) + words.tobytes()


def packed_image(image, encoding, compress=zstd.compress):
    layout = struct.pack("<IIBII", *image.shape[:2], 0, image[0].nbytes, len(encoding))
    return layout + encoding.encode() + compress(image.tobytes())


@pytest.mark.parametrize(
    ("name", "unit_m"), [("sdk-2.56-half-mm.bag", 0.0005), ("sdk-2.58.db3", 0.001), ("sdk-2.59-half-mm.db3", 0.0005)]
)
def test_files_of_realsenses_own_recorder(name, unit_m):
    recording = open_recording(Path(__file__).with_name("realsense") / name)
    frames, camera = list(recording), recording.camera
    assert [frame.time_s for frame in frames] == [0, 0.25, 0.5]
    assert (camera.fps, camera.depth.unit_m, camera.depth.fx, camera.depth.cy) == (4, unit_m, 575, 241)
    assert frames[0].depth[0, 0] * unit_m == pytest.approx(6.161)
    assert camera.color.translation_from_depth_m == pytest.approx((-0.0263, 0, 0))
    assert (recording.start_time.timestamp(), recording.assumptions, recording.gaps) == (1.78e9, (), [])
    assert [(f.time_s, f.load_color().shape) for f in recording.frames(frames[1].bookmark)] == [(0.5, (480, 640, 3))]


def test_realsenses_metadata_times_a_long_file_from_any_bookmark(tmp_path):
    streams = {"Depth": "/device_0/sensor_0/Depth_0", "Color": "/device_0/sensor_1/Color_0"}
    with BagWriter("db3-each", tmp_path) as bag:
        for stream, lens in zip(streams.values(), (CAMERA.depth, CAMERA.color), strict=True):
            text = f"width={lens.width};height={lens.height};fx=90;fy=90;ppx=80;ppy=45;model=None;coeffs=0,0,0,0,0"
            bag.send(f"{stream}/camera_info", bag.new("std_msgs/String", text))
            bag.send(f"{stream}/tf/ref_2", bag.new("std_msgs/String", "rotation=1,0,0,0,1,0,0,0,1;translation=0,0,0"))
        for k, capture in enumerate(numbered(40)):
            text = f"Frame number={k};system_time={1.7e12 + 100 * k};timestamp={5000 + 100 * k};depth_units=0.000250;"
            bag.image(f"{streams['Depth']}/image/data", "Depth", 0.23 * k, capture.depth, "mono16")
            bag.send(f"{streams['Depth']}/image/metadata", bag.new("std_msgs/String", text))
            bag.compressed(f"{streams['Color']}/image/data/compressed", "Color", 0.23 * k + 0.15, capture.jpeg)
            bag.send(f"{streams['Color']}/image/metadata", bag.new("std_msgs/String", text))
    recording = open_recording(bag.path)
    frames = list(recording)
    assert (recording.fps, recording.camera.depth.unit_m, recording.gaps) == (10, 0.00025, [])
    resumed = [(frame.time_s, *numbers(frame)) for frame in recording.frames(frames[29].bookmark)]
    assert resumed == [(pytest.approx(k / 10), k, k) for k in range(30, 40)]
    assert len(recording.sample(4)) == 4


@pytest.mark.parametrize("name", ["realsense.bag", "realsense/converted.db3"])
def test_a_real_realsense_bag(shared, name):
    recording = open_recording(shared / "data/formats" / name)
    frames, camera = list(recording), recording.camera
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.166676])
    assert (frames[0].load_color()[0, 0].tolist(), frames[1].load_color()) == ([115, 150, 172], None)
    assert (camera.fps, camera.depth.unit_m, camera.depth.fx) == (6, 0.001, pytest.approx(390.4315))
    assert camera.color.translation_from_depth_m[0] == pytest.approx(0.0143, abs=1e-4)
    assert (camera.color.rotation_from_depth[0][1], recording.serial) == (
        pytest.approx(-0.01031, abs=1e-5),
        "728612070259",
    )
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


@pytest.mark.parametrize(
    "form", ["big-endian", "padded", "metres", "mm", "png", "plain png", "inverse", "rvl", "zstd", "deflate"]
)
def test_depth_encodings(tmp_path, form):
    with BagWriter("mcap", tmp_path) as bag:
        bag.calibrate(CAMERA)
        raw, packed = (bag.DEPTH, "depth", 0), (f"{bag.DEPTH}/compressedDepth", "depth", 0)
        inverse = np.where(DEPTH, 12e6 / np.maximum(DEPTH, 1) + 7, 0).astype(np.uint16)
        {
            "big-endian": lambda: bag.image(*raw, DEPTH.astype(">u2"), "16UC1"),
            "padded": lambda: bag.image(*raw, np.pad(DEPTH, [(0, 0), (0, 3)]), "mono16", DEPTH.shape),
            "metres": lambda: bag.image(*raw, np.where(DEPTH, DEPTH / 1000, np.nan).astype(np.float32), "32FC1"),
            "mm": lambda: bag.image(*raw, DEPTH.astype(np.float32), "32FC1"),
            "plain png": lambda: bag.compressed(f"{bag.DEPTH}/compressed", "depth", 0, png(DEPTH), "png"),
            "rvl": lambda: bag.compressed(*packed, rvl(DEPTH), "16UC1; compressedDepth rvl"),
            "zstd": lambda: bag.compressed(f"{bag.DEPTH}/zstd", "depth", 0, packed_image(DEPTH, "16UC1"), "zstd"),
            "deflate": lambda: bag.compressed(
                f"{bag.DEPTH}/zstd", "depth", 0, packed_image(DEPTH, "16UC1", gzip.compress), "zstd"
            ),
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


def test_bayer_colour(tmp_path):
    with BagWriter("db3", tmp_path) as bag:
        bag.calibrate(CAMERA)
        bag.image(bag.DEPTH, "depth", 0, DEPTH, "16UC1")
        mosaic = np.tile(np.array([[100, 50], [200, 100]], np.uint8), (45, 80))
        bag.image("/camera/color/image_raw", "color", 0, mosaic, "bayer_grbg8")
    (frame,) = open_recording(bag.path)
    assert (frame.load_color() == COLOR).all()


@pytest.mark.parametrize("with_raw", [True, False])
def test_a_bag_of_every_transport_gives_the_images_that_were_not_ruined(tmp_path, with_raw):
    (capture,), grey = numbered(1), cv2.imencode(".jpg", np.full(DEPTH.shape, 255, np.uint8))[1].tobytes()
    with BagWriter("mcap", tmp_path) as bag:
        bag.calibrate(CAMERA)
        depth, color = bag.DEPTH, "/camera/color/image_raw"
        bag.compressed(f"{depth}/compressed", "depth", 0, grey, "16UC1; jpeg compressed mono8")
        bag.compressed(f"{depth}/compressedDepth", "depth", 0, bytes(12) + png(capture.depth), "16UC1; compressedDepth")
        bag.compressed(f"{depth}/zstd", "depth", 0, bytes(50), "zstd")
        bag.compressed(f"{color}/compressed", "color", 0, capture.jpeg, "rgb8; jpeg compressed bgr8")
        bag.compressed(f"{color}/compressedDepth", "color", 0, b"", "rgb8; compressedDepth")
        bag.compressed(f"{color}/zstd", "color", 0, packed_image(COLOR, "bgr8"), "zstd")
        bag.compressed(f"{color}/svtav1", "color", 0, bytes(50), "av1")
        if with_raw:
            bag.image(depth, "depth", 0, capture.depth + 1, "16UC1")
            bag.image("/camera/depth/image", "depth", 0, np.ones(DEPTH.shape, np.float32), "32FC1")
            bag.image(color, "color", 0, np.full_like(COLOR, 4), "rgb8")
    assert [numbers(frame) for frame in open_recording(bag.path)] == [(with_raw, with_raw)]


@pytest.mark.parametrize(
    ("binning", "region", "pixels"),
    [((2, 2), (0, 0, 0, 0), np.s_[::2, ::2]), ((2, 3), (40, 24, 240, 200), np.s_[24:264:3, 40:240:2])],
)
def test_binned_and_cropped_pixels_keep_their_rays(tmp_path, binning, region, pixels):
    with BagWriter("ros1", tmp_path) as bag:
        bag.lens("/camera/depth/camera_info", CAMERA.depth, binning=binning, region=region)
        bag.image(bag.DEPTH, "depth", 0, DEPTH[pixels], "16UC1")
    lens = open_recording(bag.path).camera.depth
    np.testing.assert_allclose(lens.rays()[::9, ::9], CAMERA.depth.rays()[pixels][::9, ::9], atol=1e-6)


@pytest.mark.parametrize("ahead_s", [lambda k: -1.7e9, lambda k: -0.5, lambda k: 3 + k / 100, lambda k: 9 * (k > 35)])
@pytest.mark.parametrize("color_late_s", [-0.02, 0.02])
def test_streams_on_different_clocks_pair_by_their_arrival(tmp_path, ahead_s, color_late_s):
    with BagWriter("mcap", tmp_path) as bag:
        bag.calibrate(CAMERA)
        for k, (time_s, depth, jpeg) in enumerate(numbered(45)):
            for late_s in sorted((0, color_late_s)):
                if late_s:
                    bag.compressed(bag.COLOR, "color", time_s + ahead_s(k), jpeg, logged_s=1 + time_s + late_s)
                else:
                    bag.image(bag.DEPTH, "depth", time_s, depth, "16UC1", logged_s=1 + time_s)
    recording = open_recording(bag.path)
    frames = list(recording)
    assert ([numbers(frame) for frame in frames], recording.gaps) == ([(k, k) for k in range(45)], [])
    assert [numbers(frame) for frame in recording.frames(frames[30].bookmark)] == [(k, k) for k in range(31, 45)]
    assert recording.start_time == START


def test_the_start_comes_from_the_clock_that_agrees_with_the_recorders(tmp_path):
    with BagWriter("mcap", tmp_path) as bag:
        bag.calibrate(CAMERA)
        for time_s, depth, jpeg in numbered(5):
            bag.image(bag.DEPTH, "depth", time_s - 3600, depth, "16UC1", logged_s=time_s + 0.03)
            bag.compressed(bag.COLOR, "color", time_s, jpeg, logged_s=time_s + 0.03)
    assert open_recording(bag.path).start_time == START


def test_an_orbbec_bag_is_named(tmp_path):
    with BagWriter("ros1", tmp_path) as bag:
        bag.image("/cam/sensor_3/frameType_3", "", 0, DEPTH, "mono16", trailer=bytes(45))
    with pytest.raises(UserError, match="a recording of the Orbbec SDK or Viewer"):
        open_recording(bag.path)


def test_track_tells_the_unit_that_it_assumed(tmp_path, cli):
    (tmp_path / "site.yaml").write_text("camera: {height_m: 2.6, down_deg: 40}")
    result = cli("track", write("ros1", tmp_path, numbered(3)), "-o", tmp_path / "runs", "backend=cpu")
    assert "assumed   depth in millimetres, which puts its median at 2.0 m" in result.out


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
