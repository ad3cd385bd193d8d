"""Timings of the default detector. They pass whatever the figures."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np

from rgbdgpu.config import load_settings
from rgbdgpu.detect import Detector
from rgbdgpu.detect.model import load_model
from rgbdgpu.detect.room import Room
from rgbdgpu.detect.view import make_view
from rgbdgpu.detect.worker import Worker
from rgbdgpu.sources.frame import Frame, no_color
from scripts.gpu_check.rig import Rig


class Batch:
    """One lane, with a batch that it detects again and again."""

    def __init__(self, rig: Rig, frames: list[Frame]) -> None:
        settings, (camera, pose, _) = load_settings().detector, rig.clip()
        self.lane, self._rows = rig.cuda.lane(), slice(len(frames))
        view = make_view(camera, pose, settings, self.lane)
        self._room = Room(self.lane, view, settings.room)
        self._worker = Worker(self.lane, view, settings, load_model(settings), "kernel", len(frames))
        self._worker.load(frames)
        self.on_device()

    def on_device(self) -> None:
        self._worker.compare(self._room)
        self._worker.detect()

    def from_pinned(self) -> None:
        self.lane.upload(self._worker.ensemble._depth, self._rows)
        self.on_device()

    def copy_only(self) -> None:
        self.lane.upload(self._worker.ensemble._depth, self._rows)
        self.lane.wait()


def throughput(rig: Rig) -> str:
    (camera, pose, _), frames = rig.clip(), _looped(rig, rig.cuda.batch_frames)
    batches = [Batch(rig, [replace(frame, load_color=no_color) for frame in frames]) for _ in range(rig.cuda.lanes)]

    def frames_per_s(step: Callable[[Batch], None]) -> float:
        start_s = perf_counter()
        with ThreadPoolExecutor(len(batches)) as pool:
            runs = list(pool.map(lambda batch: _times_s(rig, partial(step, batch)), batches))
        return sum(map(len, runs)) * len(frames) / (perf_counter() - start_s)

    resident, pinned, copied = map(frames_per_s, (Batch.on_device, Batch.from_pinned, Batch.copy_only))
    detector = Detector(camera, pose, load_settings().detector, rig.cuda)
    many = _looped(rig, len(frames) * (1 if rig.small else 64))
    whole = len(many) / median(_times_s(rig, lambda: list(detector.detect(many))))
    return (
        f"frames a second at {camera.depth.width}x{camera.depth.height} on {rig.cuda.description}\n"
        f"{resident:9,.0f} with the depth on the device\n"
        f"{pinned:9,.0f} with the depth in pinned memory: {pinned / copied:.0%} of the copy rate\n"
        f"{copied:9,.0f} copying the depth alone: {copied * frames[0].depth.nbytes / 1e9:.1f} GB/s\n"
        f"{whole:9,.0f} from ordinary arrays, with colour and appearance"
    )


def latency(rig: Rig) -> str:
    camera, pose, frames = rig.clip()
    backend, endless = rig.batching(1), cycle(frames)
    backend.lanes = 1
    detector = Detector(camera, pose, load_settings().detector, backend)
    list(detector.detect(frames))
    times_ms = 1000 * np.array(_times_s(rig, lambda: list(detector.detect([next(endless)]))))
    return f"one frame with colour takes {np.median(times_ms):.2f} ms; 99% take under {np.quantile(times_ms, 0.99):.2f}"


def kernels(rig: Rig) -> str:
    import cupy

    frames = _looped(rig, rig.cuda.batch_frames)
    batch, times_us = Batch(rig, frames), Counter[str]()
    lane: Any = batch.lane
    launch, spans = lane.launch, []

    def timed_launch(kernel: str, /, *sizes: int, **arguments: Any) -> None:
        start = lane.stream.record(cupy.cuda.Event())
        launch(kernel, *sizes, **arguments)
        spans.append((kernel, start, lane.stream.record(cupy.cuda.Event())))

    with patch.object(lane, "launch", timed_launch):
        runs = len(_times_s(rig, batch.on_device))
    for kernel, start, end in spans:
        times_us[kernel] += 1000 * cupy.cuda.get_elapsed_time(start, end)
    rows = (f"{time_us / runs / len(frames):9.2f} {kernel}" for kernel, time_us in times_us.most_common())
    return "\n".join([f"microseconds a frame in batches of {len(frames)}, with any wait for the launch", *rows])


def _looped(rig: Rig, count: int) -> list[Frame]:
    """The clip over and over, at 30 frames a second."""
    frames = islice(cycle(rig.clip().frames), count)
    return [replace(frame, index=index, time_s=index / 30) for index, frame in enumerate(frames)]


def _times_s(rig: Rig, work: Callable[[], object]) -> list[float]:
    """Of each run of the work, in three seconds."""
    ends_s = [perf_counter()]
    while len(ends_s) < 2 or ends_s[-1] - ends_s[0] < (0 if rig.small else 3):
        work()
        ends_s.append(perf_counter())
    return np.diff(ends_s).tolist()
