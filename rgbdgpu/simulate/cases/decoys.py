"""Cases with something that may be taken for one more shopper."""

import math
from dataclasses import replace

import numpy as np

from rgbdgpu.geometry.site import Site
from rgbdgpu.simulate import shopfittings
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.body import draw_person
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.looks import Load, mannequin_look
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.shop import Room, Shop
from rgbdgpu.simulate.solids import Pen, moved
from rgbdgpu.simulate.stances import Stance

_MIRROR_M = 4.0


def trolley(stage: Stage) -> Scene:
    """A shopper pushes a loaded trolley."""
    return _laden(stage, "trolley", reach_m=1.3)


def carried_box(stage: Stage) -> Scene:
    """A shopper carries a box in front of their chest."""
    return _laden(stage, "box", reach_m=0.7)


def mannequin(stage: Stage) -> Scene:
    """A shopper stops 60 cm from a mannequin, and walks on."""
    script = Script(stage.adult(), stage.left(2.9)).walk((0, 2.9)).adopt(Stance(heading=-0.6)).wait(1.5)
    shopper = script.walk(stage.right(2.9)).actor()
    figure = Actor(mannequin_look(stage.dice), (0, shopper.last_s), [Stance(0.3, 3.42, math.pi)] * 2)
    return stage.scene([shopper, figure])


def moved_rack(stage: Stage) -> Scene:
    """A clerk pushes a clothes rail 1.5 m along, and leaves it there."""
    rail, y_m, pushing = Fixture.make(shopfittings.clothes_rail, stage.dice), 3.6, Stance(lean=0.15)
    grip_m = float(rail.box_m[0][0]) - 0.5
    clerk = Script(stage.adult(), stage.left(y_m)).walk((grip_m - 0.3, y_m)).wait(0.5)
    from_s = clerk.now_s
    until_s = clerk.walk((grip_m + 1.2, y_m), gait=pushing.with_arms("left right", 0.7, 0, 0.9, 0.5)).now_s
    clerk.wait(0.5).walk((grip_m + 1.3, y_m - 0.8), stage.right(y_m - 0.8))

    def rolling(time_s: float) -> np.ndarray:
        return rail.at(float(np.interp(time_s, (from_s, until_s), (-0.3, 1.2))), y_m).solids

    return replace(stage.scene([clerk.actor()]), props=(rolling,))


def mirror(stage: Stage) -> Scene:
    """A shopper stops at a wall mirror. To a depth camera that is an opening, with a second room and person behind."""
    script = Script(stage.adult(), stage.left(3.0)).walk((0.6, 3.0)).adopt(Stance()).wait(2)
    shopper = script.walk(stage.right(3.0)).actor()
    flip = np.diag([1.0, -1, 1, 1])
    flip[1, 3] = 2 * _MIRROR_M

    def reflection(time_s: float) -> np.ndarray:
        pen = Pen()
        draw_person(pen, shopper.look, shopper.stance(time_s))
        return moved(pen.solids(), flip)

    room = stage.room()
    room = replace(room, front_m=2 * _MIRROR_M - room.back_m)
    real = stage.rack(-1.9, 3.55, 1.0, 1.3), Fixture.make(shopfittings.display_table, stage.dice).at(1.9, 1.7)
    reflected = (Fixture(moved(fixture.solids, flip)) for fixture in real)
    shop = Shop(room, (*real, *reflected, _wall_with_opening(room)))
    left, right, far = room.left_m, room.right_m, room.front_m
    behind_wall = (left, _MIRROR_M), (right, _MIRROR_M), (right, far), (left, far)
    return replace(stage.scene([shopper], shop=shop), props=(reflection,), site=Site(exclusions=(behind_wall,)))


def _laden(stage: Stage, load: Load, reach_m: float) -> Scene:
    route_m = (-0.4, 4.0), (0.4, 2.6), stage.right(2.4)
    return stage.scene([Script(stage.adult(load), stage.left(4.0, reach_m)).walk(*route_m).actor()])


def _wall_with_opening(room: Room) -> Fixture:
    """The opening is 3 m wide, and reaches from 0.1 to 2.3 m."""
    pen = Pen()
    for side in (-1, 1):
        pen.block((side * 4.5, 0, 0), (6, 0.02, room.height_m), room.walls)
    pen.block((0, 0, 0), (3, 0.02, 0.1), room.walls)
    pen.block((0, 0, 2.3), (3, 0.02, room.height_m - 2.3), room.walls)
    return Fixture(pen.solids()).at(0, _MIRROR_M)
