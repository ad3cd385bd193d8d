"""Designs of what shops display their goods on. Lengths are in metres."""

import math

import numpy as np

from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.finishes import METAL
from rgbdgpu.simulate.solids import Pen


def goods(pen: Pen, dice: Dice, width: float, depth: float, tallest: float) -> None:
    """A row of packets, jars and soft things along x, with gaps."""
    x, filled = -width / 2, dice(0.5, 1)
    while (wide := dice(0.1, 0.42)) < width / 2 - x:
        height, y = tallest * dice(0.35, 1), dice.within(0.1 * depth)
        if dice.chance(filled):
            kind, finish, foot = dice.random(), finishes.packaging(dice), (x + wide / 2, y, 0)
            if kind < 0.65:
                pen.block(foot, (0.92 * wide, depth * dice(0.5, 0.9), height), finish)
            elif kind < 0.85:
                pen.post(foot, height, min(wide, depth) * 0.45, finish, dice(0.5, 1))
            else:
                pen.ball((x + wide / 2, y, height / 2), (wide / 2, depth * 0.4, height / 2), finishes.cloth(dice))
        x += wide


def shelves(pen: Pen, dice: Dice) -> None:
    """A gondola with goods on both sides, or a bookcase."""
    width, depth, height, finish = dice(0.8, 2.6), dice(0.28, 0.45), dice(1.1, 2.2), finishes.panel(dice)
    sides, step = dice.choice([(1,), (1, -1)]), dice(0.32, 0.5)
    pen.block((0, 0, 0), (width, 0.04, height), finish)
    for side in sides:
        for z in np.arange(0.12, height - dice(0, 0.25), step).tolist():
            pen.box((0, side * depth / 2, z), (width / 2, depth / 2, 0.015), finish)
            goods(pen.at(0, side * depth / 2, z), dice, width, depth, step - 0.05)
        if dice.chance(0.5):
            for x in (-width / 2, width / 2):
                pen.block((x, side * depth / 2, 0), (0.03, depth, height), finish)


def garment(hook: Pen, dice: Dice) -> None:
    """Shoulders without a head, hanging below the pen."""
    half, thick, length, finish = dice(0.19, 0.26), dice(0.03, 0.08), dice(0.55, 1.1), finishes.cloth(dice)
    hook.ball((0, 0, -0.16), (half, thick, 0.1), finish)
    hook.rod((0, 0, -0.16), (0, 0, -length), (half, half * dice(0.85, 1.15)), finish, thick / half)
    if dice.chance(0.5):
        for side in (-1, 1):
            hook.rod((side * (half - 0.04), 0, -0.15), (side * (half + 0.02), 0.02, -0.7), (0.05, 0.04), finish)


def clothes_rail(pen: Pen, dice: Dice) -> None:
    half, height = dice(0.4, 0.95), dice(1.25, 1.85)
    pen.rod((-half, 0, height), (half, 0, height), (0.014, 0.014), METAL)
    for x in (-half, half):
        pen.post((x, 0, 0), height, 0.016, METAL)
        pen.block((x, 0, 0), (0.04, 0.5, 0.04), METAL)
    for x in np.arange(0.1 - half, half, dice(0.1, 0.22)).tolist():
        if dice.chance(0.85):
            garment(pen.at(x, 0, height, math.pi / 2 + dice.within(0.3)), dice)


def round_rack(pen: Pen, dice: Dice) -> None:
    radius, height = dice(0.25, 0.45), dice(1.2, 1.65)
    pen.post((0, 0, 0), height, 0.02, METAL)
    pen.post((0, 0, height), 0.02, radius, finishes.panel(dice))
    for angle in np.linspace(0, math.tau, dice.randint(6, 16), endpoint=False).tolist():
        garment(pen.at(z_m=height, yaw=angle).at(radius, yaw=dice.within(0.25)), dice)


def coat_stand(pen: Pen, dice: Dice) -> None:
    height = dice(1.4, 1.9)
    pen.post((0, 0, 0), 0.04, 0.2, METAL)
    pen.post((0, 0, 0), height, 0.02, finishes.panel(dice))
    for _ in range(dice.randint(1, 4)):
        hook = pen.at(z_m=height - dice(0.03, 0.25), yaw=dice.within(math.pi)).at(y_m=0.11)
        if dice.chance(0.5):
            garment(hook, dice)
        else:
            hook.limb((0, 0.03, -dice(0.6, 1)), (0, -0.03, -0.05), (dice(0.14, 0.22), 0.06), finishes.cloth(dice))


