"""Find the moments at which something passes, in a few hundred frames of footage of any length."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from rgbdgpu.calibrate.walkers.bodies import Background, Bodies, Coarse, Grid
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import Camera

BURST = (0, 1, 2, 4, 8, 16)
"""The frames that are compared. Their steps double, since the frame rate is itself in doubt."""

_SCANS, _SCANS_APART = (48, 240), 4
_MOST_BURSTS, _ENOUGH_STIRRED, _MOST_KEPT = 20, 6, 4


class Footage(Protocol):
    path: Path

    @property
    def camera(self) -> Camera: ...

    def __len__(self) -> int: ...

    def sample(self, count: int) -> list[Frame]: ...

    def burst(self, index: int, offsets: Sequence[int]) -> list[Frame]: ...


def passers_by(footage: Footage, first: Frame, end: int) -> tuple[Bodies, list[np.ndarray]]:
    """What passes from the frame `first` up to the index `end`, and a few depth images that show it."""
    grid = Grid(footage.camera.depth)
    background, stirred = _scan(footage, grid, first, end)
    starts = [stirred[step * len(stirred) // _MOST_BURSTS] for step in range(_MOST_BURSTS)] if stirred else []
    if end - first.index > BURST[-1] * _SCANS[0]:  # Whoever was caught once stays for more than one burst.
        starts += [index + step * BURST[-1] for step in (1, -1, 2, -2) for index in stirred]
    starts = [index for index in dict.fromkeys(starts) if first.index <= index < end][:_MOST_BURSTS]
    bursts, kept = [], []
    for number, index in enumerate(sorted(starts)):
        if frames := footage.burst(index, [offset for offset in BURST if index + offset < end]):
            bursts.append([grid.coarse(frame) for frame in frames])
            kept += [frames[0].depth] if number % (1 + len(starts) // (_MOST_KEPT + 1)) == 0 else []
    return Bodies(bursts, background, grid), kept


def _scan(footage: Footage, grid: Grid, first: Frame, end: int) -> tuple[Background, list[int]]:
    """Single frames give the room, and the indices at which something passes. If few do, more are read."""
    read = {first.index: [grid.coarse(first)]}
    for count in _SCANS:
        for index in sorted({first.index + step * (end - first.index) // count for step in range(count)} - set(read)):
            read[index] = [grid.coarse(frame) for frame in footage.burst(index, BURST[:1])]
        indices = [index for index in sorted(read) if read[index]]
        images: list[Coarse] = [read[index][0] for index in indices]
        background = Background(images[:: 1 + len(images) // (_SCANS[0] + 1)])
        stirred = [
            index
            for place, index in enumerate(indices)
            if background.is_stirred(images[place], images[max(place - _SCANS_APART, 0) : place + _SCANS_APART + 1])
        ]
        if len(stirred) >= _ENOUGH_STIRRED:
            break
    return background, stirred
