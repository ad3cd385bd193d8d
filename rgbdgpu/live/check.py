"""Check a live camera's calibration once people have passed, off the thread that tracks."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from pathlib import Path
from typing import Self

import cv2

from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.calibrate.walkers.ruler import NOBODY
from rgbdgpu.calibrate.walkers.sampling import BURST
from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose

_SPAN = BURST[-1] + 1
_BURST_S, _BURSTS, _CHECK_S = 0.5, 40, 4.0
_WIDTH_PX = 160
EVIDENCE_S = _BURST_S * _BURSTS + _CHECK_S
"""A verdict rests on frames that are at most about this old."""


class Film:
    """The latest bursts of a feed, as footage for a survey. It is in memory only."""

    def __init__(self, path: Path, camera: Camera, interval_s: float, most: int) -> None:
        self.path, self.camera, self._interval_s = path, camera, interval_s
        self._bursts, self._added = deque[tuple[int, list[Frame]]](maxlen=most), 0

    def __len__(self) -> int:
        return _SPAN * len(self._bursts)

    @property
    def is_full(self) -> bool:
        return len(self._bursts) == self._bursts.maxlen

    def add(self, frame: Frame) -> None:
        if not self._bursts or frame.time_s >= self._bursts[-1][1][0].time_s + self._interval_s:
            self._bursts.append((self._added, []))
        for first, frames in self._bursts:
            if self._added - first in BURST:
                frames.append(frame)
        self._added += 1

    def snapshot(self) -> Self:
        film = copy(self)
        film._bursts = deque((first, list(frames)) for first, frames in self._bursts)
        return film

    def sample(self, count: int) -> list[Frame]:
        numbers = sorted({step * len(self._bursts) // count for step in range(count)}) if self._bursts else []
        firsts = ((_SPAN * number, self._bursts[number][1][0]) for number in numbers)
        return [Frame(index, frame.time_s, frame.depth, frame.load_color) for index, frame in firsts]

    def burst(self, index: int, offsets: Sequence[int]) -> list[Frame]:
        """The one that holds that index. `offsets` must be the start of `BURST`."""
        return self._bursts[index // _SPAN][1][: len(offsets)]


class LiveCheck:
    """Every few seconds it surveys the last twenty, until people have verified the pose. A knock begins it anew."""

    def __init__(self, path: Path, camera: Camera, settings: Settings, verdict: Verdict, origin: object) -> None:
        """`verdict` holds until people have passed. `origin` is where the pose comes from."""
        self.verdict, self._path, self._settings, self._origin = verdict, path, settings, origin
        self._camera = camera.replace(depth=camera.depth.shrunk(max(camera.depth.width // _WIDTH_PX, 1)))
        self._pool, self._due_s = ThreadPoolExecutor(1, "check"), 0.0
        self._pose: Pose | None = None
        self._pending: Future[Verdict] | None = None
        self._is_settled = verdict.state == "verified"

    def add(self, frame: Frame, pose: Pose) -> None:
        """A frame on the feed's own clock, and the pose that it is tracked with."""
        if pose is not self._pose and pose != self._pose:
            self._film = Film(self._path, self._camera, _BURST_S, _BURSTS)
            self._is_settled &= self._pose is None
            self._pose, self._pending, self._due_s = pose, None, frame.time_s + _CHECK_S
        if self._is_settled:
            return
        lens = self._camera.depth
        small = cv2.resize(frame.depth, (lens.width, lens.height), interpolation=cv2.INTER_NEAREST_EXACT)
        self._film.add(Frame(frame.index, frame.time_s, small))
        if self._pending and self._pending.done():
            verdict, self._pending = self._pending.result(), None
            if not verdict.reason.startswith(NOBODY.reason):
                self.verdict, self._is_settled = verdict, verdict.state == "verified"
        if not self._pending and frame.time_s >= self._due_s:
            self._pending = self._pool.submit(self._survey, self._film.snapshot(), pose)
            self._due_s = frame.time_s + _CHECK_S

    def _survey(self, film: Film, pose: Pose) -> Verdict:
        return Survey(film, self._settings.calibrate, self._settings.watch).settle(pose, self._origin).verdict