def monitor(pen: Pen, dice: Dice) -> None:
    half, lift = dice(0.16, 0.31), dice(0.06, 0.2)
    case = dice.choice([finishes.glossy, finishes.paint, finishes.cloth])(dice)._replace(rough_m=0, stripe_m=0)
    pen.post((0, -0.04, 0), lift + 0.1, 0.06, case, 0.4)
    screen = pen.at(z_m=lift + half * 0.65, pitch=dice(-0.2, 0.05))
    screen.box((0, -0.02, 0), (half, dice(0.015, 0.035), half * 0.65), case)
    screen.box((0, 0.015, 0), (half - 0.015, 0.004, half * 0.65 - 0.015), finishes.glossy(dice))


def counter(pen: Pen, dice: Dice) -> None:
    width, depth, height = dice(1.2, 2.6), dice(0.55, 0.8), dice(0.85, 1.1)
    pen.block((0, 0, 0), (width, depth, height), finishes.panel(dice))
    pen.block((0, 0, height), (width + 0.06, depth + 0.06, 0.03), finishes.panel(dice))
    pen.block((width / 4, 0, height), (0.38, 0.36, 0.13), finishes.glossy(dice))
    monitor(pen.at(width / 4, 0, height + 0.13, dice.within(math.pi)), dice)
    goods(pen.at(-width / 4, 0, height), dice, width / 2, 0.3, 0.4)


def display_table(pen: Pen, dice: Dice) -> None:
    width, depth, height = dice(0.7, 1.7), dice(0.6, 1.0), dice(0.45, 0.95)
    table(pen, dice, width, depth, height)
    for y in (-depth / 4, depth / 4):
        goods(pen.at(0, y, height), dice, width, depth / 2, dice(0.1, 0.5))


def table(pen: Pen, dice: Dice, width: float, depth: float, height: float) -> None:
    finish = finishes.panel(dice)
    pen.block((0, 0, height - 0.04), (width, depth, 0.04), finish)
    for x in (0.04 - width / 2, width / 2 - 0.04):
        for y in (0.04 - depth / 2, depth / 2 - 0.04):
            pen.block((x, y, 0), (0.05, 0.05, height - 0.04), finish)


def stacked_boxes(pen: Pen, dice: Dice) -> None:
    for column in range(dice.randint(1, 3)):
        z, top, size = 0.0, dice(0.5, 1.8), dice(0.35, 0.65)
        while z < top:
            height, box = (
                dice(0.15, 0.45),
                pen.at(0.45 * column + dice.within(0.07), dice.within(0.07), z, dice.within(0.4)),
            )
            box.block((0, 0, 0), (size, size * dice(0.6, 1), height), finishes.packaging(dice))
            z, size = z + height, size * dice(0.7, 1.05)


def sign(pen: Pen, dice: Dice) -> None:
    """A square or round board on a pole."""
    height, half = dice(1.0, 1.9), (dice(0.1, 0.35), dice(0.01, 0.04), dice(0.1, 0.35))
    pen.post((0, 0, 0), 0.03, 0.18, METAL)
    pen.post((0, 0, 0), height, dice(0.012, 0.035), METAL)
    dice.choice([pen.box, pen.box, pen.ball])((0, 0.02, height), half, finishes.packaging(dice))


def hanging_sign(pen: Pen, dice: Dice) -> None:
    """A board or a lamp on a wire."""
    bottom, height = dice(2.06, 2.4), dice(0.15, 0.4)
    pen.post((0, 0, bottom), 3, 0.005, METAL)
    if dice.chance(0.5):
        pen.block((0, 0, bottom), (dice(0.3, 1.2), 0.03, height), finishes.packaging(dice))
    else:
        pen.post((0, 0, bottom), height, dice(0.1, 0.28), finishes.paint(dice), dice(0.2, 1))


def pillar(pen: Pen, dice: Dice) -> None:
    if dice.chance(0.5):
        pen.post((0, 0, 0), 6, dice(0.1, 0.3), finishes.paint(dice))
    else:
        pen.block((0, 0, 0), (dice(0.2, 0.6), dice(0.2, 0.6), 6), finishes.paint(dice))


def partition(pen: Pen, dice: Dice) -> None:
    """A screen, a security gate or a banner."""
    pen.block((0, 0, 0), (dice(0.3, 1.8), dice(0.03, 0.15), dice(1.1, 2.2)), finishes.panel(dice))


def doorway(pen: Pen, dice: Dice) -> None:
    finish = finishes.panel(dice)
    for x in (-0.5, 0.5):
        pen.block((x, 0, 0), (0.1, 0.14, 2.1), finish)
    pen.block((0, 0, 2.1), (1.1, 0.14, 0.1), finish)
    pen.at(-0.45, yaw=dice(0, 1.8)).block((0.45, 0, 0), (0.9, 0.04, 2.08), finishes.panel(dice))
