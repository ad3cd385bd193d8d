"""How a real colour camera, in real light, changes the look of the same clothes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from rgbdgpu.simulate.dice import Dice

_WARM = np.array([-1.0, 0.0, 1.0])
"""The change from daylight to a lamp's light, in blue, green and red."""
_MID_GREY = 125


@dataclass(frozen=True)
class ColorFaults:
    """Changes of brightness and tint are the standard deviations of their logarithms."""

    uneven_light: float = 0.25
    """From place to place, as under spotlights or beside a window."""
    uneven_tint: float = 0.05
    exposure: float = 0.2
    """From time to time, beside the camera's own answer to what is in the picture."""
    white_balance: float = 0.05
    misregistration_mrad: float = 12.0
    """How far the colour lies beside the depth. It varies by half as much again, as with two free-running shutters."""
    glare: tuple[float, float, float] = (0, 0, 0)
    """The blue, green and red, of 255, that a bright window scatters over the whole picture."""

    def spoil(
        self, channels: list[np.ndarray], points_m: list[np.ndarray], focal_px: float, time_s: float, seed: int
    ) -> list[np.ndarray]:
        """Blue, green and red as floats, given the place in the world that each pixel shows."""
        dice, (x_m, y_m, _) = Dice(seed, "lamps"), points_m
        bright, warm = (_wave(dice, x_m, 3, 7) + _wave(dice, y_m, 3, 7) for _ in range(2))
        lamps = (np.exp(self.uneven_light * bright + self.uneven_tint * own * warm) for own in _WARM.tolist())
        image = cv2.merge([channel * lamp for channel, lamp in zip(channels, lamps, strict=True)])
        return list(cv2.split(self._exposed(image, focal_px, time_s, seed)))

    def _exposed(self, image: np.ndarray, focal_px: float, time_s: float, seed: int) -> np.ndarray:
        dice, moment_s = Dice(seed, "exposure"), np.array(time_s)
        bright, warm, right = (_wave(dice, moment_s, 8, 30) + _wave(dice, moment_s, 3, 8) for _ in range(3))
        gains = np.exp(self.exposure * bright + self.white_balance * warm * _WARM)
        gains *= min(_MID_GREY / max(float(image[::8, ::8].mean()), 1), 2)
        off_px, turn = self.misregistration_mrad * focal_px / 1000, dice.within(math.pi)
        shift = np.array([[1, 0, off_px * (math.cos(turn) + right / 2)], [0, 1, off_px * math.sin(turn)]])
        size = image.shape[1::-1]
        exposed = cv2.transform(image, np.column_stack([np.diag(gains), self.glare]))
        return cv2.warpAffine(exposed, shift, size, borderMode=cv2.BORDER_REPLICATE)


def _wave(dice: Dice, along: np.ndarray, shortest: float, longest: float) -> np.ndarray:
    """A sine with a random period and phase. The sum of two has a standard deviation of 1."""
    return np.sin(along * (2 * math.pi / dice(shortest, longest)) + dice.within(math.pi))
