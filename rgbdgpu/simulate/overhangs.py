"""Designs of what people stand under. Each has its underside at z = 0. Lengths are in metres."""

from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.finishes import METAL
from rgbdgpu.simulate.shopfittings import goods
from rgbdgpu.simulate.solids import Pen


def beam(pen: Pen, dice: Dice) -> None:
    """A lintel, a joist or a duct."""
    pen.block((0, 0, 0), (dice(1, 4), dice(0.1, 0.5), dice(0.1, 0.9)), finishes.paint(dice))


def board(pen: Pen, dice: Dice) -> None:
    half = dice(0.15, 0.7)
    pen.block((0, 0, 0), (2 * half, 0.03, dice(0.15, 0.5)), finishes.packaging(dice))
    for x in (-half, half):
        pen.post((x, 0, 0), 2, 0.004, METAL)


def pendant_lamp(pen: Pen, dice: Dice) -> None:
    radius, finish = dice(0.08, 0.28), finishes.paint(dice)
    pen.post((0, 0, 0.05), 2, 0.005, METAL)
    if dice.chance(0.4):
        pen.ball((0, 0, 0.8 * radius), (radius, radius, 0.8 * radius), finish)
    else:
        pen.post((0, 0, 0), dice(0.12, 0.35), radius, finish, dice(0.15, 1))


def shelf(pen: Pen, dice: Dice) -> None:
    width, depth = dice(0.8, 2), dice(0.3, 0.6)
    pen.block((0, 0, 0), (width, depth, 0.03), finishes.panel(dice))
    goods(pen.at(z_m=0.03), dice, width, depth, 0.35)


OVERHANGS = (beam, board, pendant_lamp, shelf)
