"""Stills to train from: every few shots a new shop, sensor and mount."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import cast

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose, raised
from rgbdgpu.simulate import cameras, layout
from rgbdgpu.simulate.body import head_m
from rgbdgpu.simulate.color_faults import ColorFaults
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.gathering import gather
from rgbdgpu.simulate.looks import with_dark_head
from rgbdgpu.simulate.overhangs import OVERHANGS
from rgbdgpu.simulate.sensors import Sensor, StructuredLight, TimeOfFlight
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.simulate.studio import Setup, Shot, Studio, Subject
from rgbdgpu.simulate.view import FieldOfView

SHOTS_PER_SHOP = 3
_FPS = 1.0
_DARK_HEADS_EVERY = 12


def training_shots(seed: int, count: int, backend: Backend) -> Iterator[Shot]:
    return (training_shot(seed, index, backend) for index in range(count))


def training_shot(seed: int, index: int, backend: Backend, decoys: bool = False) -> Shot:
    """The same for the same seed and index, from any thread. Neighbours share a shop, so they are cheapest in order.

    With `decoys`, the shop is full of things that have a head and shoulders.
    """
    studio = _studio(seed, index // SHOTS_PER_SHOP, cast(Hashable, backend), decoys)
    dice = Dice(seed, "people", index)
    count = 0 if dice.chance(0.06) else dice.randint(1, 12)
    subjects = gather(dice, studio.setup.shop, studio.view, count)
    if index % _DARK_HEADS_EVERY == 0:
        subjects[::2] = [subject._replace(look=with_dark_head(subject.look)) for subject in subjects[::2]]
    return studio.shoot(subjects, index, list(_overhangs(dice, studio.view, subjects)) if dice.chance(0.3) else ())


def _overhangs(dice: Dice, view: FieldOfView, subjects: Sequence[Subject]) -> Iterator[np.ndarray]:
    """Over some heads, and as often over nobody, so that they are no sign of a person."""
    heads_m = [head_m(look, stance) for _, look, stance in subjects[:2]]
    for x_m, y_m, z_m in [*heads_m, *raised(view.places(dice, 2.0, 7.0)[:2], 1.6)]:
        pen = Pen().at(x_m + dice.within(0.1), y_m + dice.within(0.1), z_m + dice(0.22, 0.7), dice.within(np.pi))
        if np.hypot(x_m, y_m) > 2:
            dice.choice(OVERHANGS)(pen, dice)
            yield pen.solids()


@lru_cache(maxsize=16)
def _studio(seed: int, shop_index: int, backend: Backend, decoys: bool) -> Studio:
    dice = Dice(seed, "shop", shop_index)
    (camera, sensor), pose = _device(dice), _mount(dice)
    shop = _shop(dice, FieldOfView(camera.depth, pose), decoys)
    setup = Setup(shop, camera, pose, sensor, dice(0.5, 1.15), _calibrated(dice, pose), dice.getrandbits(32))
    return Studio(replace(setup, color_faults=_color_faults(dice), patterned_share=dice(0, 0.5)), backend)


def _color_faults(dice: Dice) -> ColorFaults | None:
    """In half of the shops. Daylight is bluer than the lamps that a camera is balanced for."""
    level, blue = dice(0, 45), dice(-0.1, 0.4)
    glare = level * (1 + blue), level * (1 - dice(0, 0.6) * abs(blue)), level * (1 - 0.7 * blue)
    faults = ColorFaults(uneven_tint=0.08, white_balance=0.08, misregistration_mrad=dice(0, 6), glare=glare)
    return faults if dice.chance(0.5) else None


def _device(dice: Dice) -> tuple[Camera, Sensor]:
    noise, dropout = 2 ** dice(-0.7, 1.4), 2 ** dice(-1.8, 1.3)
    patchiness = dice(0.3, 1.2) * dice.chance(0.65)
    if dice.chance(0.64):
        camera = cameras.structured_light_camera(_FPS, dice.choice([525.0, 570.0, 590.0]))
        fattening_px = dice.choice([-1, 0, 0, 1, 1, 2, 2, 3])
        return camera, StructuredLight(noise, dice(0.6, 2), dropout, fattening_px, patchiness=patchiness)
    camera = cameras.time_of_flight_camera(_FPS) if dice.chance(0.7) else cameras.narrow_time_of_flight_camera(_FPS)
    return camera, TimeOfFlight(noise, dropout, edge_filter=dice(0, 1.2), patchiness=patchiness)


def _mount(dice: Dice) -> Pose:
    roll_deg = dice.gauss(0, 5) + dice.pick({0: 92, 90: 3, -90: 3, 180: 2})
    match dice.pick({"upward": 12, "low": 26, "high": 45, "steep": 5, "overhead": 12}):
        case "upward":
            height_m = dice(0.5, 1.3)
            return Pose(height_m=height_m, down_deg=dice(-8, 4) - 12 * (1.3 - height_m), roll_deg=roll_deg)
        case "low":
            height_m = dice(1.1, 2.2)
            return Pose(height_m=height_m, down_deg=dice(-2, 12) + dice(0, 15) * (height_m - 1), roll_deg=roll_deg)
        case "high":
            return Pose(height_m=dice(2, 3.2), down_deg=dice.triangular(15, 55, 25), roll_deg=roll_deg)
        case "steep":
            return Pose(height_m=dice(2.6, 3.8), down_deg=dice(55, 80), roll_deg=roll_deg)
    return Pose(height_m=dice(2.6, 4), down_deg=dice.triangular(80, 90, 90), roll_deg=dice.within(180))


def _calibrated(dice: Dice, pose: Pose) -> Pose:
    """About 1 degree and 3 cm off, at worst twice that."""
    error = np.radians([dice.gauss(0, 0.6) for _ in range(3)])
    return Pose.from_up(pose.up + error, pose.height_m + dice.gauss(0, 0.025))


def _shop(dice: Dice, view: FieldOfView, decoys: bool) -> Shop:
    theme = layout.DECOYS if decoys else dice.choice([layout.STORE, layout.OFFICE, layout.SHOWROOM])
    themes = [layout.SEATING] * dice.randint(1, 3)
    themes += dice.choices([theme, layout.ODDMENTS], [2, 1], k=int(dice.triangular(0, 30, 12)))
    room = layout.random_room(dice, view, tight=True)
    if view.pose.height_m < 2.2 and dice.chance(0.35):
        room = replace(room, height_m=max(dice(2.05, 2.4), view.pose.height_m + 0.08))
    elif dice.chance(0.15):  # A hall, whose walls are out of range.
        room = replace(room, left_m=-12, right_m=12, front_m=14, height_m=7)
    if dice.chance(0.2):  # Glass, or dark paint.
        room = replace(room, walls=room.walls._replace(infrared=10 ** dice(-2, -0.5)))
    return layout.furnish(dice, room, view, [dice.pick(theme) for theme in themes], aisle_m=dice(0, 0.5))
