"""What a camera sees of the static room from one place, learnt a frame at a time."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from rgbdgpu.geometry.watch.grid import ALIKE, GROSS, Grid, slack
from rgbdgpu.schema import Array

_AVERAGED = 16  # then a cell is fixed, or it would follow a sagging camera
_SURE = 3
_FEW_LESSONS, _MANY_LESSONS = 2, 150


@dataclass(frozen=True)
class Room:
    nearness: Array
    seen: Array
    """How many lessons have agreed with each cell, less those that had no reading there."""
    doubt: Array
    """How many lessons in a row have seen beyond it or, if negative, something in front of it."""

    @classmethod
    def first_seen(cls, nearness: np.ndarray) -> Self:
        return cls(nearness, np.isfinite(nearness).astype(np.int16), np.zeros(nearness.shape, np.int16))

    @property
    def sure(self) -> np.ndarray:
        return self.seen >= _SURE

    @property
    def young(self) -> bool:
        return bool(self.seen.max() < _AVERAGED)

    @property
    def lasting(self) -> np.ndarray:
        """Nearness without the cells that are not yet sure, unless none is."""
        return np.where(self.seen >= min(_SURE, self.seen.max()), self.nearness, np.nan)

    def taught(self, nearness: np.ndarray) -> Self:
        """What is seen through has gone, and is dropped at once. What stands in front takes long to be believed."""
        error = nearness - self.nearness
        slacks = error / slack(self.nearness)
        agrees, beyond, in_front = np.abs(slacks) < 1, slacks < -GROSS, slacks > GROSS
        if np.count_nonzero(in_front) > np.count_nonzero(agrees):  # a screen before the camera is not the room
            in_front[:] = False
        doubt = (np.maximum(self.doubt, 0) + 1) * beyond + (np.minimum(self.doubt, 0) - 1) * in_front
        unproven = (self.seen <= 1) & ~(agrees | in_front)
        # A thin strip along an old outline may be the start of a slow pan, and is kept as evidence of it.
        broad = cv2.morphologyEx(beyond.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        gone = (doubt >= _FEW_LESSONS) & (broad | (self.seen < _AVERAGED))
        new = unproven | gone | (np.abs(doubt) >= _MANY_LESSONS)
        averaged = agrees & (self.seen < _AVERAGED)
        seen = self.seen + averaged - np.isnan(nearness)  # or passers-by would stay where the room gives no reading
        mean = self.nearness.copy()
        np.add(mean, error / np.maximum(seen, 1), out=mean, where=averaged)
        mean[new], seen[new], doubt[new] = nearness[new], np.isfinite(nearness[new]), 0
        return type(self)(mean, seen, doubt)


class Glance:
    """The test that every frame gets: a few comparisons of raw readings with limits worked out beforehand."""

    def __init__(self, room: Room, grid: Grid) -> None:
        self.young, lasting = room.young, room.lasting
        nearness = lasting + np.array([ALIKE, -ALIKE], np.float32)[:, None, None] * slack(lasting)
        # No reading exceeds the limit of an unknown cell.
        self._limits = np.fmin(1 / grid.lens.unit_m / np.fmax(nearness, 1e-6), 65535).astype(np.uint16)
        self._known = int(np.count_nonzero(np.isfinite(lasting))) or 1

    def shares(self, readings: np.ndarray) -> tuple[float, float]:
        """Of the room's cells, those that agree and those that are seen through."""
        near, through = map(np.count_nonzero, readings > self._limits)
        return float((near - through) / self._known), float(through / self._known)
