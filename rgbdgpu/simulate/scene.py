"""What a simulation films: a shop, a camera and actors, either scripted or made up from settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.site import Site
from rgbdgpu.simulate import cameras, furniture, layout, shopfittings, stances
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.crowd import roam
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Design, Fixture
from rgbdgpu.simulate.looks import mannequin_look
from rgbdgpu.simulate.routes import Routes
from rgbdgpu.simulate.sensors import Ideal, Sensor, StructuredLight, TimeOfFlight
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.simulate.studio import Setup
from rgbdgpu.simulate.view import FieldOfView

_AISLE_M = 0.95
Truth = Mapping[str, Sequence[Mapping[str, object]]]


@dataclass(frozen=True)
class Scene:
    setup: Setup
    actors: tuple[Actor, ...]
    duration_s: float
    props: tuple[Callable[[float], np.ndarray], ...] = ()
    """Things that move but are not in the truth. Each gives its solids at a time in seconds."""
    site: Site = field(default_factory=Site)
    """What a user would state about the place, apart from the camera's pose."""
    truth: Truth = field(default_factory=dict)
    """What its script knows beyond people's places: the rows of CSV files, by their names."""


def device(name: str, fps: float) -> tuple[Camera, Sensor]:
    """A typical device of the kind that `SimulateSettings.sensor` names."""
    devices: dict[str, tuple[Camera, Sensor]] = {
        "structured_light": (cameras.structured_light_camera(fps), StructuredLight()),
        "time_of_flight": (cameras.time_of_flight_camera(fps), TimeOfFlight()),
        "azure_kinect": (cameras.azure_kinect_camera(fps), TimeOfFlight()),
        "ideal": (cameras.ideal_camera(fps), Ideal()),
    }
    return devices[name]


def random_scene(settings: SimulateSettings) -> Scene:
    dice = Dice(settings.seed, "scene")
    camera, sensor = device(settings.sensor, settings.fps)
    view = FieldOfView(camera.depth, settings.camera)
    shop = _store(dice, view, settings.fixtures)
    shop, mannequins = _with_mannequins(dice, shop, view, settings.mannequins, settings.duration_s)
    shoppers = roam(dice, Routes(dice, shop, view), settings.people, settings.duration_s)
    setup = Setup(shop, camera, settings.camera, sensor, settings.light if settings.color else None, seed=settings.seed)
    return Scene(setup, (*shoppers, *mannequins), settings.duration_s)


def _store(dice: Dice, view: FieldOfView, fixtures: int) -> Shop:
    """The near middle of the view stays bare, so that the floor can be found and nothing hides the rest."""
    seen_m = view.places(dice, 0.0, 5.0)
    x_m, y_m = np.median(seen_m, axis=0).tolist() if len(seen_m) else (0.0, 3.0)
    bare = ((x_m / 2, y_m / 2), (0.2, abs(y_m) + 0.2), 0.0)
    designs: list[Design] = [furniture.bench, shopfittings.shelves, shopfittings.counter, shopfittings.clothes_rail]
    designs += [dice.pick(layout.STORE) for _ in range(fixtures)]
    return layout.furnish(dice, layout.random_room(dice, view), view, designs[:fixtures], _AISLE_M, [bare])


def _with_mannequins(
    dice: Dice, shop: Shop, view: FieldOfView, count: int, duration_s: float
) -> tuple[Shop, list[Actor]]:
    """Each stands on a base plate, a fixture that shoppers walk round."""
    mannequins = []
    for _ in range(count):
        places_m = view.places(dice, 1.6, 6.0, margin_m=-0.2)
        places_m = places_m[shop.clearance_m(places_m) > 0.45]
        if not len(places_m):
            break
        (x_m, y_m), look, pen = places_m[0], mannequin_look(dice), Pen()
        pen.post((0, 0, 0), 0.015, 0.28, look.skin)
        shop = replace(shop, fixtures=(*shop.fixtures, Fixture(pen.solids()).at(x_m, y_m)))
        stance = stances.standing(dice, dice.choice(["stand", "akimbo"]))
        stance = stance._replace(x_m=x_m, y_m=y_m, heading=dice.within(math.pi))
        mannequins.append(Actor(look, (0, duration_s), (stance, stance)))
    return shop, mannequins
