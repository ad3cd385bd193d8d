"""One connection to an Azure Kinect, or to an Orbbec Femto behind its K4A wrapper. Every call of pyk4a is here."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import MappingProxyType
from typing import Any

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.live.device import WAIT_MS, Capture, Lost, has_depth, is_wanted
from rgbdgpu.live.settings import LiveSettings
from rgbdgpu.sources.images import decode_color
from rgbdgpu.sources.kinect.calibration import kinect_camera

DEPTH_SIZES = MappingProxyType(
    {
        "nfov_unbinned": (640, 576),
        "nfov_2x2binned": (320, 288),
        "wfov_2x2binned": (512, 512),
        "wfov_unbinned": (1024, 1024),
    }
)
COLOR_SIZES = MappingProxyType({"720p": (1280, 720), "1080p": (1920, 1080), "1536p": (2048, 1536), "none": None})
_CABLES = "check its power supply, and plug it straight into a USB 3 port"
_SDK = "the Azure Kinect SDK (libk4a and its -dev package; for a Femto, Orbbec's K4A wrapper)"
_DISPLAY = (
    "the depth engine needs OpenGL 4.4 on an X display, and fails with error 204 without one; "
    "run as the user who is logged in at the desktop, with DISPLAY=:0, or start an X server on the graphics card"
)


class K4aDevice:
    def __init__(self, settings: LiveSettings, serial: str | None, held: Collection[str] = ()) -> None:
        self._k4a, self._settings = _pyk4a(), settings
        self._device, self.serial = self._find(serial, held)
        try:
            self._device.start()
        except self._k4a.K4AException:
            self.close()
            # pyk4a's exception says nothing: the SDK only logs the depth engine's error.
            cause = f"{_CABLES}. If the SDK's log names the depth engine" if os.environ.get("DISPLAY") else None
            mode = ". A Femto may lack 1536p; try live.color=1080p" if settings.color == "1536p" else ""
            raise UserError(
                f"camera {self.serial} opens, but does not start; {cause or 'DISPLAY is not set'}: {_DISPLAY}{mode}"
            ) from None

    def camera(self) -> Camera:
        try:
            document = self._device.calibration_raw.encode()
        except UnicodeDecodeError as error:  # A Femto's has no closing NUL, so pyk4a reads on past its end.
            document = error.object
        settings = self._settings
        sizes = DEPTH_SIZES[settings.depth_mode], COLOR_SIZES[settings.color]
        return kinect_camera(document, *sizes, settings.fps, f"camera {self.serial}")

    def capture(self) -> Capture | None:
        """None if no depth came within a moment."""
        try:
            capture = self._device.get_capture(timeout=WAIT_MS)
        except self._k4a.K4ATimeoutException:
            return None
        except self._k4a.K4AException:
            raise Lost(f"the camera was disconnected; {_CABLES}") from None
        if (depth := capture.depth) is None or not has_depth(depth):
            return None
        # Copies, because the arrays are the SDK's own buffers, and a frame may outlive the connection.
        decode = None if (color := capture.color) is None else partial(decode_color, color.tobytes())
        return Capture(capture.depth_timestamp_usec / 1e6, depth.copy(), decode)

    def close(self) -> None:
        with suppress(self._k4a.K4AException):
            if self._device.is_running:
                self._device.stop()
            elif self._device.opened:
                self._device.close()

    def _find(self, wanted: str | None, held: Collection[str]) -> tuple[Any, str]:
        k4a, others = self._k4a, set(held)
        if not (count := k4a.connected_device_count()):
            raise UserError(f"no camera is connected; {_CABLES}. A Femto needs Orbbec's K4A wrapper as its libk4a")
        for number in range(count):
            # With thread_safe, pyk4a holds the GIL while it waits for a frame, and nothing else can run.
            device = k4a.PyK4A(self._config(), device_id=number, thread_safe=False)
            with suppress(k4a.K4AException):
                device.open()
                if is_wanted(serial := device.serial, wanted):
                    return device, serial
                others.add(serial)
            if device.opened:
                device.close()
        if len(others) >= count:
            raise UserError(
                f"camera {wanted} is not connected, only {', '.join(sorted(others))}; check its cables, or the serial"
            )
        raise UserError(
            f"{f'camera {wanted}' if wanted else 'the camera'} cannot be opened; close any other program that uses it "
            "(k4aviewer, another 'rgbdgpu live'), or install the SDK's udev rules so that this user may open it"
        )

    def _config(self) -> Any:
        k4a, settings = self._k4a, self._settings
        return k4a.Config(
            color_resolution=k4a.ColorResolution[
                "OFF" if settings.color == "none" else f"RES_{settings.color.upper()}"
            ],
            color_format=k4a.ImageFormat.COLOR_MJPG,  # The camera's own: it is decoded only if somebody is in view.
            depth_mode=k4a.DepthMode[settings.depth_mode.upper()],
            camera_fps=k4a.FPS[f"FPS_{settings.fps}"],
            synchronized_images_only=False,  # Or depth would stop whenever colour does.
        )


def _pyk4a() -> Any:
    try:
        return import_module("pyk4a")
    except ModuleNotFoundError:
        raise UserError(
            f"pyk4a is not installed; install {_SDK}, and then the extra kinect (pip install pyk4a). "
            "To try this without a camera, add --replay RECORDING"
        ) from None
    except ImportError:
        raise UserError(f"pyk4a cannot load libk4a; install {_SDK}, or add its folder to LD_LIBRARY_PATH") from None
