import sys
from datetime import UTC, datetime
from fractions import Fraction
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, load_settings, open_recording
from rgbdgpu.live.k4a import K4aDevice
from rgbdgpu.simulate import MkvWriter
from rgbdgpu.simulate.mkv import _calibration
from rgbdgpu.sources import shrink_image
from tests.live import stand_in
from tests.sources.writers import CAMERA, jpeg, numbered, numbers, write

DEPTH = np.random.default_rng(0).integers(500, 5000, (288, 320), np.uint16)


def test_geometry_agrees_with_the_sdk(shared):
    recording = open_recording(shared / "data/formats/azure-kinect.mkv")
    sdk = np.loadtxt(shared / "data/formats/azure-kinect-sdk-points.csv", delimiter=",", skiprows=1)
    (frame,), camera = recording, recording.camera
    depths_mm = frame.depth[sdk[:, 1].astype(int), sdk[:, 0].astype(int)]
    points_mm = camera.depth.unproject(sdk[:, :2]) * depths_mm[:, None]
    assert np.abs(points_mm - sdk[:, 3:6]).max() < 0.1
    to_color = camera.color.color_from_depth
    assert (
        np.abs(camera.color.project(points_mm / 1000 @ to_color[:3, :3].T + to_color[:3, 3]) - sdk[:, 6:]).max() < 0.05
    )
    assert (frame.load_color().shape, camera.fps, recording.gaps) == ((720, 1280, 3), 5, [])
    assert recording.start_time == datetime(2020, 8, 31, 15, 20, 37, tzinfo=UTC)


def remuxed(source, target, sizes):
    """FFmpeg's layout of a recording, with one blank capture of other sizes and the same calibration.json."""
    with av.open(source) as old, av.open(target, "w", options={"allow_raw_vfw": "1"}) as new:
        (attachment,) = (stream for stream in old.streams if stream.type == "attachment")
        new.add_attachment("calibration.json", "application/octet-stream", attachment.data)
        contents = {}
        for title, (width, height) in sizes.items():
            stream = new.add_stream("mjpeg" if title == "COLOR" else "rawvideo", 30)
            stream.width, stream.height, stream.metadata["title"] = width, height, title
            stream.pix_fmt = "yuvj420p" if title == "COLOR" else "gray16be"
            raw = np.full((height, width), 2000, ">u2").tobytes()
            contents[stream] = jpeg(np.zeros((height, width, 3), np.uint8)) if title == "COLOR" else raw
        for stream, data in contents.items():
            packet = av.Packet(data)
            packet.stream, packet.pts, packet.dts, packet.time_base = stream, 0, 0, Fraction(1, 30)
            new.mux(packet)
    return target


@pytest.mark.parametrize(
    ("depth_size", "depth_scale", "depth_corner", "color_size", "color_top"),
    [
        ((640, 576), 2, (0, 0), (1280, 720), 0),
        ((512, 512), 1, (96, 90), (2048, 1536), 192),
        ((1024, 1024), 2, (192, 180), (1280, 960), 120),
        ((320, 288), 1, (0, 0), (1920, 1080), 0),
    ],
)
def test_every_mode_is_a_scaled_crop_of_the_sensor(
    tmp_path, depth_size, depth_scale, depth_corner, color_size, color_top
):
    sizes = {"COLOR": color_size, "DEPTH": depth_size, "IR": depth_size}
    recording = open_recording(remuxed(write("mkv", tmp_path, numbered(1)), tmp_path / "other.mkv", sizes))
    point_m, camera = np.array([0.5, -0.3, 2]), recording.camera
    expected = (CAMERA.depth.project(point_m) + 0.5) * depth_scale + depth_corner - 0.5
    np.testing.assert_allclose(camera.depth.project(point_m), expected)
    expected = (CAMERA.color.project(point_m) + 0.5) * color_size[0] / CAMERA.color.width + (0, color_top) - 0.5
    np.testing.assert_allclose(camera.color.project(point_m), expected)
    assert [(numbers(frame), frame.depth.shape[::-1]) for frame in recording] == [((0, 0), depth_size)]


@pytest.mark.parametrize(
    ("sizes", "cause"), [({"IR": (320, 288)}, "no DEPTH track"), ({"DEPTH": (640, 480)}, "640x480 is no depth mode")]
)
def test_other_matroska_files_are_explained(tmp_path, sizes, cause):
    with pytest.raises(UserError, match=cause):
        open_recording(remuxed(write("mkv", tmp_path, numbered(1)), tmp_path / "other.mkv", sizes))


