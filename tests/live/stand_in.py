"""A stand-in for the part of pyk4a that rgbdgpu uses, with cameras that a test can unplug, stall or blind.

test_stand_in.py holds its signatures, enums and exceptions to pyk4a's source.
"""

import os
import threading
import time
from enum import IntEnum
from types import SimpleNamespace

import cv2
import numpy as np

from rgbdgpu import load_settings
from rgbdgpu.simulate import Simulation
from rgbdgpu.simulate.mkv import _calibration

FPS = IntEnum("FPS", "FPS_5 FPS_15 FPS_30", start=0)
DepthMode = IntEnum("DepthMode", "OFF NFOV_2X2BINNED NFOV_UNBINNED WFOV_2X2BINNED WFOV_UNBINNED PASSIVE_IR", start=0)
ImageFormat = IntEnum("ImageFormat", "COLOR_MJPG COLOR_NV12 COLOR_YUY2 COLOR_BGRA32", start=0)
ColorResolution = IntEnum("ColorResolution", "OFF RES_720P RES_1080P RES_1440P RES_1536P", start=0)


class K4AException(Exception):
    pass


class K4ATimeoutException(K4AException):
    pass


class Config:
    def __init__(
        self,
        color_resolution=ColorResolution.RES_720P,
        color_format=ImageFormat.COLOR_BGRA32,
        depth_mode=DepthMode.NFOV_UNBINNED,
        camera_fps=FPS.FPS_30,
        synchronized_images_only=True,
    ):
        self.color_resolution, self.color_format, self.depth_mode = color_resolution, color_format, depth_mode
        self.camera_fps, self.synchronized_images_only = camera_fps, synchronized_images_only


class PyK4ACapture:
    def __init__(self, depth, color, stamp_usec):
        self._depth, self._color, self._stamp_usec = depth, color, stamp_usec

    depth = property(lambda self: self._depth)
    color = property(lambda self: self._color)
    depth_timestamp_usec = property(lambda self: self._stamp_usec)


def film(path, backend, *overrides):
    """A simulated shop in the mode nfov_2x2binned, with 720p JPEGs, as a file for `Camera`."""
    settings = load_settings("simulate.sensor=azure_kinect", *(f"simulate.{override}" for override in overrides))
    simulation, depths, jpegs = Simulation(settings.simulate, backend), [], {}
    for shot in simulation:
        depths.append(shot.frame.depth[::2, ::2].copy())
        jpegs[f"jpeg{len(jpegs)}"] = cv2.imencode(".jpg", shot.frame.load_color())[1].ravel()
    np.savez(path, depths=depths, calibration=_calibration(simulation.camera), **jpegs)
    return path


class Camera:
    """It plays its footage in a loop, a frame every `interval_s` or as soon as `hurry` is released."""

    def __init__(self, footage, serial="000123456789", interval_s=0.02):
        with np.load(footage) as file:
            self.depths, self.calibration = file["depths"], str(file["calibration"])
            self.jpegs = [file[f"jpeg{index}"] for index in range(len(self.depths))]
        self.serial, self.interval_s, self.hurry = serial, interval_s, threading.Semaphore(0)
        self.plugged = self.has_color = self.starts = True
        self.busy = self.stalled = self.blind = False
        self.skip = self.filmed = self.connections = 0

    def unplug(self):
        self.plugged = False


def sdk(*cameras):
    """The module, for `sys.modules["pyk4a"]`."""
    counted_s = []

    def plugged():
        return [camera for camera in cameras if camera.plugged]

    def connected_device_count():
        counted_s.append(time.monotonic())
        return len(plugged())

    class PyK4A:
        def __init__(self, config=None, device_id=0, thread_safe=True):
            assert not thread_safe, "it would hold the GIL while it waits"
            self._config, self._id, self._camera, self.is_running = config or Config(), device_id, None, False

        opened = property(lambda self: self._camera is not None)
        serial = property(lambda self: self._open_camera().serial)
        calibration_raw = property(lambda self: self._open_camera().calibration)

        def open(self):
            if self.opened or self._id >= len(plugged()) or plugged()[self._id].busy:
                raise K4AException
            self._camera = plugged()[self._id]
            self._camera.busy = True

        def close(self):
            self._open_camera().busy, self._camera = False, None

        def start(self):
            if not self.opened:
                self.open()
            os.write(1, b"[info] the SDK logs to the standard output\n")
            if not self._camera.starts:
                raise K4AException
            self._camera.connections, self._camera.stalled = self._camera.connections + 1, False
            self._stamp_usec, self.is_running = 200_000, True

        def stop(self):
            self.close()
            self.is_running = False

        def get_capture(self, timeout=-1):
            camera, config = self._open_camera(), self._config
            assert timeout >= 0, "it would wait for ever"
            assert config.color_format == ImageFormat.COLOR_MJPG
            camera.hurry.acquire(timeout=camera.interval_s)
            if not (camera.plugged and self.is_running):
                raise K4AException
            if camera.stalled or (config.synchronized_images_only and not camera.has_color):
                time.sleep(timeout / 1000)
                raise K4ATimeoutException
            steps, camera.skip = 1 + camera.skip, 0
            camera.filmed += steps
            self._stamp_usec += steps * 1_000_000 // int(config.camera_fps.name.removeprefix("FPS_"))
            index, colored = camera.filmed % len(camera.depths), camera.has_color and config.color_resolution
            depth = None if camera.blind else camera.depths[index]
            return PyK4ACapture(depth, camera.jpegs[index] if colored else None, self._stamp_usec)

        def _open_camera(self):
            if not self.opened:
                raise K4AException("Device is not opened")
            return self._camera

    shared = (FPS, DepthMode, ImageFormat, ColorResolution, K4AException, K4ATimeoutException, Config, PyK4ACapture)
    parts = (*shared, PyK4A, connected_device_count)
    return SimpleNamespace(**{part.__name__: part for part in parts}, counted_s=counted_s)
