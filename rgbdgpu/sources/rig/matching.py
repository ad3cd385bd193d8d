"""Which images of a rig's cameras were taken together."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.sources.numbering import ABSENT, REACH_STEPS, counted, nearest, usual_step
from rgbdgpu.sources.rig.pictures import Pictures

_LEAST_STEPS = 0.3
_MOSTLY = 0.6


class Matches(NamedTuple):
    stamps: np.ndarray
    """Rising, one for each moment at which some camera has an image."""
    places: np.ndarray
    """(cameras, moments): which of the camera's images it is, or ABSENT."""


def matched(stamps: Sequence[np.ndarray]) -> Matches:
    """By equal stamps if the cameras share a clock tick. If not, the slowest camera gets the others' nearest images."""
    start, end = max(own[0] for own in stamps), min(own[-1] for own in stamps)
    values, counts = np.unique(np.concatenate(stamps), return_counts=True)
    common = counts[(start <= values) & (values <= end)]
    distinct = (np.diff(values) >= _LEAST_STEPS * min(map(usual_step, stamps))).all()
    if distinct and (common == len(stamps)).sum() >= _MOSTLY * len(common):
        moments, reach = values, 0.0
    else:
        moments, *others = sorted(stamps, key=usual_step, reverse=True)
        step = usual_step(moments)
        reach = REACH_STEPS * step
        for own in others:
            unmatched = own[nearest(moments, own, reach) == ABSENT]
            _, firsts = np.unique(np.floor((unmatched - unmatched[:1]) / step + 0.25), return_index=True)
            moments = np.union1d(moments, unmatched[firsts])
    return Matches(moments, np.array([nearest(own, moments, reach) for own in stamps]))


def matched_by_name(folders: Sequence[Pictures], rig: Path) -> Matches:
    """The stamps are frame numbers, counted from 0."""
    numbers = [folder.numbers for folder in folders if folder.numbers is not None]
    if len(numbers) < len(folders):
        if len({len(folder) for folder in folders}) > 1:
            counts = ", ".join(f"{folder.path.name} {len(folder)}" for folder in folders)
            raise UserError(
                f"{rig}: the cameras differ in their number of images ({counts}), and the names do not tell which are "
                "missing; name each file by its frame number"
            )
        numbers = [np.arange(len(folder), dtype=float) for folder in folders]
    if max(own[0] for own in numbers) > sorted(own[-1] for own in numbers)[-min(2, len(numbers))]:
        numbers = [own - own[0] for own in numbers]  # Each camera has a counter of its own.
    stamps, places = matched(numbers)
    return Matches(counted(stamps), places)
