"""Building and launching. Neither CuPy nor ctypes checks a launch's arguments, so `Kernel.bind` must."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rgbdgpu.compute.compiler import Compiler
from rgbdgpu.compute.kernel import load_kernel

COUNTERS = np.zeros((2, 4), np.int32)


def test_arguments_come_in_the_kernel_s_order_and_numbers_in_its_types():
    words, counters = load_kernel("clear").bind({"counters": COUNTERS, "words": 4})
    assert type(words) is np.int32 and counters is COUNTERS


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"words": 4}, r"missing or unknown arguments \['counters'\]"),
        ({"words": 4, "counters": COUNTERS, "frames": 1}, r"missing or unknown arguments \['frames'\]"),
        ({"words": 4.0, "counters": COUNTERS}, "words must be one int"),
        ({"words": COUNTERS, "counters": COUNTERS}, "words must be one int"),
        ({"words": 4, "counters": np.int32(0)}, "counters must be a contiguous array of int"),
        ({"words": 4, "counters": COUNTERS.astype(np.int64)}, "counters must be a contiguous array of int"),
        ({"words": 4, "counters": COUNTERS.astype(">i4")}, "counters must be a contiguous array of int"),
        ({"words": 4, "counters": COUNTERS[:, :2]}, "counters must be a contiguous array of int"),
        ({"words": 4, "counters": COUNTERS.T}, "counters must be a contiguous array of int"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(TypeError, match=f"clear: {message}"):
        load_kernel("clear").bind(arguments)


def test_a_number_that_does_not_fit_is_refused():
    with pytest.raises(OverflowError):
        load_kernel("clear").bind({"words": 2**31, "counters": COUNTERS})


def test_threads_may_all_build_one_library_at_its_first_use(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compiler, source = Compiler(), 'extern "C" int answer() { return 42; }'
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: ctypes.CDLL(compiler.cached("answer", source)).answer(), range(4))
    assert list(answers) == [42] * 4
