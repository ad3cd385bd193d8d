"""The two experiments of Osawa et al., in a room with a shelf and a door."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from rgbdgpu.geometry.site import Point
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.rig.hall import Hall, RigScene
from rgbdgpu.simulate.stances import Stance

_HALL = Hall(width_m=6.4, depth_m=6.0, camera_height_m=2.6, door_x_m=-1.6, door_width_m=1.2)
_WAY_IN = (_HALL.backstage(1), (-1.6, 6.7), (-1.6, 5.5))
_WAY_OUT = _WAY_IN[::-1]
_BEHIND_SHELF = ((-0.8, 4.6), (0.9, 4.55), (2.55, 4.6), (2.55, 3.0))
_ONE_BEHIND_THE_OTHER_M = 0.55
_IN_LINE_S, _EMPTY_S = 0.6, 1.0


def osawa_three(stage: Stage) -> RigScene:
    """Three people enter one by one. Two go round the shelf and pause in line with the first camera; one browses."""
    dice, views = stage.dice, _HALL.views(stage.dice, stage.settings.cameras)
    # The nearer one must be the taller, or a camera this high would see the other's head over theirs.
    statures_m = dice(1.55, 1.63), dice(1.66, 1.78), dice(1.82, 1.92)
    pairs = zip(_differently_dressed(stage, 3), statures_m, strict=True)
    short, middle, tall = (replace(look, stature_m=stature_m) for look, stature_m in pairs)
    near_m = np.array([-0.7 + dice.within(0.15), 2.3 + dice.within(0.15)])
    ray = (near_m - views[0].position_m[:2]) / math.dist(near_m, views[0].position_m[:2])
    far_m, across_m = near_m + _ONE_BEHIND_THE_OTHER_M * ray, 0.9 * np.array([ray[1], -ray[0]])

    first = Script(short, _WAY_IN[0]).walk(*_rounded(*_WAY_IN, *_BEHIND_SHELF, (1.6, 1.9), far_m + across_m, far_m))
    approach_m = _rounded(*_WAY_IN, (-2.1, 4.2), near_m - across_m, near_m)
    third = Script(tall, _WAY_IN[0], first.now_s - Script(tall, _WAY_IN[0]).walk(*approach_m).now_s).walk(*approach_m)
    first.wait(_IN_LINE_S).walk(*_rounded(far_m, far_m - across_m, *_WAY_OUT))
    third.wait(_IN_LINE_S).walk(*_rounded(near_m, near_m + across_m, (1.8, 1.5), *_BEHIND_SHELF[::-1], *_WAY_OUT))

    shelf_m = (dice(1.1, 1.4), 3.15)
    second = Script(middle, _WAY_IN[0], dice(2.2, 2.8)).walk(*_rounded(*_WAY_IN, (-0.9, 3.0), shelf_m))
    second.adopt(Stance(lean=0.1)).wait(dice(3.5, 4.5)).walk(*_rounded(shelf_m, (-0.9, 3.0), *_WAY_OUT))
    return _scene(stage, views, [first.actor(), second.actor(), third.actor()])


def osawa_route(stage: Stage) -> RigScene:
    """One person walks round the room, first behind the shelf."""
    views = _HALL.views(stage.dice, stage.settings.cameras)
    route_m = _rounded(*_WAY_IN, *_BEHIND_SHELF, (2.3, 1.6), (-2.3, 1.6), (-2.3, 4.2), *_WAY_OUT)
    return _scene(stage, views, [Script(_differently_dressed(stage, 1)[0], _WAY_IN[0]).walk(*route_m).actor()])


EXPERIMENTS = MappingProxyType({scene.__name__: scene for scene in (osawa_three, osawa_route)})


def _scene(stage: Stage, views: tuple[Viewpoint, ...], actors: Sequence[Actor]) -> RigScene:
    dice = Dice(stage.settings.seed, "room")
    shelf = replace(stage, dice=dice).rack(0.9, 3.7, 2.0, dice(1.35, 1.45))
    duration_s = max(actor.last_s for actor in actors) + _EMPTY_S
    return RigScene(_HALL.shop(dice, [shelf]), views, tuple(actors), duration_s, _HALL.site)


def _differently_dressed(stage: Stage, count: int) -> list[Look]:
    """The hues of their tops are spread evenly."""
    dice, first_hue, looks = stage.dice, stage.dice(0, 1), []
    for number in range(count):
        red, green, blue = colorsys.hsv_to_rgb((first_hue + number / count) % 1, dice(0.45, 0.85), dice(0.35, 0.8))
        look = stage.adult()
        looks.append(replace(look, top=look.top._replace(color=(blue, green, red))))
    return looks


def _rounded(*corners_m: Point | np.ndarray) -> list[Point]:
    """The way from the first place to the last with its corners cut, as walkers do. The first place is left out."""
    way_m = np.array(corners_m)
    for cut_m in (0.45, 0.2):
        steps_m = np.diff(way_m, axis=0)
        cuts_m = steps_m * np.minimum(cut_m / np.linalg.norm(steps_m, axis=1, keepdims=True), 0.3)
        bends_m = np.stack([way_m[1:-1] - cuts_m[:-1], way_m[1:-1] + cuts_m[1:]], axis=1).reshape(-1, 2)
        way_m = np.vstack([way_m[0], bends_m, way_m[-1]])
    return [(x_m, y_m) for x_m, y_m in way_m[1:].tolist()]
