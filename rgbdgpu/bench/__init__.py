"""Time each stage on one core, beside a peer and the limit, all in the same run."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import cv2

from rgbdgpu.api import Pipeline
from rgbdgpu.bench.crowd import crowd
from rgbdgpu.bench.peers import decode_only, hog_detector
from rgbdgpu.calibrate.motion import MotionMonitor
from rgbdgpu.compute import Backend, Lane, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.core.blocks import DetectionBlock, FrameBlock
from rgbdgpu.core.frames import no_color
from rgbdgpu.core.parallel import Pool, chunks
from rgbdgpu.core.timeline import Step
from rgbdgpu.detect import Detector
from rgbdgpu.pipeline import loop
from rgbdgpu.pipeline.loop import Checkpoint
from rgbdgpu.results import store
from rgbdgpu.results.writer import RunWriter
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.sources import shrink_image

_FRAMES, _HOG_FRAMES, _CROWD_FRAMES, _ROUNDS = 120, 3, 6000, 5


@dataclass(frozen=True)
class Timings:
    """Milliseconds a frame; each is the median of several rounds, in which the stages take turns."""

    about: str
    stages_ms: dict[str, float]
    kernels_ms: dict[str, float]

    def summary(self) -> str:
        ms = self.stages_ms
        rows = [f"{self.about}\n{'':34}ms a frame   frames a second"]
        for stage, time_ms in ms.items():
            rows.append(f"{stage:36}{time_ms:8.3f}{1000 / time_ms:18,.0f}")
            if stage == "detect":
                rows += [f"  {kernel:34}{kernel_ms:8.3f}" for kernel, kernel_ms in self.kernels_ms.items()]
        if "HOG" in ms:
            rows.append(f"the detector is {ms['HOG'] / ms['detect']:.0f} times as fast as HOG")
        rows.append(
            f"end to end takes {ms['end to end'] / ms['decoding alone, by OpenCV']:.2f} times as long as decoding alone"
        )
        return "\n".join(rows)


def measure(path: Path | None, site: Path | None, settings: Settings) -> Timings:
    """On the first frames of a recording, or of a simulated shop."""
    cv2.setNumThreads(1)
    settings = settings.replace(threads=1)
    backend = open_backend(settings.backend, 1)
    with TemporaryDirectory() as scratch:
        name = str(path or "a simulated shop")
        if path is None:
            path, brief = Path(scratch, "shop"), settings.simulate.replace(duration_s=_FRAMES / settings.simulate.fps)
            write_recording(Simulation(brief, backend), path)
        pipeline = Pipeline(path, settings, site, backend)
        lens, blocks = pipeline.recording.camera.depth, _first_blocks(pipeline)
        stages, kernels_ms = _stages(pipeline, blocks, Path(scratch))
        rounds = [{stage: _ms_a_frame(work) for stage, work in stages.items()} for _ in range(_ROUNDS + 1)][1:]
    about = f"{name}: {sum(map(len, blocks))} frames of {lens.width}x{lens.height}; backend {backend.description}"
    return Timings(about, {stage: median(times[stage] for times in rounds) for stage in stages}, kernels_ms)


def _first_blocks(pipeline: Pipeline) -> list[FrameBlock]:
    backend = pipeline.backend
    blocks = pipeline.recording.blocks(backend.block_frames, None, 1, backend.host_array)
    return list(filter(len, islice(blocks, -(-_FRAMES // backend.block_frames))))


def _stages(
    pipeline: Pipeline, blocks: list[FrameBlock], scratch: Path
) -> tuple[dict[str, Callable[[], int]], dict[str, float]]:
    """Each stage's work, which gives its number of frames; and the time in each kernel."""
    recording, settings, backend, count = pipeline.recording, pipeline.settings, pipeline.backend, sum(map(len, blocks))
    images = [[block.color(row) for row in range(len(block))] for block in blocks]
    decoded = [
        replace(block, color_loaders=[no_color if image is None else partial(shrink_image, image) for image in own])
        for block, own in zip(blocks, images, strict=True)
    ]
    colored = [image for own in images for image in own if image is not None]
    colored = colored[:: max(len(colored) // _HOG_FRAMES, 1)][:_HOG_FRAMES]
    new_detector = partial(Detector, recording.camera, pipeline.pose, settings.detector, classifier=settings.classifier)
    hog, info, start = hog_detector(), pipeline.info(), Checkpoint(calibration=pipeline.calibration)
    ten = [DetectionBlock.of(some) for some in chunks(crowd(10, _CROWD_FRAMES), backend.block_frames)]

    def read() -> int:
        return sum(map(len, islice(recording.blocks(backend.block_frames, None, 1, backend.host_array), len(blocks))))

    def watch() -> int:
        monitor = MotionMonitor(recording.camera.depth, pipeline.pose, settings.watch)
        return sum(len(monitor.check(block.depth, block.time_s)) for block in blocks)

    def detect(detector: Detector) -> int:
        return sum(len(result()) for result in [detector.submit(block) for block in decoded])

    def track() -> list[Step]:
        return list(loop.track(ten, start, settings.tracker, lambda moves: None, 1 / 30))

    def write(steps: Iterable[Step]) -> int:
        with store.claimed(folder := scratch / "run"), RunWriter(folder, info) as writer:
            for step in steps:
                writer.write(step)
            run = writer.finish().result()
        return run.info.frames_read if run else 0

    def end_to_end() -> int:
        front_end, pool = pipeline.front_end, Pool(backend.lanes)
        detector = front_end.detector(start.calibration, start.front_end, pool)
        detected = loop.detect(islice(front_end.blocks(None), len(blocks)), detector, pool, None, settings.checkpoint_s)
        visibility = partial(front_end.visibility, start.calibration)
        return write(loop.track(detected, start, settings.tracker, visibility, 1 / recording.fps))

    stages: dict[str, Callable[[], int]] = {
        "read depth": read,
        "watch the camera": watch,
        "detect": partial(detect, new_detector(backend)),
        "track ten people": lambda: sum(len(step.found) for step in track()),
        "write ten people": partial(write, track()),
        "end to end": end_to_end,
        "decoding alone, by OpenCV": partial(decode_only, recording.path, count),
    }
    if colored:
        stages["HOG"] = lambda: len([hog.detectMultiScale(image) for image in colored])
    stopwatch = _Stopwatch(backend)
    timed = new_detector(stopwatch)
    for _ in range(2):  # The first pass compiles.
        stopwatch.spent_s.clear()
        detect(timed)
    return stages, {kernel: 1000 * time_s / count for kernel, time_s in stopwatch.spent_s.items()}


def _ms_a_frame(work: Callable[[], int]) -> float:
    started_s = perf_counter()
    frames = work()
    return 1000 * (perf_counter() - started_s) / frames


class _Stopwatch:
    """A backend with one lane, which waits for each kernel and notes its time."""

    lanes = 1

    def __init__(self, backend: Backend) -> None:
        self._backend, self.name, self.description = backend, backend.name, backend.description
        self.block_frames, self.batch_frames = backend.block_frames, backend.batch_frames
        self.host_array = backend.host_array
        self.spent_s: dict[str, float] = defaultdict(float)

    def lane(self) -> Lane:
        lane: Any = self._backend.lane()
        launch = lane.launch

        def timed_launch(kernel: str, /, *sizes: int, **arguments: Any) -> None:
            lane.wait()
            started_s = perf_counter()
            launch(kernel, *sizes, **arguments)
            lane.wait()
            self.spent_s[kernel] += perf_counter() - started_s

        lane.launch = timed_launch
        return lane
