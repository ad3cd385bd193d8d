"""What changes in a picture besides the people: the light, and their shadows."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.shop import CELL_M, Shop
from rgbdgpu.simulate.truth import Placed

LAMP_M = np.array([-3.0, -3.0, 9.0])
_SUBPIXEL_BITS = 4
_SHADOWS = (((0.3, 0.45), 0.2, 0.74), ((-0.35, 0.1), 0.2, 0.87), ((0.0, 0.0), 0.26, 0.85))
"""Of two lamps and of the ceiling's glow: the reach for a metre of height, the half width, and the light left."""


class Drift:
    """The room's light swells and fades by 12%. On top, a camera's exposure and white balance wander by themselves."""

    def __init__(self, seed: int, camera: str) -> None:
        room, own = Dice(seed, "light"), Dice(seed, "light", camera)
        self._room = room(40, 70), room(0, math.tau)
        self._exposure = own(20, 40), own(0, math.tau)
        self._tint = own(30, 60), own(0, math.tau)
        self._balance = own(0.76, 0.86) * np.array([own(0.96, 1.04) for _ in "bgr"])

    def gains(self, time_s: float) -> np.ndarray:
        """For blue, green and red."""
        waves = (self._room, self._exposure, self._tint)
        room, exposure, tint = (math.sin(math.tau * time_s / period_s + phase) for period_s, phase in waves)
        return self._balance * (1 + 0.12 * room) * (1 + 0.03 * exposure) * (1 + 0.015 * tint * np.array([1, 0, -1]))


def floor_light(shop: Shop, people: Sequence[Placed]) -> np.ndarray:
    """The share of the light that reaches each cell of the shop's grid, uint8 with 255 for all."""
    light = np.ones(shop.clearances_m.shape, np.float32)
    for reach, half_width_m, left in _SHADOWS:
        shadow = np.zeros(light.shape, np.uint8)
        for person in people:
            foot_m = np.array([person.x_m, person.y_m]) - shop.origin_m
            ends_m = np.array([foot_m, foot_m + person.crown_m * np.array(reach)])
            foot, tip = np.rint(ends_m / CELL_M * 2**_SUBPIXEL_BITS).astype(int).tolist()
            cv2.line(shadow, foot, tip, (255,), round(2 * half_width_m / CELL_M), cv2.LINE_AA, _SUBPIXEL_BITS)
        light *= 1 - np.float32((1 - left) / 255) * shadow
    return cv2.convertScaleAbs(cv2.GaussianBlur(light, (0, 0), 0.09 / CELL_M), alpha=255)
