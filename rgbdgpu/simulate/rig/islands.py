"""Furniture that one can see a head over, with an aisle all round it."""

import math

import numpy as np

from rgbdgpu.geometry.site import Point
from rgbdgpu.simulate import shopfittings
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture

_M2_A_FIXTURE, _AISLE_M, _TALLEST_M, _TRIES = 18.0, 1.2, 1.5, 40
_DESIGNS = (shopfittings.shelves, shopfittings.display_table, shopfittings.counter)


def islands(dice: Dice, low_m: Point, high_m: Point, at_most: int) -> list[Fixture]:
    """On the floor between two corners."""
    count = min(at_most, int(np.subtract(high_m, low_m).prod() / _M2_A_FIXTURE))
    fixtures: list[Fixture] = []
    for _ in range(_TRIES * count):
        fixture = Fixture.make(_DESIGNS[len(fixtures) % len(_DESIGNS)], dice)
        fixture = fixture.at(dice(low_m[0], high_m[0]), dice(low_m[1], high_m[1]), dice.randrange(4) * math.pi / 2)
        from_m, to_m = _outline_m(fixture, _AISLE_M)
        inside = (from_m > low_m).all() and (to_m < high_m).all()
        others_m = (_outline_m(other, 0) for other in fixtures)
        apart = all((from_m > end_m).any() or (to_m < start_m).any() for start_m, end_m in others_m)
        if inside and apart and fixture.box_m[1][2] < _TALLEST_M:
            fixtures.append(fixture)
        if len(fixtures) == count:
            break
    return fixtures


def _outline_m(fixture: Fixture, margin_m: float) -> tuple[np.ndarray, np.ndarray]:
    corners_m = fixture.obstacles().reshape(-1, 2)
    return corners_m.min(axis=0) - margin_m, corners_m.max(axis=0) + margin_m
