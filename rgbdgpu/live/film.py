"""Some of a feed's frames, as footage in which to find the floor and check the poses. It is in memory only."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from rgbdgpu.calibrate.walkers.sampling import BURST
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.rig.document import DepthDocument, rig_path
from rgbdgpu.sources.source import Source

_SPAN = BURST[-1] + 1


class Film(Source):
    """The latest bursts of one camera."""

    start_time, site_file, is_resumable = None, None, False

    def __init__(self, path: Path, camera: Camera, interval_s: float, most: int, is_timed: bool = True) -> None:
        """It `is_timed` if the camera itself says when each frame was taken."""
        self.path, self.camera, self._interval_s, self.is_timed = path, camera, interval_s, is_timed
        self._bursts, self._added = deque[tuple[int, list[Frame]]](maxlen=most), 0

    def __len__(self) -> int:
        return _SPAN * len(self._bursts)

    @property
    def fps(self) -> float:
        return self.camera.fps

    @property
    def origin(self) -> str:
        return str(self.path)

    def fingerprint(self) -> str:
        return "live"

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

    def changed_views(self) -> tuple[()]:
        return ()


class RigFile(NamedTuple):
    file: Path
    document: DepthDocument


class RigFilm(Source):
    """A film for each camera, in the place of a `DepthRig`. It is too short to compare them, which `LiveCheck` does."""

    start_time, is_resumable = None, False

    def __init__(self, origin: Path, rig: RigFile, films: list[Film]) -> None:
        self._origin, (self.file, self.document), self.recordings = origin, rig, films
        self.path, self.names = rig_path(rig.file), rig.document.names

    def __len__(self) -> int:
        return max(map(len, self.recordings))

    @property
    def fps(self) -> float:
        return self.recordings[0].fps

    @property
    def origin(self) -> str:
        return str(self._origin)

    def fingerprint(self) -> str:
        return "live"

    def moments(self, count: int) -> tuple[list[float], list[list[np.ndarray | None]]]:
        return [0.0], [[film.sample(1)[0].depth] for film in self.recordings]

    def depths_at(self, camera: int, times_s: Sequence[float]) -> Iterator[np.ndarray | None]:
        return (None for _ in times_s)
