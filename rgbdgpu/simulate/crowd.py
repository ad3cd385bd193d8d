"""Shoppers who come and go."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rgbdgpu.simulate.actor import STEP_S, Actor
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.looks import Look, random_look
from rgbdgpu.simulate.routes import BODY_RADIUS_M, Routes, Spot
from rgbdgpu.simulate.visitor import PERSONAL_SPACE_M, Visitor

_WARM_UP_S = 3.0


def roam(dice: Dice, routes: Routes, people: int, duration_s: float, present: float = 0.75) -> list[Actor]:
    """`people` at a time, where there is room: the share `present` from the start, and one for each leaver."""
    crowd: list[Visitor] = []
    behaviours: dict[Visitor, Iterator[None]] = {}
    actors = []

    def admit(spots: list[Spot]) -> None:
        start = dice.choice(spots)
        if not _has_room(start, routes, crowd):
            return
        leader = Visitor(dice, _shopper(dice, child=False), start, routes, crowd)
        crowd.append(leader)
        beside = start._replace(x_m=start.x_m + 0.6)
        room = _has_room(beside, routes, crowd) and routes.distance_m(start, beside.xy_m[None])[0] < 1
        couple = room and len(crowd) < people and dice.chance(0.3)
        behaviours[leader] = leader.shop(alone=not couple)
        if couple:
            crowd.append(Visitor(dice, _shopper(dice, child=dice.chance(0.35)), beside, routes, crowd))
            behaviours[crowd[-1]] = crowd[-1].accompany(leader)

    def retire(visitor: Visitor, step: int) -> None:
        crowd.remove(visitor)
        del behaviours[visitor]
        if len(visitor.history) > 1:
            times_s = STEP_S * np.arange(step - len(visitor.history), step)
            actors.append(Actor(visitor.look, times_s, visitor.history))

    for _ in range(10 * people):
        if len(crowd) < math.ceil(present * people):
            admit(routes.open_floor)
    steps = range(-round(_WARM_UP_S / STEP_S), math.ceil(duration_s / STEP_S) + 1)
    for step in steps:
        if step >= 0 and dice.chance(0.04 * (people - len(crowd))):
            admit(routes.entries)
        for visitor in list(crowd):
            if next(behaviours[visitor], StopIteration) is StopIteration:
                retire(visitor, step)
            else:
                visitor.record()
    for visitor in list(crowd):
        retire(visitor, steps.stop)
    return actors


def _shopper(dice: Dice, child: bool) -> Look:
    """Routes leave no room for trolleys."""
    look = random_look(dice, child)
    return replace(look, load="none") if look.load == "trolley" else look


def _has_room(spot: Spot, routes: Routes, crowd: list[Visitor]) -> bool:
    apart = all(math.dist(spot[:2], other.xy_m) > PERSONAL_SPACE_M for other in crowd)
    return apart and bool(routes.shop.clearance_m(spot.xy_m) > BODY_RADIUS_M)
