"""Cases in which it is hard to tell people apart, or to know them again."""

import itertools
from dataclasses import replace

import numpy as np

from rgbdgpu.simulate.body import head_m
from rgbdgpu.simulate.cases.script import Script, companion
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.looks import Look, random_look
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.stances import Stance


def child(stage: Stage) -> Scene:
    """A child of 1.1 to 1.2 m walks hand in hand with an adult."""
    children = (random_look(stage.dice, child=True) for _ in itertools.count())
    look = next(look for look in children if 1.1 <= look.stature_m <= 1.2)
    return _abreast(stage, look, apart_m=0.55, gait=Stance().with_arms("left", 0, 0.6, 1.0, -1.2))


def toddler(stage: Stage) -> Scene:
    """A child of 0.9 to 1.1 m walks close to an adult, from 5 m away."""
    route_m = (-0.2, 4.6), (0.5, 3.1), stage.right(2.6)
    leader = Script(stage.adult(), stage.left(4.8)).walk(*route_m).actor()
    return stage.scene([leader, companion(leader, stage.of_stature(stage.dice(0.9, 1.1)), 0.42, Stance())])


def taller_neighbour(stage: Stage) -> Scene:
    """Someone of 1.5 m walks arm to arm with someone of 1.95 m, whose shoulder is higher than their head."""
    return _abreast(stage, stage.of_stature(1.5), apart_m=0.42, gait=Stance(), adult=stage.of_stature(1.95))


def couple(stage: Stage) -> Scene:
    """Two adults walk shoulder to shoulder."""
    return _abreast(stage, stage.adult(), apart_m=0.45, gait=Stance())


def behind_shelf(stage: Stage) -> Scene:
    """Someone is hidden by a tall shelf for about three seconds, and comes out at its other end."""
    shopper = Script(stage.adult(), stage.left(4.2)).walk((0, 4.2)).wait(1.6).walk(stage.right(4.2))
    return stage.scene([shopper.actor()], [stage.rack(0, 3.2, 1.2, 2.2)])


def long_shelf(stage: Stage) -> Scene:
    """A long, tall shelf hides someone for over five seconds. As they come out, another enters where they went in."""
    round_the_end_m = (-1.1, 2.9), (-1.8, 4.0), (-1.95, 4.9)
    shopper = Script(stage.adult(), stage.left(2.6)).walk(*round_the_end_m, (0, 4.9)).wait(2.5)
    newcomer = Script(stage.adult(), stage.left(4.6), shopper.now_s).walk((-1.8, 4.2), (-1.3, 3.3), (-0.4, 3.2))
    shopper.walk(*((-x_m, y_m) for x_m, y_m in reversed(round_the_end_m)), stage.right(2.6))
    newcomer.wait(1).walk(stage.left(2.4))
    return stage.scene([shopper.actor(), newcomer.actor()], [stage.rack(0, 4.0, 2.6, 2.2)])


def look_alike(stage: Stage) -> Scene:
    """A second after someone leaves the view, their double enters it at the same place."""
    look, y_m = stage.adult(), 3.0
    line_m = np.linspace((0, y_m, 0), (6, y_m, 0), 300) + np.array([0, 0, head_m(look, Stance())[2]])
    door_m = (float(line_m[stage.view.sees(line_m), 0].max()), y_m)
    leaver = Script(look, stage.left(y_m)).walk(door_m)
    # Their ways part outside the view, so that they do not walk through each other.
    outside_m = stage.right(y_m + 0.6)
    approach_s = Script(look, outside_m).walk(door_m).now_s
    double = Script(look, outside_m, leaver.now_s + 1 - approach_s).walk(door_m, stage.left(y_m))
    return stage.scene([leaver.walk(stage.right(y_m - 0.6)).actor(), double.actor()])


def darkness(stage: Stage) -> Scene:
    """Two people pass each other with the lights off, so that the colour image holds only grain."""
    stage = replace(stage, settings=stage.settings.replace(light=0))
    return stage.scene(stage.passing(3.0, 3.6))


def _abreast(stage: Stage, look: Look, apart_m: float, gait: Stance, adult: Look | None = None) -> Scene:
    """An adult with a companion. Their way bends, so that they are seen both in line and side by side."""
    route_m = (-0.2, 4.0), (0.5, 2.9), stage.right(2.6)
    leader = Script(adult or stage.adult(), stage.left(4.2)).walk(*route_m).actor()
    return stage.scene([leader, companion(leader, look, apart_m, gait)])
