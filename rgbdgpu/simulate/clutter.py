"""Designs of loose things, many of them about the size of a head. Lengths are in metres."""

import math

from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.finishes import METAL
from rgbdgpu.simulate.shopfittings import monitor
from rgbdgpu.simulate.solids import Pen

_ANY_FINISH = (finishes.cloth, finishes.cloth, finishes.panel, finishes.foliage, finishes.glossy)


def _shade(pen: Pen, dice: Dice) -> None:
    radius, finish = dice(0.09, 0.25), finishes.paint(dice)
    if dice.chance(0.2):
        pen.ball((0, 0, 0.6 * radius), (0.8 * radius, 0.8 * radius, radius * dice(0.5, 0.9)), finish)
    else:
        pen.post((0, 0, 0), dice(0.15, 0.33), radius, finish, dice.choice([1, dice(0.4, 0.9), dice(0.4, 1.3)]))


def table_lamp(pen: Pen, dice: Dice) -> None:
    height, belly, finish = dice(0.2, 0.55), dice(0.03, 0.13), finishes.panel(dice)
    pen.post((0, 0, 0), height, 0.02, finish)
    pen.ball((0, 0, 0.4 * height), (belly, belly, 0.42 * height), finish)
    _shade(pen.at(z_m=height), dice)


def floor_lamp(pen: Pen, dice: Dice) -> None:
    height, reach = dice(1.05, 1.7), dice(0.1, 0.4) * dice.chance(0.25)
    pen.post((0, 0, 0), 0.03, 0.15, METAL)
    pen.rod((0, 0, 0), (0, reach, height), (dice(0.012, 0.04), 0.012), finishes.panel(dice))
    _shade(pen.at(0, reach, height), dice)


def vase(pen: Pen, dice: Dice) -> None:
    height, belly, finish = dice(0.2, 0.6), dice(0.06, 0.16), finishes.packaging(dice)
    pen.ball((0, 0, 0.38 * height), (belly, belly, 0.4 * height), finish)
    pen.post((0, 0, 0), height, belly * 0.45, finish, dice(0.6, 1.6))
    if dice.chance(0.4):
        _leaves(pen.at(z_m=height + 0.12), dice, dice(0.1, 0.22), dice(0.1, 0.25), 12)


def _leaves(pen: Pen, dice: Dice, radius: float, half_height: float, count: int) -> None:
    finish, size = finishes.foliage(dice), dice(0.05, 0.13)
    if dice.chance(0.35):
        pen.ball((0, 0, 0), (0.75 * radius, 0.75 * radius, 0.8 * half_height), finish._replace(rough_m=0.03))
    for _ in range(count):
        rise = dice.within(1)
        branch = pen.at(z_m=rise * half_height, yaw=dice.within(math.pi))
        leaf = branch.at(
            y_m=radius * dice(0.3, 1) * math.sqrt(1 - rise**2), pitch=dice.within(1.2), roll=dice.within(1)
        )
        leaf.ball((0, 0, 0), (size * dice(0.4, 0.8), size * dice(0.8, 1.4), 0.01), finish)


def plant(pen: Pen, dice: Dice) -> None:
    pot, height = dice(0.25, 0.6), dice(0.9, 2.0)
    half_height = (height - pot) * dice(0.25, 0.5)
    pen.post((0, 0, 0), pot, dice(0.1, 0.2), finishes.panel(dice), 1.3)
    pen.post((0, 0, pot), height - pot - half_height, 0.018, finishes.panel(dice))
    _leaves(pen.at(z_m=height - half_height), dice, dice(0.18, 0.48), half_height, dice.randint(25, 60))


def ornament(pen: Pen, dice: Dice) -> None:
    """Something to stand on a table."""
    kind = dice.random()
    if kind < 0.75:
        dice.choice([table_lamp, table_lamp, vase, vase, monitor])(pen, dice)
    elif kind < 0.88:
        pen.block((0, 0, 0), (dice(0.12, 0.4), dice(0.05, 0.35), dice(0.15, 0.45)), finishes.packaging(dice))
    else:
        height = dice(0.08, 0.22)
        pen.ball((0, 0, height), (dice(0.08, 0.22), dice(0.08, 0.18), height), finishes.cloth(dice))


