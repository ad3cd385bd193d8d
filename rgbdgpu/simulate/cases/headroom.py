"""Cases with something above a head."""

import math
from dataclasses import replace

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate import finishes, furniture, overhangs, stances
from rgbdgpu.simulate.body import head_m
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.fixture import Design, Fixture
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.simulate.stances import Stance

_LOWEST_M = 2.05
_BELOW_THE_CEILING = Pose(height_m=1.7, down_deg=8)


def low_ceiling(stage: Stage) -> Scene:
    """Two people, of 1.6 and 1.87 m, pass each other under a ceiling 2.05 m high."""
    stage = replace(stage, pose=_BELOW_THE_CEILING)
    near = Script(stage.of_stature(1.87), stage.left(3.2)).walk(stage.right(3.2))
    far = Script(stage.of_stature(1.6), stage.right(3.8)).walk(stage.left(3.8))
    scene = stage.scene([near.actor(), far.actor()])
    shop = replace(scene.setup.shop, room=replace(scene.setup.shop.room, height_m=_LOWEST_M))
    return replace(scene, setup=replace(scene.setup, shop=shop))


def lintel(stage: Stage) -> Scene:
    """Someone stops in a doorway 2.05 m high, and then comes in."""
    y_m, pen, paint = 3.4, Pen(), finishes.paint(stage.dice)
    for side in (-1, 1):
        pen.block((side * 0.55, 0, 0), (0.1, 0.2, _LOWEST_M), paint)
    pen.block((0, 0, _LOWEST_M), (1.2, 0.2, 1), paint)
    stage = replace(stage, pose=Pose(height_m=2.2, down_deg=20))
    shopper = Script(stage.adult(), stage.left(4)).walk((-0.2, 4), (0, y_m - 0.05)).wait(2)
    return stage.scene([shopper.walk((0.1, 2.7), stage.right(2.5)).actor()], [Fixture(pen.solids()).at(0, y_m)])


def sign_and_lamp(stage: Stage) -> Scene:
    """A shopper stops under a hanging sign, and then under a lamp. Both end 2.05 m above the floor."""
    stage = replace(stage, pose=Pose(height_m=2.2, down_deg=20))
    shopper = Script(stage.adult(), stage.left(3.2)).walk((-0.7, 3.2)).wait(1.5).walk((0.7, 3.2)).wait(1.5)
    hanging = (
        _hung(stage, overhangs.board, -0.65, 3.2, _LOWEST_M),
        _hung(stage, overhangs.pendant_lamp, 0.7, 3.2, _LOWEST_M),
    )
    return stage.scene([shopper.walk(stage.right(3.2)).actor()], hanging)


def under_shelf(stage: Stage) -> Scene:
    """Someone sits down on a bench, with a shelf about 20 cm above their head."""
    stage, look = replace(stage, pose=_BELOW_THE_CEILING), stage.adult()
    bench = Fixture.make(furniture.bench, stage.dice).at(0, 3.4, math.pi)
    seat = bench.seats[0]
    seated = stances.seated(stage.dice, seat.height_m)._replace(x_m=seat.x_m, y_m=seat.y_m, heading=seat.heading)
    seated = seated._replace(lean=0)
    x_m, y_m, z_m = head_m(look, seated)
    entry_m, upright = (seat.x_m, float(seat.entry[1])), Stance(heading=seat.heading)
    shopper = Script(look, stage.left(entry_m[1])).walk(entry_m).adopt(upright, duration_s=0.4)
    shopper.adopt(seated, seat[:2], 1).wait(2).adopt(upright, entry_m, 1).walk(stage.right(entry_m[1]))
    return stage.scene([shopper.actor()], [bench, _hung(stage, overhangs.shelf, x_m, y_m + 0.1, z_m + 0.33)])


def _hung(stage: Stage, design: Design, x_m: float, y_m: float, z_m: float) -> Fixture:
    pen = Pen()
    design(pen.at(z_m=z_m), stage.dice)
    return Fixture(pen.solids()).at(x_m, y_m)
