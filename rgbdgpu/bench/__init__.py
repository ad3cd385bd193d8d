"""Time each stage on one core, beside a peer and the limit, all in the same run."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import cv2

from rgbdgpu.bench.crowd import crowd
from rgbdgpu.bench.peers import decode_only, hog_detector
from rgbdgpu.compute import Backend, Lane, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.detect import Detector
from rgbdgpu.geometry.watch import Watch
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.results.tables import write_part
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.sources import Frame, shrink_image
from rgbdgpu.track import link

_FRAMES, _HOG_FRAMES, _CROWD_FRAMES, _ROUNDS = 120, 3, 1500, 5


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
        lens, frames = pipeline.recording.camera.depth, list(islice(pipeline.recording, _FRAMES))
        stages, kernels_ms = _stages(pipeline, frames, Path(scratch))
        rounds = [{stage: _ms_a_frame(work) for stage, work in stages.items()} for _ in range(_ROUNDS + 1)][1:]
    about = f"{name}: {len(frames)} frames of {lens.width}x{lens.height}; backend {backend.description}"
    return Timings(about, {stage: median(times[stage] for times in rounds) for stage in stages}, kernels_ms)


def _stages(
    pipeline: Pipeline, frames: list[Frame], scratch: Path
) -> tuple[dict[str, Callable[[], int]], dict[str, float]]:
    """Each stage's work, which gives its number of frames; and the time in each kernel."""
    recording, settings, count = pipeline.recording, pipeline.settings, len(frames)
    images = [frame.load_color() for frame in frames]
    decoded = [
        f if i is None else replace(f, load_color=partial(shrink_image, i)) for f, i in zip(frames, images, strict=True)
    ]
    colored = [image for image in images if image is not None]
    colored = colored[:: max(len(colored) // _HOG_FRAMES, 1)][:_HOG_FRAMES]
    new_detector = partial(Detector, recording.camera, pipeline.pose, settings.detector, classifier=settings.classifier)
    detector, hog, ten = new_detector(pipeline.backend), hog_detector(), crowd(10, _CROWD_FRAMES)
    tracked = list(link(ten, settings.tracker))

    def watch() -> int:
        watcher = Watch(recording.camera.depth, pipeline.pose, settings.watch)
        return len([watcher.check(frame.depth, frame.time_s) for frame in frames])

    def write() -> int:
        write_part(scratch, 0, tracked)
        return len(tracked)

    def end_to_end() -> int:
        watcher = Watch(recording.camera.depth, pipeline.pose, settings.watch)
        steady = (f for f in islice(recording.frames(threads=1), count) if watcher.check(f.depth, f.time_s))
        write_part(scratch, 0, list(link(detector.detect(steady), settings.tracker)))
        return count

    stages: dict[str, Callable[[], int]] = {
        "read depth": lambda: sum(1 for _ in islice(recording.frames(threads=1), count)),
        "watch the camera": watch,
        "detect": lambda: sum(1 for _ in detector.detect(decoded)),
        "track ten people": lambda: sum(1 for _ in link(ten, settings.tracker)),
        "write ten people": write,
        "end to end": end_to_end,
        "decoding alone, by OpenCV": partial(decode_only, recording.path, count),
    }
    if colored:
        stages["HOG"] = lambda: len([hog.detectMultiScale(image) for image in colored])
    stopwatch = _Stopwatch(pipeline.backend)
    timed = new_detector(stopwatch)
    for _ in range(2):  # The first pass compiles.
        stopwatch.spent_s.clear()
        list(timed.detect(decoded))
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
        self.batch_frames = backend.batch_frames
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
