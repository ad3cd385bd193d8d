"""The real SDK, with no camera: its own recorder makes a file, and its playback of that stands in for the device."""

import time

import cv2
import numpy as np
import pytest

from rgbdgpu import UserError, load_settings, open_recording
from rgbdgpu.live.realsense import RealSenseDevice
from tests.live.helpers import assert_whole, frames, gaps, outage, until

rs = pytest.importorskip("pyrealsense2")

SETTINGS = ("live.device=realsense", "live.realsense_size=320x240", "live.fps=15")
UNIT_M, TURN = 0.0005, cv2.Rodrigues(np.array([0.01, -0.02, 0.03]))[0]


@pytest.fixture(scope="module")
def recorded(shop, tmp_path_factory):
    """Two seconds of a shop, at half its size. The colour is in the camera's own format."""
    recording, device, file = open_recording(shop), rs.software_device(), tmp_path_factory.mktemp("rs") / "shop.db3"
    lens, shots = recording.camera.depth.shrunk(2), list(recording)[:30]
    device.register_info(rs.camera_info.serial_number, "042")

    def stream(name, kind, pixels, uid):
        video, intrinsics = rs.video_stream(), rs.intrinsics()
        intrinsics.width, intrinsics.height, intrinsics.model = 320, 240, rs.distortion.brown_conrady
        intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = lens.fx, lens.fy, lens.cx, lens.cy
        video.type, video.index, video.uid, video.width, video.height = kind, 0, uid, 320, 240
        video.fps, video.bpp, video.fmt, video.intrinsics = 15, 2, pixels, intrinsics
        sensor = device.add_sensor(name)
        return sensor, sensor.add_video_stream(video)

    streams = stream("Stereo", rs.stream.depth, rs.format.z16, 0), stream("RGB", rs.stream.color, rs.format.yuyv, 1)
    streams[0][0].add_read_only_option(rs.option.depth_units, UNIT_M)
    rigid = rs.extrinsics()
    rigid.rotation, rigid.translation = TURN.T.ravel().tolist(), [-0.025, 0, 0]
    streams[0][1].register_extrinsics_to(streams[1][1], rigid)
    images = [
        (2 * shot.depth[::2, ::2], cv2.cvtColor(shot.load_color(2), cv2.COLOR_BGR2YUV_YUY2).view(np.uint16)[..., 0])
        for shot in shots
    ]
    recorder = rs.recorder(str(file), device)
    for sensor, profile in streams:
        sensor.open(profile)
        sensor.start(lambda frame: None)
    for number, pair in enumerate(images):
        for (sensor, profile), image in zip(streams, pair, strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride, frame.frame_number = image, 2, 640, number
            frame.timestamp, frame.domain = 1.78e12 + 1000 * number / 15, rs.timestamp_domain.global_time
            frame.profile, frame.depth_units = profile.as_video_stream_profile(), UNIT_M
            sensor.on_video_frame(frame)
        time.sleep(1 / 15)
    for sensor, _ in streams:
        sensor.stop()
        sensor.close()
    del recorder
    return file, shots


@pytest.fixture
def plugged(recorded, monkeypatch):
    """The files that each new context of the SDK has as its devices."""
    context, files, loaded = rs.context, [recorded[0]], []

    def with_files(settings):
        made = context(settings)
        loaded[:] = [made.load_device(str(file)) for file in files]  # A context alone does not keep them.
        return made

    monkeypatch.setattr(rs, "context", with_files)
    return files


def test_it_gives_the_recorded_calibration_depth_and_colour(recorded, plugged):
    device, (file, shots) = RealSenseDevice(load_settings(*SETTINGS).live, "42"), recorded
    camera, until_s = device.camera(), time.monotonic() + 60
    while not ((capture := device.capture()) and capture.color):
        assert time.monotonic() < until_s
    device.close()
    shot = shots[round((capture.stamp_s - 1.78e9) * 15)]
    np.testing.assert_allclose(capture.depth * camera.depth.unit_m, shot.depth[::2, ::2] / 1000)
    assert np.abs(capture.color(camera.color_lens, 1).astype(int) - shot.load_color(2)).mean() < 4
    np.testing.assert_allclose(camera.color.rotation_from_depth, TURN, atol=1e-5)
    assert camera.depth.fx == pytest.approx(open_recording(file).camera.depth.fx)
    for change, message in (
        ("live.serial=7", "camera 7 is not connected, only 042"),
        ("live.realsense_size=848x480", "no depth of 848x480 at 15 fps, but 320x240"),
    ):
        with pytest.raises(UserError, match=message):
            RealSenseDevice(settings := load_settings(*SETTINGS, change).live, settings.serial)


def test_it_is_tracked_and_opened_again_after_it_has_stopped(session, plugged):
    def script(live):
        yield from frames(1)
        file = plugged.pop()
        yield from outage()
        yield from until(lambda moment: "no camera is connected" in (moment.trouble or ""))
        plugged.append(file)
        yield from until(lambda moment: moment.people)

    (run,) = session(script, *SETTINGS, "live.stall_s=0.5", "tracker.lag_s=1", "calibrate.check=false")
    assert_whole(run)
    assert (run.info.input, run.info.pose.height_m) == ("realsense:042", pytest.approx(2.6, abs=0.05))
    assert gaps(run, "outage") and run.info.moving_tracks + run.info.static_tracks
