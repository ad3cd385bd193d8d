"""A simulated shop with a mannequin, where some shoppers loiter on a counting line. It is filmed while tracked."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rgbdgpu import load_settings
from rgbdgpu.geometry.site import Site
from rgbdgpu.simulate import Actor, Scene
from rgbdgpu.simulate.actor import STEP_S
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.looks import random_look
from rgbdgpu.simulate.routes import Routes, Spot
from rgbdgpu.simulate.scene import random_scene
from rgbdgpu.simulate.view import FieldOfView
from rgbdgpu.simulate.visitor import Visitor

DURATION_S, FPS, PEOPLE = 1200, 10, 6
_AISLE_Y_M, _LOITERING_SHARE, _COUPLE_SHARE = 3.6, 0.15, 0.25
SITE = Site(
    lines={"aisle": ((-1.6, _AISLE_Y_M), (1.4, _AISLE_Y_M)), "middle": ((0.3, 1.8), (0.3, 4.8))},
    zones={
        "front": ((-1.3, 2.0), (1.2, 2.0), (1.2, 3.2), (-1.3, 3.2)),
        "back": ((-1.5, 4.0), (1.3, 4.0), (1.3, 5.4), (-1.5, 5.4)),
    },
)


class _Loiterer(Visitor):
    def shop(self, alone: bool) -> Iterator[None]:
        """First they spend 15 to 45 s on the aisle's line, shifting up to 20 cm to either side of it."""
        dice = self._dice
        spot = Spot(dice(-1.0, 1.0), _AISLE_Y_M, dice.within(math.pi))
        if self._routes.shop.clearance_m(spot.xy_m) > 0.5 and (yield from self._walk(spot)):
            yield from self._face_goal()
            until = len(self.history) + dice(15, 45) / STEP_S
            while len(self.history) < until:
                yield from self._slide(spot.xy_m + np.array([dice.within(0.1), dice.within(0.2)]))
                yield from [None] * round(dice(0.5, 2.5) / STEP_S)
        yield from super().shop(alone)


def scene(seed: int) -> Scene:
    chosen = (f"seed={seed}", f"duration_s={DURATION_S}", f"fps={FPS}", "people=0", "mannequins=1")
    empty = random_scene(load_settings(*(f"simulate.{setting}" for setting in chosen)).simulate)
    setup, dice = empty.setup, Dice(seed, "crowd")
    routes = Routes(dice, setup.shop, FieldOfView(setup.camera.depth, setup.pose))
    return replace(empty, actors=(*_shoppers(dice, routes), *empty.actors), site=SITE)


def _shoppers(dice: Dice, routes: Routes) -> Iterator[Actor]:
    crowd: list[Visitor] = []
    behaviours: dict[Visitor, Iterator[None]] = {}

    def admit(kind: type[Visitor], door: Spot, child: bool = False) -> Visitor | None:
        if routes.shop.clearance_m(door.xy_m) < 0.35 or any(math.dist(door[:2], v.xy_m) < 0.55 for v in crowd):
            return None
        look = random_look(dice, child)
        crowd.append(kind(dice, replace(look, load="none") if look.load == "trolley" else look, door, routes, crowd))
        return crowd[-1]

    last = round(DURATION_S / STEP_S) + 1
    for step in range(last + 1):
        kind, door = _Loiterer if dice.chance(_LOITERING_SHARE) else Visitor, dice.choice(routes.doors)
        if dice.chance(0.04 * (PEOPLE - len(crowd))) and (leader := admit(kind, door)):
            couple = kind is Visitor and dice.chance(_COUPLE_SHARE)
            companion = admit(Visitor, door._replace(x_m=door.x_m + 0.6), dice.chance(0.35)) if couple else None
            behaviours[leader] = leader.shop(alone=not companion)
            if companion:
                behaviours[companion] = companion.accompany(leader)
        for visitor in list(crowd):
            if step < last and next(behaviours[visitor], StopIteration) is not StopIteration:
                visitor.record()
                continue
            crowd.remove(visitor)
            if len(visitor.history) > 1:
                yield Actor(visitor.look, STEP_S * np.arange(step - len(visitor.history), step), visitor.history)
