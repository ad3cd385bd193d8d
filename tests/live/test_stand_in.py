"""The stand-in, and rgbdgpu's calls, against pyk4a's own Python code.

That is found if pyk4a is installed, or if PYK4A_SOURCE names its unpacked source distribution.
"""

import importlib
import importlib.util
import inspect
import os
import sys
from enum import IntEnum
from unittest.mock import Mock, patch

import numpy as np
import pytest

from rgbdgpu import UserError, load_settings
from rgbdgpu.live.device import Lost
from rgbdgpu.live.k4a import COLOR_SIZES, DEPTH_SIZES, K4aDevice
from tests.live import stand_in

SUCCESS, FAILED, TIMEOUT = range(3)


@pytest.fixture
def real(monkeypatch):
    """pyk4a, with a mock in the place of its C extension."""
    if source := os.environ.get("PYK4A_SOURCE"):
        monkeypatch.syspath_prepend(source)
    elif not importlib.util.find_spec("pyk4a"):
        pytest.skip("pyk4a does not build without its SDK; unpack its source distribution, and set PYK4A_SOURCE")
    with patch.dict(sys.modules, k4a_module=Mock()):
        yield importlib.import_module("pyk4a")


def assert_same_call(ours, theirs):
    """Ours may leave out parameters at the end."""
    ours, theirs = ([(p.name, p.default) for p in inspect.signature(f).parameters.values()] for f in (ours, theirs))
    assert ours == theirs[: len(ours)]


def test_the_stand_in_has_nothing_that_pyk4a_lacks(real):
    ours = {name: part for name, part in vars(stand_in.sdk()).items() if name != "counted_s"}
    assert len(ours) == 10
    for name, part in ours.items():
        theirs = getattr(real, name)
        if inspect.isfunction(part):
            assert_same_call(part, theirs)
        elif issubclass(part, IntEnum):
            assert part.__members__.items() <= theirs.__members__.items()
        elif issubclass(part, Exception):
            assert [base.__name__ for base in part.__mro__] == [base.__name__ for base in theirs.__mro__]
        else:
            for member, value in vars(part).items():
                if isinstance(value, property):
                    assert isinstance(getattr(theirs, member), property)
                elif not member.startswith("_") or (member == "__init__" and name != "PyK4ACapture"):
                    assert_same_call(value, getattr(theirs, member))


def test_every_mode_and_every_outcome_through_pyk4as_own_code(real):
    c, depth = real.k4a_module, np.ones((576, 640), np.uint16)
    for name in ("close", "start_cameras", "start_imu", "stop_cameras", "stop_imu"):
        getattr(c, f"device_{name}").return_value = SUCCESS
    c.device_get_installed_count.return_value, c.device_get_serialnum.return_value = 1, "007"
    c.device_open.return_value = c.device_get_calibration.return_value = SUCCESS, object()
    c.device_get_capture.side_effect = [(result, object()) for result in (SUCCESS, SUCCESS, TIMEOUT, FAILED)]
    c.capture_get_depth_image.side_effect = [(depth, 2_500_000, 0), (None, 0, 0)]
    c.capture_get_color_image.return_value = None, 0, 0
    settings = load_settings("live.fps=15").live

    device = K4aDevice(settings, "007")
    assert c.device_start_cameras.call_args.args[1:7] == (False, 0, 1, 2, 1, False)
    assert device.capture()[::2] == (2.5, None)
    assert device.capture() is device.capture() is None
    with pytest.raises(Lost):
        device.capture()
    device.close()
    for mode, color in zip(DEPTH_SIZES, COLOR_SIZES, strict=True):
        K4aDevice(settings.replace(depth_mode=mode, color=color), None).close()
    c.device_start_cameras.return_value = FAILED
    with pytest.raises(UserError, match="error 204"):
        K4aDevice(settings, None)
    assert c.device_close.call_count == c.device_open.call_count == 6
