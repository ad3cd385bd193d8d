"""Measure how well ids are kept in simulated crowds, at each frame rate, and write the table of docs/tracker.md."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from rgbdgpu import load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.frames import Detections, Person
from rgbdgpu.detect import Detector
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.results.evaluation import TrackScores, score_tracks
from rgbdgpu.results.truth import read_truth
from rgbdgpu.simulate import Simulation
from rgbdgpu.simulate.recording import write_truth
from rgbdgpu.simulate.truth import Placed
from rgbdgpu.track import link
from scripts.measure.page import ROOT, Row, write_tables

PAGE = ROOT / "docs" / "tracker.md"
# No setting was chosen on these seeds. The fast rates take most of the time, and so have fewer.
RATES = {seed: (1, 2, 4, 15, 30) if seed < 1002 else (1, 2, 4) for seed in range(1000, 1006)}
_CROWD = "simulate.scene=crowd", "simulate.people=10", "simulate.duration_s=60"
_EVERY_RATE_FPS = 60


def filmed(seed: int, rates: Sequence[int]) -> dict[int, list[tuple[Detections, Sequence[Placed]]]]:
    """For each rate, every frame's detections and truth. A moment that several rates share is filmed once."""
    settings, backend = load_settings(*_CROWD), open_backend("auto")
    simulation = Simulation(settings.simulate.replace(seed=seed, fps=_EVERY_RATE_FPS), backend)
    camera, pose = simulation.camera, simulation.pose
    view = Viewpoint.at("", camera.depth, pose.camera_from_world)
    visibility = VisibilityMap(views=(view,), max_depth_m=settings.detector.points.max_depth_m)
    detectors = {fps: Detector(camera.replace(fps=fps), pose, settings.detector, backend) for fps in rates}
    frames: dict[int, list[tuple[Detections, Sequence[Placed]]]] = {fps: [] for fps in rates}
    for index in range(len(simulation)):
        if due := [fps for fps in rates if index * fps % _EVERY_RATE_FPS == 0]:
            shot = simulation.shot(index)
            frame = replace(shot.frame, load_color=cache(shot.frame.load_color))
            for fps in due:
                (found,) = detectors[fps].detect([replace(frame, index=len(frames[fps]))])
                frames[fps].append((replace(found, visibility=visibility), shot.people))
    return frames


def scored(detections: Iterable[Detections], truth: Path) -> TrackScores:
    rows = [(frame.frame, *person) for frame in link(detections, load_settings().tracker) for person in frame.people]
    return score_tracks(read_truth(truth), pd.DataFrame(rows, columns=["frame", *Person._fields]))


def crowds(work: Path) -> list[Row]:
    scores: dict[int, list[tuple[TrackScores, TrackScores]]] = {}
    for seed, rates in RATES.items():
        for fps, frames in filmed(seed, rates).items():
            write_truth(truth := work / "truth.csv", (people for _, people in frames), None)
            colored = [found for found, _ in frames]
            plain = [replace(found, appearance=None) for found in colored]
            scores.setdefault(fps, []).append((scored(colored, truth), scored(plain, truth)))
    return [
        {
            "frames a second": fps,
            "crowds": len(runs),
            "MOTA": float(np.mean([own.mota or 0 for own, _ in runs])),
            "IDF1": float(np.mean([own.idf1 or 0 for own, _ in runs])),
            "IDF1 without colour": float(np.mean([own.idf1 or 0 for _, own in runs])),
            "tracks": sum(own.found_tracks for own, _ in runs),
            "true tracks": sum(own.truth_tracks for own, _ in runs),
        }
        for fps, runs in scores.items()
    ]


if __name__ == "__main__":
    write_tables(PAGE, {"crowds": crowds}, __doc__)
