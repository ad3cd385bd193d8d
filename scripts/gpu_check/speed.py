"""Timings of the default detector. They pass whatever the figures."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from rgbdgpu.compute import Backend, Lane, frame_by_frame
from rgbdgpu.config import load_settings
from rgbdgpu.core.blocks import FrameBlock
from rgbdgpu.core.frames import Frame, no_color
from rgbdgpu.core.parallel import Pool
from rgbdgpu.detect import Detector
from rgbdgpu.pipeline.depth_camera import frames_a_block
from scripts.gpu_check.rig import Rig


def throughput(rig: Rig) -> str:
    (camera, pose, _), cuda, settings = rig.clip(), rig.cuda, load_settings().detector
    colored, count = _block(rig), 2 if rig.small else 64
    plain = replace(colored, color_loaders=[no_color] * len(colored))
    on_device = cuda.lane().array(plain.depth)

    def frames_per_s(backend: Backend, block: FrameBlock) -> float:
        pool = Pool(backend.lanes)
        detector = Detector(camera, pose, settings, backend, pool=pool)

        def detect() -> None:
            list(pool.results(detector.submit(block) for _ in range(count)))

        detect()
        return count * len(block) / median(_times_s(rig, detect))

    def copy_only(lane: Lane) -> None:
        lane.send(plain.depth)
        lane.wait()

    def already_sent(lane: Lane, values: np.ndarray) -> Any:
        return on_device if values.shape == plain.depth.shape else type(lane).send(lane, values)

    resident = frames_per_s(_with_lanes(cuda, send=already_sent), plain)
    pinned, whole = frames_per_s(cuda, plain), frames_per_s(cuda, colored)
    copied = len(plain) / median(_times_s(rig, partial(copy_only, cuda.lane())))
    return (
        f"frames a second at {camera.depth.width}x{camera.depth.height} on {cuda.description}\n"
        f"{resident:9,.0f} with the depth on the device\n"
        f"{pinned:9,.0f} with the depth in pinned memory: {pinned / copied:.0%} of the copy rate\n"
        f"{copied:9,.0f} copying the depth alone: {copied * plain.depth[0].nbytes / 1e9:.1f} GB/s\n"
        f"{whole:9,.0f} from pinned memory, with decoded colour and appearance"
    )


def latency(rig: Rig) -> str:
    camera, pose, frames = rig.clip()
    detector, endless = Detector(camera, pose, load_settings().detector, frame_by_frame(rig.cuda)), cycle(frames)
    blocks = (FrameBlock.of([frame], camera.depth.shape, 1 / camera.fps, rig.cuda.host_array) for frame in endless)
    list(detector.detect(frames))
    times_ms = 1000 * np.array(_times_s(rig, lambda: detector.submit(next(blocks))()))
    return f"one frame with colour takes {np.median(times_ms):.2f} ms; 99% take under {np.quantile(times_ms, 0.99):.2f}"


def kernels(rig: Rig) -> str:
    import cupy

    (camera, pose, _), block, spans, times_us = rig.clip(), _block(rig), [], Counter[str]()

    def timed_launch(lane: Any, kernel: str, /, *sizes: int, **arguments: Any) -> None:
        start = lane.stream.record(cupy.cuda.Event())
        type(lane).launch(lane, kernel, *sizes, **arguments)
        spans.append((kernel, start, lane.stream.record(cupy.cuda.Event())))

    backend = _with_lanes(rig.cuda, launch=timed_launch)
    detector = Detector(camera, pose, load_settings().detector, backend, pool=Pool(1))
    detector.submit(block)()
    spans.clear()
    runs = len(_times_s(rig, lambda: detector.submit(block)()))
    for kernel, start, end in spans:
        end.synchronize()
        times_us[kernel] += 1000 * cupy.cuda.get_elapsed_time(start, end)
    rows = (f"{time_us / runs / len(block):9.2f} {kernel}" for kernel, time_us in times_us.most_common())
    return "\n".join([f"microseconds a frame in batches of {len(block)}, with any wait for the launch", *rows])


def _with_lanes(backend: Backend, **methods: Callable[..., Any]) -> Backend:
    """A copy whose lanes have these methods in place of their own."""

    def lane() -> Lane:
        own = backend.lane()
        vars(own).update({name: partial(method, own) for name, method in methods.items()})
        return own

    changed: Any = copy(backend)
    changed.lane = lane
    return changed


def _block(rig: Rig) -> FrameBlock:
    camera, cuda = rig.clip().camera, rig.cuda
    frames = _looped(rig, frames_a_block([camera], load_settings(), cuda))
    return FrameBlock.of(frames, camera.depth.shape, 1 / 30, cuda.host_array)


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
