"""What things are made of: how they look in colour and in infrared."""

import colorsys

from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.solids import Finish

METAL = Finish((0.55, 0.55, 0.55), infrared=0.3)


def _bgr(hue: float, saturation: float, value: float) -> tuple[float, float, float]:
    red, green, blue = colorsys.hsv_to_rgb(hue, saturation, value)
    return blue, green, red


def cloth(dice: Dice) -> Finish:
    """Most dyes that look black are bright in infrared; a few, and leather, are not."""
    if dice.chance(0.45):
        color = _bgr(dice(0.55, 0.7), dice(0, 0.35), dice.choice([dice(0.06, 0.25), dice(0.1, 0.9)]))
    else:
        color = _bgr(dice(0, 1), dice(0.3, 0.9), dice(0.25, 0.9))
    infrared = dice(0.04, 0.15) if max(color) < 0.25 and dice.chance(0.2) else dice(0.35, 0.9)
    return Finish(color, dice(0.03, 0.1) * dice.chance(0.15), infrared, dice(0.002, 0.009))


def skin(dice: Dice) -> Finish:
    fair = dice(0, 1) ** 0.6
    return Finish(_bgr(dice(0.04, 0.07), 0.58 - 0.28 * fair, 0.28 + 0.65 * fair), infrared=0.35 + 0.25 * fair)


def hair(dice: Dice) -> Finish:
    rough_m = dice(0.002, 0.008)
    if dice.chance(0.35):
        infrared = 10 ** (dice(-3.2, -2) if dice.chance(0.2) else dice.triangular(-2.4, -0.4, -0.6))
        return Finish(_bgr(0.06, 0.2, dice(0.04, 0.12)), 0, infrared, rough_m)
    saturation = dice(0, 0.1) if dice.chance(0.2) else dice(0.4, 0.7)
    return Finish(_bgr(dice(0.04, 0.12), saturation, dice(0.18, 0.75)), 0, dice(0.18, 0.5), rough_m)


def paint(dice: Dice) -> Finish:
    return Finish(_bgr(dice(0, 1), dice(0, 0.14), dice(0.65, 0.92)), infrared=dice(0.5, 0.9))


def glossy(dice: Dice) -> Finish:
    """Screens, glass and black plastic."""
    return Finish(_bgr(0.6, 0.15, dice(0.05, 0.15)), infrared=10 ** dice(-2.7, -0.8))


def panel(dice: Dice) -> Finish:
    """Wood, laminate or lacquer."""
    wood = Finish(_bgr(dice(0.05, 0.1), dice(0.3, 0.6), dice(0.3, 0.8)), infrared=dice(0.3, 0.8))
    return glossy(dice) if dice.chance(0.08) else dice.choice([wood, paint(dice)])


def packaging(dice: Dice) -> Finish:
    return Finish(_bgr(dice(0, 1), dice(0.1, 0.8), dice(0.4, 0.95)), infrared=dice(0.1, 0.9))


def foliage(dice: Dice) -> Finish:
    return Finish(_bgr(dice(0.22, 0.38), dice(0.5, 0.8), dice(0.25, 0.55)), 0, dice(0.3, 0.8), dice(0.005, 0.03))
