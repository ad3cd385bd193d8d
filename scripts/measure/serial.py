"""Serial host time: the work on a frame that no other thread and no GPU can take over.

The pipeline runs on one thread, in blocks and batches of the size that the CUDA backend takes, and a timer samples it.
Two kinds of sample are serial. One falls in the main thread's work, the compiled tracker included. The other falls in
the work of the reader pool or of a lane, while that holds Python's global interpreter lock (GIL).
"""

import ctypes
import signal
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np

from rgbdgpu import Pipeline, load_settings
from rgbdgpu.compute.compiler import Compiler
from rgbdgpu.compute.cpu import CpuBackend
from rgbdgpu.detect import Detector
from rgbdgpu.sources.recording import Recording

_INTERVAL_S = 0.0002
# A handler in Python would run only once the GIL is taken.
_SAMPLER = """
#include <csignal>
static int (*holds_gil)();
extern "C" {
volatile long in_pool, samples[3];  // on the main thread; in a pool with the GIL; and without it
void install(int (*check)()) {
    holds_gil = check;
    std::signal(SIGALRM, [](int) { samples[in_pool ? 2 - holds_gil() : 0] += 1; });
}
}
"""


class _LikeCuda(CpuBackend):
    host_array: Any = staticmethod(cache(np.empty))  # CuPy too uses a block's pinned memory again.

    def __init__(self) -> None:
        super().__init__(1)
        self.block_frames = self.batch_frames = 64


def serial_us(recording: Path, run: Path) -> tuple[float, float]:
    """Each kind's time for a frame, from the first block to the last, and so without start-up."""
    sampler = ctypes.CDLL(str(Compiler().cached("sampler", _SAMPLER)))
    in_pool, samples = ctypes.c_long.in_dll(sampler, "in_pool"), (ctypes.c_long * 3).in_dll(sampler, "samples")
    pipeline, marks = Pipeline(recording, load_settings("threads=1"), backend=_LikeCuda()), list[tuple[float, ...]]()

    def pooled(work: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            in_pool.value = 1
            result = work(*arguments)
            in_pool.value = 0
            return result

        return call

    def mark(frame: int) -> None:
        marks.append((frame, process_time(), *samples))

    sampler.install(ctypes.pythonapi.PyGILState_Check)
    with (
        patch.object(Recording, "_read", pooled(Recording._read)),
        patch.object(Detector, "_detect_block", pooled(Detector._detect_block)),
    ):
        signal.setitimer(signal.ITIMER_REAL, _INTERVAL_S, _INTERVAL_S)
        try:
            pipeline.save(run, overwrite=True, progress=mark)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    frames, time_s, *counts = np.subtract(marks[-1], marks[0])
    main_us, gil_us, _ = 1e6 * time_s / frames * np.divide(counts, sum(counts))
    return main_us, gil_us
