"""Designs of the furniture of offices, homes and showrooms. Lengths are in metres."""

import math

import numpy as np

from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.clutter import ornament
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.finishes import METAL
from rgbdgpu.simulate.fixture import Seat
from rgbdgpu.simulate.shopfittings import goods, monitor, table
from rgbdgpu.simulate.solids import Pen


def chair(pen: Pen, dice: Dice) -> list[Seat]:
    """From a plain chair to an office one with a headrest, at times with a coat over it."""
    height, half, tall, finish = dice(0.42, 0.53), dice(0.19, 0.26), dice(0.35, 0.68), finishes.cloth(dice)
    pen.box((0, 0.05, height - 0.035), (half, 0.23, 0.035), finish)
    back = pen.at(0, -0.2, height, pitch=dice(-0.25, -0.05))
    dice.choice([back.box, back.ball])((0, 0, 0.58 * tall), (half, 0.04, 0.45 * tall), finish)
    back.block((0, -0.02, -0.05), (0.08, 0.03, tall), METAL)
    if dice.chance(0.6):
        pen.post((0, 0, 0.05), height - 0.1, 0.03, METAL)
        pen.post((0, 0, 0.03), 0.06, 0.27, finishes.glossy(dice), 0.2)
        if dice.chance(0.6):
            for x in (-half - 0.03, half + 0.03):
                pen.box((x, 0.02, height + 0.2), (0.03, 0.15, 0.018), finish)
        if tall > 0.52 and dice.chance(0.6):
            dice.choice([back.box, back.ball])(
                (0, 0.01, tall + 0.1), (dice(0.11, 0.17), 0.045, dice(0.06, 0.1)), finish
            )
    else:
        table(pen.at(y_m=0.05), dice, 2 * half, 0.44, height - 0.05)
    if dice.chance(0.2):
        coat = finishes.cloth(dice)
        back.ball((0, -0.02, tall - 0.03), (half + 0.05, 0.08, 0.1), coat)
        back.rod((0, -0.03, tall - 0.04), (0, -0.01, tall - 0.7), (half + 0.04, half + 0.06), coat, 0.3)
    return [Seat(0, 0, 0, height)]


def desk(pen: Pen, dice: Dice) -> list[Seat]:
    """One or two workplaces side by side."""
    places, width, depth, height = dice.randint(1, 2), dice(1.1, 1.5), dice(0.6, 0.85), dice(0.7, 0.77)
    table(pen, dice, places * width, depth, height)
    if dice.chance(0.2):
        pen.block((0, -depth / 2, 0), (places * width, 0.04, dice(1, 1.35)), finishes.cloth(dice))
    seats = []
    for place in range(places):
        x = (place - (places - 1) / 2) * width
        top = pen.at(x, z_m=height)
        for offset in dice.choice([(), (0,), (0,), (-0.27, 0.27)]):
            monitor(top.at(offset + dice.within(0.1), -0.15, yaw=offset + dice.within(0.3)), dice)
        if dice.chance(0.4):
            top.block((0.42 * width, -0.05, 0), (0.19, 0.42, dice(0.33, 0.46)), finishes.panel(dice))
        if dice.chance(0.4):
            ornament(top.at(-0.4 * width, -0.1), dice)
        goods(top.at(y_m=0.15), dice, width, 0.25, dice(0.04, 0.2))
        y, heading = depth / 2 + dice(0.22, 0.45), math.pi + dice.gauss(0, 0.35)
        (seat,) = chair(pen.at(x, y, yaw=heading), dice)
        seats.append(Seat(x, y, heading, seat.height_m, (-0.68 if place else 0.68, -0.2)))
    return seats


def dining_table(pen: Pen, dice: Dice) -> list[Seat]:
    width, depth = dice(0.8, 1.7), dice(0.75, 1.0)
    table(pen, dice, width, depth, 0.75)
    if dice.chance(0.7):
        ornament(pen.at(dice.within(0.2), 0, 0.75), dice)
    seats = []
    for x in (-0.35, 0.35) if width > 1.25 else (0,):
        for side in (-1, 1):
            y, heading = side * (depth / 2 + dice(0.15, 0.35)), (side > 0) * math.pi + dice.within(0.2)
            (seat,) = chair(pen.at(x, y, yaw=heading), dice)
            seats.append(Seat(x, y, heading, seat.height_m, (-side * math.copysign(0.68, x), -0.25)))
    return seats


def bench(pen: Pen, dice: Dice) -> list[Seat]:
    places, height = dice.randint(2, 3), dice(0.4, 0.5)
    table(pen, dice, 0.62 * places, 0.45, height)
    if dice.chance(0.5):
        pen.block((0, -0.22, height), (0.62 * places, 0.04, dice(0.3, 0.5)), finishes.panel(dice))
    return [Seat(0.62 * (place - (places - 1) / 2), 0, 0, height) for place in range(places)]


def stool(pen: Pen, dice: Dice) -> list[Seat]:
    height = dice(0.4, 0.75)
    pen.post((0, 0, 0), height, dice(0.03, 0.17), METAL)
    pen.post((0, 0, height - 0.06), 0.06, 0.19, finishes.cloth(dice))
    return [Seat(0, 0, 0, height)]


