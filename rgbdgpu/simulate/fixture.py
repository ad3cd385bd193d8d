"""A piece of furniture, placed on the floor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rgbdgpu.geometry.pose import transform
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.solids import Pen, extents, moved, placement

HEADROOM_M = 2.05


class Seat(NamedTuple):
    x_m: float
    y_m: float
    heading: float
    height_m: float
    entry_m: tuple[float, float] = (0.0, 0.65)
    """Where one stands before sitting down: to the right of the seat, and ahead of it."""

    @property
    def entry(self) -> np.ndarray:
        return transform(placement(self.x_m, self.y_m, yaw=self.heading), np.array([*self.entry_m, 0]))[:2]


Design = Callable[[Pen, Dice], list[Seat] | None]
"""Draws one kind of furniture round the origin, with its front to +y, and gives its seats."""


@dataclass(frozen=True)
class Fixture:
    own_solids: np.ndarray
    own_seats: tuple[Seat, ...] = ()
    x_m: float = 0.0
    y_m: float = 0.0
    yaw: float = 0.0

    @classmethod
    def make(cls, design: Design, dice: Dice) -> Self:
        pen = Pen()
        seats = design(pen, dice)
        return cls(pen.solids(), tuple(seats or ()))

    def at(self, x_m: float, y_m: float, yaw: float = 0.0) -> "Fixture":
        return Fixture(self.own_solids, self.own_seats, x_m, y_m, yaw)

    @cached_property
    def frame(self) -> np.ndarray:
        return placement(self.x_m, self.y_m, yaw=self.yaw)

    @cached_property
    def box_m(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high corner, in the fixture's own frame."""
        low, high = extents(self.own_solids)
        return low.min(axis=0), high.max(axis=0)

    @property
    def solids(self) -> np.ndarray:
        return moved(self.own_solids, self.frame)

    @property
    def seats(self) -> list[Seat]:
        places = [transform(self.frame, np.array([seat.x_m, seat.y_m, 0])) for seat in self.own_seats]
        pairs = zip(self.own_seats, places, strict=True)
        return [seat._replace(x_m=x, y_m=y, heading=seat.heading + self.yaw) for seat, (x, y, _) in pairs]

    def obstacles(self) -> np.ndarray:
        """The floor rectangles (n, 4, 2) of the solids that one cannot walk under."""
        low, high = extents(self.own_solids)
        low, high = (corner[low[:, 2] < HEADROOM_M] for corner in (low, high))
        corners = np.where(np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], bool), high[:, None], low[:, None])
        return transform(self.frame, corners)[..., :2]

    def beside(self, dice: Dice, gap_m: float) -> tuple[float, float, float]:
        """A place `gap_m` off one of its sides, and the heading that faces the fixture from there."""
        (left, back, _), (right, front, _) = self.box_m
        x, y = dice(left, right), dice(back, front)
        sides = [(x, back - gap_m), (right + gap_m, y), (x, front + gap_m), (left - gap_m, y)]
        (side,) = dice.choices(range(4), [right - left, front - back] * 2)
        x, y, _ = transform(self.frame, np.array([*sides[side], 0]))
        return x, y, self.yaw + side * np.pi / 2
