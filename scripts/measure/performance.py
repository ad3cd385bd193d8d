"""Measure speed and memory, and write the tables of docs/performance.md. It needs Linux, and two idle cores."""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import cv2
import numpy as np

from rgbdgpu import Pipeline
from rgbdgpu.bench.peers import decode_only
from rgbdgpu.compute.cpu import CpuBackend
from rgbdgpu.detect import Detector
from scripts.measure.footage import REAL, looped_truth, simulated
from scripts.measure.loop import looped, looped_mkv
from scripts.measure.page import ROOT, Row, write_table
from scripts.measure.serial import serial_us
from tests.kernels.launches import Recorder
from tests.reference.twins import run_twin

PAGE = ROOT / "docs" / "performance.md"
CLIP = REAL / "lab-queue"
_FRAMES = 4000
_TWENTY_POINTS = "tracker.max_gap_s=2,5,10,30", "tracker.min_score=-0.2,-0.1,0,0.1,0.2"
# The command reports its own peak memory: what `wait4` gives starts from this process's peak.
_MAIN = r"from rgbdgpu.cli import main; code = main(); print('\0', open('/proc/self/status').read()); exit(code)"


class Cost(NamedTuple):
    time_s: float
    peak_mb: float
    output: str


def command(cores: int, *words: object, first_core: int = 0) -> Cost:
    """The whole command, from the start of Python to its end, held to that many cores."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[first_core : first_core + cores]))
    line = ["taskset", "-c", allowed, sys.executable, "-c", _MAIN, *map(str, words), "backend=cpu"]
    compileall.compile_dir(ROOT / "rgbdgpu", quiet=1)  # as an installed package is
    started_s = perf_counter()
    output, _, status = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout.partition("\0")
    return Cost(perf_counter() - started_s, int(status.partition("VmHWM:")[2].split()[0]) / 1024, output)


def stages(work: Path) -> list[Row]:
    timings = json.loads(command(1, "bench", CLIP, "--json").output)
    times_ms, twins_ms = timings["stages_ms"], _twins_ms()
    kernels = [
        {"kernel": k, "ms a frame": ms, "NumPy twin, ms": f"{twins_ms[k]:.2f}"}
        for k, ms in timings["kernels_ms"].items()
    ]
    write_table(PAGE, "kernels", kernels)
    return [
        {
            "stage": stage,
            "ms a frame": ms,
            "frames a second": f"{1000 / ms:,.0f}",
            "times as fast as HOG": f"{times_ms['HOG'] / ms:.0f}" if stage == "detect" else "",
        }
        for stage, ms in times_ms.items()
    ]


def _twins_ms() -> dict[str, float]:
    pipeline = Pipeline(CLIP)
    recorder: Any = Recorder(CpuBackend())
    frames, spent_ms = pipeline.recording.sample(6), defaultdict[str, float](float)
    list(Detector(pipeline.recording.camera, pipeline.pose, pipeline.settings.detector, recorder).detect(frames))
    for launch in recorder.launches:
        arguments, started_s = deepcopy(launch.before), perf_counter()
        run_twin(launch.kernel, launch.frames, arguments)
        spent_ms[launch.kernel] += 1000 * (perf_counter() - started_s) / len(frames)
    return spent_ms


def _long_recordings(work: Path) -> dict[str, Path]:
    kinect = simulated(work / "short.mkv", "sensor=azure_kinect", "fps=30", "duration_s=8")
    return {
        "lab-queue, looped": looped(CLIP, work / "queue", _FRAMES),
        "Kinect MKV with 720p colour, simulated": looped_mkv(kinect, work / "kinect.mkv", _FRAMES),
    }


def whole(work: Path) -> list[Row]:
    return [_beside_decoding(name, path, work) for name, path in _long_recordings(work).items()]


def serial(work: Path) -> list[Row]:
    rows: list[Row] = []
    for name, path in _long_recordings(work).items():
        main_us, gil_us = np.median([serial_us(path, work / "out") for _ in range(3)], axis=0)
        rows.append(
            {
                "recording": name,
                "the main thread, µs": round(main_us),
                "Python in the pools, µs": round(gil_us),
                "frames a second that both allow": f"{round(1e6 / (main_us + gil_us), -2):,.0f}",
            }
        )
    return rows


def _beside_decoding(name: str, path: Path, work: Path) -> Row:
    cv2.setNumThreads(1)

    def track_s(cores: int, first_core: int = 0) -> float:
        return command(
            cores, "track", path, "-o", work / f"out{first_core}", "--overwrite", first_core=first_core
        ).time_s

    def decoding_s() -> float:
        started_s = perf_counter()
        decode_only(path)
        return perf_counter() - started_s

    with ThreadPoolExecutor(2) as pool:
        rounds = [(decoding_s(), track_s(1), track_s(2), max(pool.map(track_s, (1, 1), (0, 1)))) for _ in range(2)]
    alone_s, one_s, two_s, side_by_side_s = map(min, zip(*rounds, strict=True))
    return {
        "recording": name,
        "decoding alone, s": f"{alone_s:.1f}",
        "one core, s": f"{one_s:.1f}",
        "times decoding": f"{one_s / alone_s:.2f}",
        "two cores, s": f"{two_s:.1f}",
        "speed-up": f"{one_s / two_s:.2f}",
        "speed-up of two commands": f"{2 * one_s / side_by_side_s:.2f}",
    }


def sweep(work: Path) -> list[Row]:
    short, frames = simulated(work / "short", "fps=30", "duration_s=15"), 5 * 60 * 30
    recording, truth = looped(short, work / "five-minutes", frames), looped_truth(short, work / "truth.csv", frames)
    rows: list[Row] = []
    for cores in (1, 2):
        one_s = command(cores, "track", recording, "-o", work / "sweep" / "one").time_s
        twenty_s = command(
            cores, "track", recording, "-o", work / "sweep" / "all", "--truth", truth, "-m", *_TWENTY_POINTS
        ).time_s
        shutil.rmtree(work / "sweep")
        rows.append(
            {
                "cores": cores,
                "one run, s": f"{one_s:.1f}",
                "20 points, s": f"{twenty_s:.1f}",
                "times one run": f"{twenty_s / one_s:.2f}",
            }
        )
    return rows


def memory(work: Path) -> list[Row]:
    costs = {
        n: command(2, "track", looped(CLIP, work / f"queue-{n}", n), "-o", work / "out") for n in (10_000, 100_000)
    }
    return [
        {"frames": f"{n:,}", "peak memory, MB": round(cost.peak_mb), "ms a frame": f"{1000 * cost.time_s / n:.2f}"}
        for n, cost in costs.items()
    ]


TABLES: dict[str, Callable[[Path], list[Row]]] = {
    table.__name__: table for table in (stages, whole, serial, sweep, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}; all by default")
    names = parser.parse_args().tables or TABLES
    if not CLIP.is_dir():
        parser.error(f"the real clip is not in {CLIP}")
    if unknown := set(names) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    for name in names:
        with TemporaryDirectory() as scratch:
            write_table(PAGE, name, TABLES[name](Path(scratch)))


if __name__ == "__main__":
    main()