def pedestal(pen: Pen, dice: Dice) -> None:
    height, width = dice(0.5, 1.3), dice(0.25, 0.55)
    pen.block((0, 0, 0), (width, width, height), finishes.panel(dice))
    ornament(pen.at(z_m=height), dice)


def tripod(pen: Pen, dice: Dice) -> None:
    """It holds a camera, a loudspeaker or a fan."""
    height = dice(1.0, 1.8)
    for leg in range(3):
        pen.at(yaw=leg * math.tau / 3).rod((0, 0.35, 0), (0, 0, 0.75 * height), (0.013, 0.018), METAL)
    pen.post((0, 0, 0.7 * height), 0.3 * height, 0.018, METAL)
    half = (dice(0.06, 0.2), dice(0.05, 0.12), dice(0.05, 0.2))
    dice.choice([pen.box, pen.ball])((0, 0, height), half, finishes.panel(dice))


def bin_(pen: Pen, dice: Dice) -> None:
    """With a domed lid or a water bottle on top, or neither."""
    height, radius, finish = dice(0.4, 1.1), dice(0.14, 0.28), finishes.panel(dice)
    pen.post((0, 0, 0), height, radius * 0.85, finish, 1 / 0.85)
    if dice.chance(0.4):
        pen.ball((0, 0, height), (radius, radius, radius * dice(0.4, 1)), finish)
    elif dice.chance(0.4):
        pen.post((0, 0, height), 0.42, 0.135, finishes.packaging(dice))


def balloons(pen: Pen, dice: Dice) -> None:
    for _ in range(dice.randint(1, 5)):
        radius, centre = dice(0.09, 0.18), (dice.within(0.25), dice.within(0.25), dice(1.1, 2.1))
        pen.rod((0, 0, 0), centre, (0.003, 0.003), METAL)
        pen.ball(centre, (radius, radius, radius * dice(1, 1.25)), finishes.packaging(dice))


def pile(pen: Pen, dice: Dice) -> None:
    """A heap of anything: sacks, bags, rolls and cartons."""
    top, spread = dice(0.6, 1.8), dice(0.1, 0.45)
    pen.block((0, 0, 0), (2 * spread + 0.1, 2 * spread, top * dice(0.3, 0.6)), finishes.panel(dice))
    for _ in range(dice.randint(4, 12)):
        centre = (dice.within(spread), dice.within(spread), top * dice(0.35, 0.95))
        lump = pen.at(*centre, dice.within(math.pi), dice.within(0.7), dice.within(0.7))
        half = (dice(0.06, 0.28), dice(0.06, 0.2), dice(0.06, 0.3))
        dice.choice([lump.ball, lump.ball, lump.box])((0, 0, 0), half, finishes.cloth(dice))


def jumble(pen: Pen, dice: Dice) -> None:
    """Any shapes on any stand, for all the things that have no design of their own."""
    top, spread = dice(0.9, 2.1), dice(0.05, 0.4)
    pen.block((0, 0, 0), (dice(0.05, 0.7), dice(0.05, 0.5), top * dice(0.4, 0.8)), finishes.panel(dice))
    for _ in range(dice.randint(3, 9)):
        centre, askew = (dice.within(spread), dice.within(spread), top * dice(0.5, 0.95)), dice.choice([0, 0.3, 1])
        part = pen.at(*centre, dice.within(math.pi), dice.within(askew), dice.within(askew))
        half, finish = (dice(0.03, 0.28), dice(0.01, 0.15), dice(0.05, 0.35)), dice.choice(_ANY_FINISH)(dice)
        if dice.chance(0.3):
            part.post((0, 0, -half[2]), 2 * half[2], half[1], finish, dice(0.3, 1.5))
        else:
            dice.choice([part.ball, part.box])((0, 0, 0), half, finish)
