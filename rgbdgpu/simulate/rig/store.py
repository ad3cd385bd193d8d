"""A hall with shoppers who come and go, as large as their number needs."""

import math
from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate.crowd import roam
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.rig.hall import Hall, RigScene, seen_twice
from rgbdgpu.simulate.rig.islands import islands
from rgbdgpu.simulate.routes import Routes, Spot
from rgbdgpu.simulate.settings import SimulateSettings

_LEAST_M2, _M2_A_PERSON = 48.0, 4.5


def random_store(settings: SimulateSettings) -> RigScene:
    """Neither the shop nor the shoppers depend on the number of cameras."""
    dice, floor_m2 = Dice(settings.seed, "store"), max(_LEAST_M2, _M2_A_PERSON * settings.people)
    depth_m = round(math.sqrt(0.75 * floor_m2), 1)
    hall = Hall(round(floor_m2 / depth_m, 1), depth_m, 2 + depth_m / 7, door_x_m=0, door_width_m=2.0)
    views = hall.views(Dice(settings.seed, "cameras"), settings.cameras)
    before_door_m = (hall.width_m / 2, depth_m - 0.6)
    shop = hall.shop(dice, islands(dice, (-hall.width_m / 2, 0), before_door_m, settings.fixtures))
    routes = Routes(dice, shop, _Floor(hall, views[:2]))
    # The lobby is one-way, or a crowd would jam it.
    routes.entries, routes.doors = ([Spot(*hall.backstage(side, y_m)) for y_m in (0.6, 1.3)] for side in (-1, 1))
    return RigScene(
        shop,
        views,
        tuple(roam(dice, routes, settings.people, settings.duration_s, present=1.0)),
        settings.duration_s,
        hall.site,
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
