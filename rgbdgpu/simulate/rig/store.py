"""A hall with shoppers who come and go, as large as their number needs."""

import math
from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate import shopfittings
from rgbdgpu.simulate.crowd import roam
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.rig.hall import Hall, RigScene, seen_twice
from rgbdgpu.simulate.routes import Routes, Spot
from rgbdgpu.simulate.settings import SimulateSettings

_LEAST_M2, _M2_A_PERSON, _M2_A_FIXTURE = 48.0, 4.5, 20.0
_AISLE_M, _TALLEST_M = 1.2, 1.5
_DESIGNS = (shopfittings.shelves, shopfittings.display_table, shopfittings.counter)


def random_store(settings: SimulateSettings) -> RigScene:
    """Neither the shop nor the shoppers depend on the number of cameras."""
    dice, floor_m2 = Dice(settings.seed, "store"), max(_LEAST_M2, _M2_A_PERSON * settings.people)
    depth_m = round(math.sqrt(0.75 * floor_m2), 1)
    hall = Hall(round(floor_m2 / depth_m, 1), depth_m, 2 + depth_m / 7, door_x_m=0, door_width_m=2.0)
    views = hall.views(Dice(settings.seed, "cameras"), settings.cameras)
    shop = hall.shop(dice, _islands(dice, hall, min(settings.fixtures, int(floor_m2 / _M2_A_FIXTURE))))
    routes = Routes(dice, shop, _Floor(hall, views[:2]))
    routes.doors = [Spot(*hall.backstage(side, behind_m)) for side in (-1, 1) for behind_m in (0.6, 1.3)]
    return RigScene(
        shop, views, tuple(roam(dice, routes, settings.people, settings.duration_s)), settings.duration_s, hall.site
    )


@dataclass(frozen=True)
class _Floor:
    """Shoppers have their errands inside the hall, in sight of two cameras."""

    hall: Hall
    views: tuple[Viewpoint, ...]

    def sees(self, points_m: np.ndarray, margin_m: float, range_m: float) -> np.ndarray:
        return seen_twice(self.views, points_m) & self.sees_anyone_at(points_m[..., :2], -1.0)

    def sees_anyone_at(self, xy_m: np.ndarray, margin_m: float) -> np.ndarray:
        return xy_m[..., 1] < self.hall.depth_m + margin_m


def _islands(dice: Dice, hall: Hall, count: int) -> list[Fixture]:
    """Furniture that one can see a head over, with an aisle all round it."""
    fixtures: list[Fixture] = []
    boxes_m: list[tuple[np.ndarray, np.ndarray]] = []
    for _ in range(40 * count):
        if len(fixtures) == count:
            break
        fixture = Fixture.make(_DESIGNS[len(fixtures) % len(_DESIGNS)], dice)
        fixture = fixture.at(dice.within(hall.width_m / 2), dice(0, hall.depth_m), dice.randrange(4) * math.pi / 2)
        corners_m = fixture.obstacles().reshape(-1, 2)
        low_m, high_m = corners_m.min(axis=0) - _AISLE_M / 2, corners_m.max(axis=0) + _AISLE_M / 2
        inside = max(-low_m[0], high_m[0]) < (hall.width_m - _AISLE_M) / 2 and low_m[1] > _AISLE_M / 2
        apart = all(
            (low_m > other_high_m).any() or (high_m < other_low_m).any() for other_low_m, other_high_m in boxes_m
        )
        if inside and high_m[1] < hall.depth_m - _AISLE_M and apart and fixture.box_m[1][2] < _TALLEST_M:
            fixtures.append(fixture)
            boxes_m.append((low_m, high_m))
    return fixtures