@pytest.mark.parametrize("ending", [b"", b"\0\0", b"\xff\x91}{\0x"])
def test_a_femtos_calibration_is_read_whatever_follows_it(tmp_path, monkeypatch, ending):
    stated = _calibration(CAMERA).replace("BrownConrady", "Rational6KT").encode() + ending
    monkeypatch.setattr("rgbdgpu.simulate.mkv._calibration", lambda camera: stated)
    sdk = stand_in.sdk(SimpleNamespace(plugged=True, busy=False, starts=True, connections=0, serial="1"))
    sdk.PyK4A.calibration_raw = property(lambda _: stated.decode())
    monkeypatch.setitem(sys.modules, "pyk4a", sdk)
    live = K4aDevice(load_settings("live.depth_mode=nfov_2x2binned").live, None).camera()
    for lens in (open_recording(write("mkv", tmp_path, numbered(1))).camera.depth, live.depth):
        point_m = np.array([0.5, -0.3, 2])
        np.testing.assert_allclose(lens.project(point_m), CAMERA.depth.project(point_m))


def test_ffmpeg_reads_what_is_written(tmp_path):
    with av.open(write("mkv", tmp_path, [capture._replace(depth=DEPTH) for capture in numbered(3)])) as file:
        assert [stream.metadata["title"] for stream in file.streams.video] == ["COLOR", "DEPTH"]
        frames = list(file.decode(video=1))
    assert [frame.time for frame in frames] == [0, 0.1, 0.2]
    np.testing.assert_array_equal(frames[2].to_ndarray(), DEPTH)


def test_early_files_hold_little_endian_depth(tmp_path):
    with MkvWriter(tmp_path / "a.mkv", CAMERA.replace(color=None), depth_fourcc=b"YUY2") as mkv:
        mkv.write(1.7e9, DEPTH.astype("<u2").tobytes())
    recording = open_recording(tmp_path / "a.mkv")
    (frame,) = recording
    np.testing.assert_array_equal(frame.depth, DEPTH)
    assert (frame.time_s, frame.load_color(), recording.gaps, recording.start_time) == (0, None, [], None)


def test_a_recorder_that_was_killed_leaves_a_readable_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), MkvWriter(tmp_path / "a.mkv", CAMERA) as mkv:
        for capture in numbered(100):
            mkv.write(*capture)
        raise KeyboardInterrupt
    recording = open_recording(tmp_path / "a.mkv")
    assert (len(recording), len(list(recording))) == (100, 100)
    assert "never closed" in recording.gaps[0].reason


def encoded(image, fourcc):
    if fourcc == b"NV12":
        packed = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUY2)
        return packed[..., 0].tobytes() + cv2.addWeighted(packed[::2], 0.5, packed[1::2], 0.5, 0)[..., 1].tobytes()
    if fourcc == b"MJPG":
        return jpeg(image)
    return cv2.cvtColor(image, {b"YUY2": cv2.COLOR_BGR2YUV_YUY2, b"BGRA": cv2.COLOR_BGR2BGRA}[fourcc]).tobytes()


@pytest.mark.parametrize("fourcc", [b"MJPG", b"NV12", b"YUY2", b"BGRA"])
def test_colour_shrinks_to_the_middle_of_each_block(tmp_path, fourcc):
    def ramps(u, v):
        return np.stack([40 + u, 20 + 2 * v, 220 - u], axis=-1)

    image = ramps(*np.meshgrid(np.arange(160), np.arange(90))).astype(np.uint8)
    with MkvWriter(tmp_path / "a.mkv", CAMERA, color_fourcc=fourcc) as mkv:
        mkv.write(0, DEPTH, encoded(image, fourcc))
    (frame,) = open_recording(tmp_path / "a.mkv")
    for shrink in (1, 2, 4, 8):
        lens, small = CAMERA.color.shrunk(shrink), frame.load_color(shrink)
        assert small.shape == shrink_image(image, shrink).shape == (lens.height, lens.width, 3)
        assert (lens.height, lens.width) == (-(-90 // shrink), 160 // shrink)
        u, v = np.meshgrid(np.arange(lens.width), np.arange(lens.height))
        full = (u - lens.cx) * shrink + CAMERA.color.cx, (v - lens.cy) * shrink + CAMERA.color.cy
        errors = (small - ramps(*full))[:-1]
        assert np.abs(errors).max() < 5 and np.abs(errors.mean(axis=(0, 1))).max() < 1.5


def test_a_padded_jpeg_is_not_damaged(tmp_path):
    (capture,) = numbered(1)
    padded = capture.jpeg[:-2] + bytes(20) + capture.jpeg[-2:] + bytes(100)
    assert [numbers(frame) for frame in open_recording(write("mkv", tmp_path, [capture._replace(jpeg=padded)]))] == [
        (0, 0)
    ]


def test_simulate_writes_an_mkv_once(cli, tmp_path):
    words = ("simulate", "-o", tmp_path / "a.mkv", "simulate.duration_s=0.1", "simulate.color=false", "backend=cpu")
    assert cli(*words).code == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.mkv", "a.true-site.yaml", "a.truth.csv"]
    recording = open_recording(tmp_path / "a.mkv")
    assert ([frame.depth.shape for frame in recording], recording.gaps) == ([(576, 640)] * 2, [])
    assert "a.mkv: exists" in cli(*words).err