def _cushion(pen: Pen, dice: Dice) -> None:
    half, leaning = dice(0.17, 0.3), pen.at(yaw=dice.within(0.4), pitch=dice(-0.7, -0.15), roll=dice.within(0.4))
    leaning.ball((0, 0, 0.8 * half), (half * dice(1, 1.4), dice(0.07, 0.12), half), finishes.cloth(dice))


def sofa(pen: Pen, dice: Dice) -> list[Seat]:
    """With one place it is an armchair."""
    places, height, top, finish = dice.randint(1, 3), dice(0.38, 0.48), dice(0.72, 1.1), finishes.cloth(dice)
    half, arm = 0.31 * places, dice(0.55, 0.68)
    pen.block((0, 0, 0), (2 * half, 0.7, height), finish)
    pen.block((0, -0.37, 0), (2 * half + 0.2, 0.18, top - 0.08), finish)
    for x in (-half - 0.08, half + 0.08):
        pen.block((x, -0.03, 0), (0.17, 0.76, arm - 0.05), finish)
        pen.limb((x, -0.4, arm - 0.05), (x, 0.28, arm - 0.05), (0.1, 0.1), finish)
    xs = [0.62 * (place - (places - 1) / 2) for place in range(places)]
    for x in xs:
        pen.ball((x, -0.3, top - 0.25), (0.34, 0.15, 0.29), finish)
        if dice.chance(0.4):
            _cushion(pen.at(x + dice.within(0.15), -0.12, height), dice)
    return [Seat(x, 0.03, 0, height, (0, 0.7)) for x in xs]


def bed(pen: Pen, dice: Dice) -> None:
    half, height, head, wood = dice(0.5, 0.95), dice(0.45, 0.75), dice(0.9, 1.6), finishes.panel(dice)
    pen.block((0, 0, 0.1), (2 * half, 2, height - 0.1), finishes.cloth(dice))
    pen.block((0, -1.02, 0), (2 * half, 0.07, head), wood)
    if dice.chance(0.4):
        pen.ball((0, -1.02, head), (half * dice(0.4, 1), 0.05, dice(0.1, 0.3)), wood)
    if dice.chance(0.5):
        pen.block((0, 1.02, 0), (2 * half, 0.06, height + dice(0, 0.3)), wood)
    posts, knob = dice.choice([(), ((-1, head + 0.1), (1, dice(0.8, head + 0.1)))]), dice(0.04, 0.08)
    for y, top in posts:
        for x in (-half, half):
            pen.post((x, y, 0), top, 0.75 * knob, wood)
            pen.ball((x, y, top), (knob, knob, knob), wood)
    for _ in range(dice.randint(2, 6)):
        _cushion(pen.at(dice.within(half - 0.25), dice(-0.85, -0.5), height), dice)


def showcase(pen: Pen, dice: Dice) -> None:
    """As high as shoulders, with things of a head's size on it: cards, frames, boxes, jars and lamps."""
    width, depth, height, finish = dice(0.35, 1.7), dice(0.25, 0.6), dice(0.7, 1.55), finishes.panel(dice)
    pen.block((0, 0, 0), (width, depth, height), finish)
    if dice.chance(0.3):
        pen.block((0, -depth / 2, height), (width * dice(0.4, 0.9), 0.04, dice(0.4, 0.9)), finishes.panel(dice))
    for x in np.linspace(0.1 - width / 2, width / 2 - 0.1, 1 + round(width / dice(0.35, 0.7))).tolist():
        spot = pen.at(x + dice.within(0.05), dice.within(depth / 2 - 0.08), height, dice.within(0.7))
        wide, tall, cover = dice(0.12, 0.32), dice(0.14, 0.38), finishes.packaging(dice)
        match dice.pick({"card": 4, "box": 3, "jar": 1.5, "ornament": 1.5, "nothing": 2}):
            case "card":
                spot.at(pitch=dice(-0.3, 0)).block((0, 0, 0), (wide, 0.015, tall), cover)
            case "box":
                spot.block((0, 0, 0), (wide, dice(0.08, 0.25), tall), cover)
            case "jar":
                spot.post((0, 0, 0), tall, 0.4 * wide, cover, dice(0.6, 1.4))
            case "ornament":
                ornament(spot, dice)


def cabinet(pen: Pen, dice: Dice) -> None:
    """From a bedside table to a wardrobe, with things on top."""
    width, depth, height = dice(0.4, 1.7), dice(0.35, 0.6), dice.triangular(0.5, 2.1, 0.7)
    pen.block((0, 0, 0), (width, depth, height), finishes.panel(dice))
    if height < 1.2 and dice.chance(0.3):
        tall = dice(0.6, 1)
        pen.block((0, -depth / 2, height), (0.8 * width, 0.05, tall), finishes.panel(dice))
        pen.block((0, 0.01 - depth / 2, height + 0.06), (0.8 * width - 0.12, 0.05, tall - 0.12), finishes.glossy(dice))
    for x in np.arange(0.2 - width / 2, width / 2 - 0.1, 0.45).tolist():
        if dice.chance(0.65):
            ornament(pen.at(x, dice.within(0.08), height, dice.within(1)), dice)
