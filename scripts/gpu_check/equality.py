"""Both backends give the same bits."""

from collections.abc import Sequence
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np

from rgbdgpu.compute import frame_by_frame
from rgbdgpu.core.frames import Detections
from rgbdgpu.detect import Detector
from rgbdgpu.detect.liu import Capacity
from scripts.gpu_check.rig import DETECTORS, MOUNTS, Failed, Rig, film, permissive


def simulator(rig: Rig) -> str:
    for mount in list(MOUNTS)[: 1 if rig.small else None]:
        ours, theirs = (film(mount, backend, 1, 4 if rig.small else 1).shot(0).frame for backend in (rig.cuda, rig.cpu))
        _require_equal(f"{mount}: depth", ours.depth, theirs.depth)
        _require_equal(f"{mount}: colour", ours.load_color(), theirs.load_color())
    return "depth and colour are equal"


def detector(rig: Rig) -> str:
    batches, compared = (1, 2) if rig.small else (1, 7, rig.cuda.batch_frames), 0
    for mount, name in product(MOUNTS, DETECTORS):
        clip, settings = rig.clip(mount), permissive(name)
        expected = clip.detect(settings, rig.cpu)
        for frames in batches:
            found = clip.detect(settings, rig.batching(frames))
            compared += compare(f"{mount}, detector={name}, batches of {frames}", found, expected)
    return f"{compared} detections and their appearances are equal, in batches of {batches}"


def overflow(rig: Rig) -> str:
    clip, compared = rig.clip(), 0
    for name in DETECTORS:
        with patch("rgbdgpu.detect.detector.FIRST_CAPACITY", Capacity(crowns=2, heads=1)):
            found = clip.detect(permissive(name), rig.batching(2))
        compared += compare(f"detector={name}", found, clip.detect(permissive(name), rig.cpu))
    return f"{compared} detections are equal after buffers that were too small had grown"


def features(rig: Rig) -> str:
    camera, pose, frames = rig.clip()
    for name in DETECTORS:
        settings = permissive(name)
        ours, theirs = (
            Detector(camera, pose, settings, frame_by_frame(backend)).candidates(frames[0])
            for backend in (rig.cuda, rig.cpu)
        )
        _require_equal(f"detector={name}: the candidates' places", ours[0], theirs[0])
        _require_equal(f"detector={name}: the features", ours[1], theirs[1])
    return "training's candidates and features are equal"


def compare(case: str, found: Sequence[Detections], expected: Sequence[Detections]) -> int:
    if all(frame.appearance is None for frame in expected):
        raise Failed(f"{case}: the CPU backend described nobody, so there is nothing to compare")
    for ours, theirs in zip(found, expected, strict=True):
        for name in ("frame", "xy_m", "height_m", "score", "appearance"):
            _require_equal(f"{case}, frame {theirs.frame}: {name}", getattr(ours, name), getattr(theirs, name))
    return sum(map(len, expected))


def _require_equal(what: str, ours: Any, theirs: Any) -> None:
    if np.shape(ours) != np.shape(theirs):
        raise Failed(f"{what} has the shape {np.shape(ours)} on the GPU, but {np.shape(theirs)} on the CPU")
    if not np.array_equal(ours, theirs):
        worst = np.abs(np.subtract(ours, theirs, dtype=float)).max()
        raise Failed(f"{what} differs in {np.sum(ours != theirs)} of {np.size(ours)} values, by up to {worst:.3g}")
