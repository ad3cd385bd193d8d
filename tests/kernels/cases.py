"""Small simulated recordings, and the launches that they cause."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from rgbdgpu.compute import frame_by_frame
from rgbdgpu.core.frames import no_color
from rgbdgpu.detect import Detector
from rgbdgpu.detect.liu import Capacity
from scripts.gpu_check.chains import BRIEF, Clip
from scripts.gpu_check.rig import film, permissive
from tests.kernels.launches import Recorder


class Case(NamedTuple):
    mount: str
    detector: str
    stride: int
    shrink: int
    """How many times smaller than the device's the images are, each way."""
    overflow: bool = False


@cache
def small_recording(mount, shrink, cpu):
    """Camera, pose and eight frames: the fourth has no depth, and the fifth no colour. Every other one votes."""
    simulation = film(mount, cpu, 8, shrink)
    frames = [replace(shot.frame, load_color=cache(shot.frame.load_color)) for shot in simulation]
    frames[3] = replace(frames[3], depth=np.zeros_like(frames[3].depth))
    frames[4] = replace(frames[4], load_color=no_color)
    return simulation.camera, simulation.pose, frames


def tiny_buffers(crowns=3, heads=2):
    return patch("rgbdgpu.detect.detector.FIRST_CAPACITY", Capacity(crowns, heads))


def record(case, cpu, batch_frames, frame_count):
    """The detector's launches, and the one that only training makes."""
    camera, pose, frames = small_recording(case.mount, case.shrink, cpu)
    settings = permissive(case.detector)
    changes = {"spacing_mrad": 1000 * case.stride / camera.depth.fx, "max_depth_m": 5}
    settings = settings.replace(points=settings.points.replace(**changes))
    recorder = Recorder(cpu, batch_frames)
    with tiny_buffers() if case.overflow else tiny_buffers(96, 32):
        list(Detector(camera, pose, settings, recorder).detect(frames[1:][:frame_count]))
    start = len(recorder.launches)
    Detector(camera, pose, settings, frame_by_frame(recorder)).candidates(frames[0])
    return recorder.launches[:start] + recorder.launches[-1:]


def record_raycast(cpu):
    recorder = Recorder(cpu)
    film("time of flight", recorder, 1, 7).shot(0)
    return recorder.launches


@cache
def record_multiview(cpu):
    """Two frames: in the first everybody is new, and in the second they are known."""
    recorder = Recorder(cpu)
    Clip(cpu, 2, 16).detect(recorder, "chain.chains=2", *BRIEF)
    return recorder.launches
