"""Cases in which an id may go to the wrong person, or to nobody. Their colour has all the faults of a real camera's."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.color_faults import ColorFaults
from rgbdgpu.simulate.crowd import roam
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.routes import Routes
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Finish, Pen

_TOPS = {
    "navy": (0.24, 0.12, 0.09),
    "pale blue": (0.85, 0.7, 0.62),
    "maroon": (0.12, 0.1, 0.3),
    "olive": (0.2, 0.4, 0.36),
}


def in_file(stage: Stage) -> Scene:
    """Four people of one height step out from behind a wall, and follow each other towards a low camera and past it."""
    shop, wall = Shop(stage.room(), ()), _wall(stage, -2.6, 4.2, 5.2)
    stage = replace(stage, pose=Pose(height_m=1.3, down_deg=0))
    route_m = (0.7, 4.6), (0.3, 2.6), (0.6, 1.4), stage.right(0.8)
    walkers = [
        Script(_dressed(stage, top), stage.left(4.8), 1.5 * place).walk(*route_m).actor()
        for place, top in enumerate(_TOPS)
    ]
    return _filmed(stage, walkers, [wall], shop)


def stranger(stage: Stage) -> Scene:
    """Someone in navy is behind a wall for five seconds. Meanwhile someone in maroon steps out where they went in."""
    owner = Script(_dressed(stage, "navy"), stage.right(2.8)).walk((0.9, 3.4), (0.6, 4.4), (-0.7, 4.5))
    other = Script(_dressed(stage, "maroon"), stage.left(5.1)).walk((-0.8, 5.1))
    other.wait(owner.now_s - other.now_s).walk((0.5, 4.7), (0.9, 3.4), stage.right(2.8))
    owner.wait(3.5).walk((0.6, 4.4), (0.6, 3.0), stage.left(2.4))
    return _filmed(stage, [owner.actor(), other.actor()], [_wall(stage, -3, 3.8, 6)])


def glimpse(stage: Stage) -> Scene:
    """Someone walks behind a wall, and shows for a third of a second through a gap in it."""
    passer = Script(stage.adult(), stage.left(3.6)).walk(stage.right(3.6)).actor()
    return _filmed(stage, [passer], [_wall(stage, side * 3.23, 3.1, 6) for side in (-1, 1)])


def crowd(stage: Stage) -> Scene:
    """People come, mill about and go, most of them in dark clothes. Pillars and the others hide them for seconds."""
    stage = replace(stage, pose=Pose(height_m=2.2, down_deg=20))
    dice, settings = stage.dice, stage.settings
    shop = Shop(stage.room(6.4), tuple(_wall(stage, side * dice(0.8, 1.3), dice(3.4, 4.2), 0.7) for side in (-1, 1)))
    routes = Routes(dice, shop, stage.view)
    actors = roam(dice, routes, settings.people, settings.duration_s)
    for actor in actors:
        look = actor.look
        actor.look = replace(look, top=_darkened(dice, look.top, 0.5), trousers=_darkened(dice, look.trousers, 0.7))
    return replace(_filmed(stage, actors, shop=shop), duration_s=settings.duration_s)


CASES = MappingProxyType({case.__name__: case for case in (in_file, stranger, glimpse, crowd)})


def _filmed(stage: Stage, actors: Sequence[Actor], walls: Sequence[Fixture] = (), shop: Shop | None = None) -> Scene:
    scene = stage.scene(actors, walls, shop)
    return replace(scene, setup=replace(scene.setup, color_faults=ColorFaults()))


def _dressed(stage: Stage, top: str) -> Look:
    look = stage.adult()
    return replace(look, stature_m=1.75, top=look.top._replace(color=_TOPS[top]))


def _darkened(dice: Dice, cloth: Finish, chance: float) -> Finish:
    factor = dice(0.08, 0.25) / max(cloth.color) if dice.chance(chance) else 1
    blue, green, red = (factor * channel for channel in cloth.color)
    return cloth._replace(color=(blue, green, red))


def _wall(stage: Stage, x_m: float, y_m: float, width_m: float) -> Fixture:
    pen = Pen()
    pen.block((0, 0, 0), (width_m, 0.15, stage.room().height_m), finishes.paint(stage.dice))
    return Fixture(pen.solids()).at(x_m, y_m)
