"""What one camera sees when nobody is there, under light that drifts. Images are float32 (3, height, width)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from rgbdgpu.multiview.health import is_aligned
from rgbdgpu.multiview.light import light_on
from rgbdgpu.multiview.settings import BackgroundSettings
from rgbdgpu.schema import Array

_ALIKE = 20.0  # grey levels, summed over the channels
_MOST_CANDIDATES = 15
_LIMB_PX, _LEAST_ABSENCE = 7, 0.2
_MOST_FLICKER = 12.0**2
_THRESHOLD = 2.0  # standard deviations


@dataclass
class Background:
    color: Array
    """As it would look in an average light."""
    flicker: Array
    """(height, width): the variance of each pixel's brightness, which is large in leaves and on screens."""

    @classmethod
    def at_start(cls, images: Sequence[np.ndarray]) -> Self:
        """From images in order of time, without those from after the camera was knocked."""
        early = cls.of(images[: math.ceil(len(images) / 4)])
        everywhere = np.ones(early.flicker.shape, bool)
        lit = ((image, early.color * light_on(image, early.color, everywhere)) for image in images)
        aligned = [image for image, expected in lit if is_aligned(image, expected, everywhere)]
        return cls.of(aligned) if aligned else early

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> Self:
        """Each pixel's commonest colour. People may be in every image, and cover a pixel in most."""
        rough = np.median(images[:: math.ceil(len(images) / _MOST_CANDIDATES)], axis=0)
        stack = np.array([image / light_on(image, rough, np.ones(rough.shape[1:], bool)) for image in images])

        def votes_for(color: np.ndarray) -> Iterator[np.ndarray]:
            return (_ALIKE - np.minimum(np.abs(image - color).sum(axis=0), _ALIKE) for image in stack)

        candidates = stack[:: math.ceil(len(stack) / _MOST_CANDIDATES)]
        commonest = np.argmax([np.sum([*votes_for(candidate)], axis=0) for candidate in candidates], axis=0)
        alike = np.array(list(votes_for(np.take_along_axis(candidates, commonest[None, None], 0)[0]))) > 0
        shares = alike / alike.sum(axis=0, dtype=np.float32)
        color = np.einsum("ncij,nij->cij", stack, shares)
        return cls(color, np.einsum("nij,nij->ij", (stack.mean(axis=1) - color.mean(axis=0)) ** 2, shares))


class Comparison:
    """An image against the background. `free` marks the pixels in which nobody is expected."""

    def __init__(self, image: np.ndarray, background: Background, free: np.ndarray, settings: BackgroundSettings):
        self.image, self._background, self._settings = image, background, settings
        self.light = light_on(image, background.color, free)
        self._expected = expected = np.minimum(background.color * self.light, 255)
        self.aligned = is_aligned(image, expected, free)
        self._change = change = image - expected
        # A shadow changes only the brightness, and by a share of it. Light that is thrown back does half as much.
        length2 = _dot(expected, expected) + 1
        brighter = _dot(change, expected)
        self._along2 = along2 = brighter**2 / length2
        noise2 = 3 * (settings.noise**2 + background.flicker)
        surprise2 = along2 / (noise2 + length2 * settings.shadow**2 * (1 - np.float32(0.75) * (brighter > 0)))
        surprise2 += np.abs(_dot(change, change) - along2) / (0.5 * noise2 + settings.tint**2 * length2)
        evidence = (np.sqrt(surprise2) * (1.5 / _THRESHOLD) - 1.5).clip(-settings.absence, 1)
        beside = settings.slack * cv2.blur(np.maximum(evidence, 0), (_LIMB_PX, _LIMB_PX))
        self.evidence = np.maximum(evidence, -settings.absence * np.maximum(1 - beside, _LEAST_ABSENCE))
        """Up to 1 for a pixel that differs, and below 0 for one that shows the background."""

    def outlines(self, owners: np.ndarray, people: int) -> np.ndarray:
        """(2, people): how sharp the rim of each one's foreground is in the image, and in the background."""
        square = np.ones((3, 3), np.uint8)
        rim = (cv2.morphologyEx((self.evidence > 0).view(np.uint8), cv2.MORPH_GRADIENT, square) > 0) & (owners >= 0)
        edges = (cv2.morphologyEx(x.sum(axis=0), cv2.MORPH_GRADIENT, square) for x in (self.image, self._expected))
        return np.array([np.bincount(owners[rim], edge[rim], people) for edge in edges])

    def learn(self, free: np.ndarray, stale: np.ndarray, step_s: float) -> None:
        """Only pixels without a person teach, so whoever stands still stays. `stale` ones are known to be wrong."""
        background, settings = self._background, self._settings
        quick, slow = (np.float32(-math.expm1(-step_s / time_s)) for time_s in (settings.memory_s, settings.absorb_s))
        rate = np.maximum((slow + (quick - slow) * (self.evidence < 0)) * free, stale)
        background.color += self._change / self.light * rate
        variance = np.minimum(self._along2 / 3, 3 * background.flicker + 10)
        background.flicker = np.minimum(
            background.flicker + (variance - background.flicker) * (slow * free), _MOST_FLICKER
        )


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("cij,cij->ij", a, b)
