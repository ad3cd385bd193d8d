"""Cases in which one person does not look like a head above shoulders."""

import math
from dataclasses import replace

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate import furniture, stances
from rgbdgpu.simulate.body import head_m
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.looks import Look, with_dark_head
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Finish
from rgbdgpu.simulate.stances import Stance
from rgbdgpu.simulate.view import ray_table

_RACK_M = 3.3


def black_hair(stage: Stage) -> Scene:
    """Hair that returns no depth, seen from the side and then from behind."""
    hair = Finish((0.04, 0.04, 0.05), infrared=0.001)
    look = replace(stage.adult(), hair=hair, hairstyle="bob", hair_m=0.015, headwear="none")
    shopper = Script(look, stage.left(2.4)).walk((0, 2.4), (0, 3.8)).wait(1).walk(stage.right(3.8))
    return stage.scene([shopper.actor()])


def cut_off_head(stage: Stage) -> Scene:
    """Someone walks along the top edge of the image, which passes 4 cm above the middle of their head."""
    stage, look = replace(stage, pose=Pose(height_m=2.6, down_deg=42)), stage.adult()
    lens = stage.view.lens
    edge_down = math.radians(stage.pose.down_deg) + math.atan(ray_table(lens)[1, 0, lens.width // 2])
    y_m = (stage.pose.height_m - head_m(look, Stance())[2] - 0.04) / math.tan(edge_down)
    return stage.scene([Script(look, stage.left(y_m)).walk((0, y_m)).wait(2).walk(stage.right(y_m)).actor()])


def taller_rack(stage: Stage) -> Scene:
    """A shopper stands with their head 20 cm from a rack that is 2.15 m tall."""
    return _browsing(stage, stage.adult(), Stance(lean=0.1), gap_m=0.2, rack_height_m=2.15)


def raised_arm(stage: Stage) -> Scene:
    """A shopper holds a hand high above their head."""
    reaching = Stance(head_pitch=-0.3).with_arms("right", 2.85, 0.1, 0.2, 0.2)
    return _browsing(stage, stage.adult(), reaching, gap_m=0.5, rack_height_m=2.15)


def low_shelf(stage: Stage) -> Scene:
    """A shopper bends down to a low shelf, side-on to the camera."""
    bent = Stance(heading=-1.0, lean=1.1, crouch=0.25, head_pitch=-0.3).with_arms("left right", 1.1, 0.1, 0.3, 0.2)
    return _browsing(stage, stage.adult(), bent, gap_m=0.2, rack_height_m=0.9)


def stooping(stage: Stage) -> Scene:
    """Someone bends down to the floor, facing any way."""
    return _pausing(stage, "stoop")


def crouching(stage: Stage) -> Scene:
    """Someone squats, facing any way."""
    return _pausing(stage, "squat")


def bowed_head(stage: Stage) -> Scene:
    """Someone walks, and stands, with their chin on their chest."""
    return _pausing(stage, "bow", gait=Stance(lean=0.15, head_pitch=0.9))


def running(stage: Stage) -> Scene:
    """Someone runs across the view at 3 m/s."""
    gait = stances.standing(stage.dice, "run")
    runner = Script(stage.adult(), stage.left(4.5)).walk((0, 4.2), stage.right(3), gait=gait, speed_m_s=3)
    return stage.scene([runner.actor()])


def dark_head(stage: Stage) -> Scene:
    """Neither someone's hair nor their face returns any depth."""
    shopper = Script(with_dark_head(stage.adult()), stage.left(4.2)).walk((0, 4), stage.right(2.8))
    return stage.scene([shopper.actor()])


def far_away(stage: Stage) -> Scene:
    """Someone crosses the view between 7.5 and 6 m away."""
    stage = replace(stage, pose=Pose(height_m=2.4, down_deg=15))
    shopper = Script(stage.adult(), stage.left(7.5)).walk(stage.right(6), speed_m_s=1.5)
    return stage.scene([shopper.actor()], shop=Shop(stage.room(9)))


def sitting(stage: Stage) -> Scene:
    """Someone sits down on a bench, and gets up after three seconds."""
    return _resting(stage, duration_s=3)


def long_sit(stage: Stage) -> Scene:
    """Someone sits quite still for ten minutes, and then leaves."""
    return _resting(stage, duration_s=600)


def _browsing(stage: Stage, look: Look, stance: Stance, gap_m: float, rack_height_m: float) -> Scene:
    """They walk up to a rack, hold `stance` for three seconds with their head `gap_m` from it, and walk on."""
    aisle_m, spot_m = _RACK_M - 0.7, (0.0, _RACK_M - gap_m - head_m(look, stance)[1])
    shopper = Script(look, stage.left(aisle_m)).walk((-0.3, aisle_m)).adopt(stance, spot_m).wait(3)
    shopper.adopt(Stance(heading=-math.pi / 2), (0.3, aisle_m)).walk(stage.right(aisle_m))
    return stage.scene([shopper.actor()], [stage.rack(0.2, _RACK_M, 2.0, rack_height_m)])


def _pausing(stage: Stage, activity: stances.Activity, gait: Stance | None = None) -> Scene:
    stance = stances.standing(stage.dice, activity)._replace(heading=stage.dice.within(math.pi))
    shopper = Script(stage.adult(), stage.left(3)).walk((0, 3), gait=gait).adopt(stance).wait(2.5)
    return stage.scene([shopper.adopt(Stance(heading=-math.pi / 2)).walk(stage.right(3), gait=gait).actor()])


def _resting(stage: Stage, duration_s: float) -> Scene:
    bench = Fixture.make(furniture.bench, stage.dice).at(0, 3.4, math.pi)
    seat = bench.seats[0]
    entry_m, upright = (seat.x_m, float(seat.entry[1])), Stance(heading=seat.heading)
    seated = stances.seated(stage.dice, seat.height_m)._replace(heading=seat.heading)
    shopper = Script(stage.adult(), stage.left(entry_m[1])).walk(entry_m).adopt(upright, duration_s=0.4)
    shopper.adopt(seated, seat[:2], 1).wait(duration_s).adopt(upright, entry_m, 1).walk(stage.right(entry_m[1]))
    return stage.scene([shopper.actor()], [bench])
