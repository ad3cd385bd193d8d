"""Seeded simulated footage whose calibration is right, of every kind that might be taken for a wrong one."""

from dataclasses import replace

import numpy as np

from rgbdgpu import load_settings
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate import Actor, shopfittings
from rgbdgpu.simulate.cases import CASES, named_scene
from rgbdgpu.simulate.cases.script import SPEED_M_S, Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.looks import random_look
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Finish, Pen

DURATION_S, NAMED = 8.0, list(CASES)


def settings_for(seed):
    dice = Dice(seed, "sensor")
    sensor = dice.pick({"structured_light": 3, "time_of_flight": 2, "azure_kinect": 1})
    chosen = {"seed": seed, "sensor": sensor, "color": False, "duration_s": DURATION_S, "fps": dice.choice([3, 4, 6])}
    return load_settings().simulate.replace(**chosen)


def any_mount(dice):
    down_deg = dice.choice([dice(0, 15), dice(15, 55), dice(15, 55), dice(55, 90), 90])
    height_m = dice(1.1, 2.3) if down_deg < 15 else dice(2.2, 3.2) if down_deg < 55 else dice(2.8, 4)
    return Pose(height_m=height_m, down_deg=down_deg, roll_deg=dice.choice([0, 0, 0, 90, -90, 180]) + dice.within(8))


def shop(seed, people=None):
    dice = Dice(seed, "mount")
    people = dice.choice([1, 2, 3, 5, 8, 15]) if people is None else people
    return named_scene(settings_for(seed).replace(camera=any_mount(dice), people=people, mannequins=seed % 3))


def empty(seed):
    return shop(seed, people=0)


def crowd(seed):
    return shop(seed, people=30)


def crossing(stage, looks, speed_m_s=SPEED_M_S, ahead_m=(2.2, 4.5)):
    """Each crosses the view from either side, one after another."""
    actors = []
    for number, look in enumerate(looks):
        ends = [stage.left(stage.dice(*ahead_m), 0.3), stage.right(stage.dice(*ahead_m), 0.3)]
        stage.dice.shuffle(ends)
        walk = Script(look, ends[0]).walk(ends[1]).actor()
        times_s = np.asarray(walk.times_s) * SPEED_M_S / speed_m_s + number * DURATION_S / (len(looks) + 1)
        actors.append(Actor(look, times_s, [walk.stance(time_s) for time_s in walk.times_s]))
    return actors


def staged(seed, name, pose=None):
    dice = Dice(seed, name)
    pose = pose or Pose(height_m=dice(2.2, 3), down_deg=dice(20, 40), roll_deg=dice.within(5))
    return Stage(settings_for(seed), dice, pose)


def of_stature(look, stature_m):
    head = (stature_m / look.stature_m) ** 0.3
    return replace(look, stature_m=stature_m, head_m=tuple(head * side for side in look.head_m))


def children(seed):
    stage = staged(seed, "children")
    stature_m = stage.dice(0.92, 1.4)
    looks = [random_look(stage.dice, child=True) for _ in range(stage.dice.choice([1, 3, 5]))]
    return stage.scene(crossing(stage, [of_stature(look, stature_m + stage.dice.within(0.05)) for look in looks]))


def tall(seed):
    stage = staged(seed, "tall")
    return stage.scene(crossing(stage, [of_stature(stage.adult(), stage.dice(1.9, 2.0))]))


def runners(seed):
    stage = staged(seed, "runners")
    stage = replace(stage, settings=stage.settings.replace(fps=10))
    return stage.scene(crossing(stage, [stage.adult() for _ in range(3)], stage.dice(2.5, 5)))


def dawdlers(seed):
    stage = staged(seed, "dawdlers")
    actors = crossing(stage, [stage.adult() for _ in range(2)], stage.dice(0.3, 0.5))
    return replace(stage.scene(actors), duration_s=12)


def trolleys(seed):
    stage = staged(seed, "trolleys")
    return stage.scene(crossing(stage, [stage.adult("trolley") for _ in range(3)]))


def things(seed):
    """A door swings and furniture rolls by, with nobody in view."""
    stage = staged(seed, "things")
    designs = [shopfittings.clothes_rail, shopfittings.shelves, shopfittings.display_table]
    rolled, pen = Fixture.make(stage.dice.choice(designs), stage.dice), Pen()
    pen.block((0.45, 0, 0), (0.9, 0.04, stage.dice(2, 2.4)), Finish((0.5, 0.5, 0.5)))
    hinge_m = stage.dice.within(1.5), stage.dice(3.5, 5)
    props = (
        lambda time_s: Fixture(pen.solids()).at(*hinge_m, -0.8 * (1 - np.cos(1.5 * time_s))).solids,
        lambda time_s: rolled.at(0.8 * time_s - 3.2, 2.8).solids,
    )
    scene = stage.scene(crossing(stage, [stage.adult()]))
    return replace(scene, actors=(), props=props[: 1 + seed % 2], duration_s=DURATION_S)


def wall(seed):
    """A level camera faces a bare wall, and sees little floor or none."""
    dice = Dice(seed, "wall")
    pose = Pose(height_m=dice(1.1, 1.8), down_deg=dice(0, 8), roll_deg=dice.choice([0, 0, 90, 180]))
    stage, front_m = staged(seed, "wall", pose), dice(2.6, 4)
    actors = crossing(stage, [stage.adult(), stage.adult()], ahead_m=(front_m - 1.1, front_m - 0.4))
    return stage.scene(actors, shop=Shop(replace(stage.room(front_m), height_m=3.5), ()))


def low(seed):
    """A camera on a low stand looks up, at more ceiling than floor."""
    dice = Dice(seed, "low")
    stage = staged(seed, "low", Pose(height_m=dice(0.5, 1.1), down_deg=dice(-14, -4), roll_deg=dice.within(3)))
    actors = crossing(stage, [stage.adult() for _ in range(dice.choice([1, 3]))], ahead_m=(2.5, 5.5))
    return stage.scene(actors, shop=Shop(replace(stage.room(dice(6, 12)), height_m=dice(2.3, 3.2)), ()))


def case(seed):
    """Of the ten minutes of `long_sit`, only the start is filmed."""
    scene = named_scene(settings_for(seed).replace(scene=NAMED[seed % len(NAMED)]))
    return replace(scene, duration_s=min(scene.duration_s, 30))


KINDS = {
    kind.__name__: kind
    for kind in (shop, case, empty, crowd, children, tall, runners, dawdlers, trolleys, things, wall, low)
}


def small(scene):
    """Filmed at half the size, which is quicker."""
    camera = scene.setup.camera
    return replace(scene, setup=replace(scene.setup, camera=camera.replace(depth=camera.depth.shrunk(2), color=None)))


def mistyped(camera, unit=1, focal=1, fps=1):
    lens = camera.depth
    lens = lens.replace(unit_m=lens.unit_m * unit, fx=lens.fx * focal, fy=lens.fy * focal)
    return camera.replace(fps=camera.fps * fps, depth=lens)


def is_near(pose, true):
    return abs(pose.height_m - true.height_m) < 0.2 and pose.up @ true.up > np.cos(np.radians(5))
