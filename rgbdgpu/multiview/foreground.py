"""One camera's background model and foreground, under light that drifts. Images are float32 (3, height, width)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from rgbdgpu.core.schema import Array
from rgbdgpu.multiview.settings import ForegroundSettings

_ALIKE = 20.0  # grey levels, summed over the channels
_MOST_CANDIDATES = 15
_LIMB_PX, _LEAST_ABSENCE = 7, 0.2
_MOST_FLICKER = 12.0**2
_THRESHOLD = 2.0  # standard deviations
_DARK, _CLIPPED = 15, 245  # Pixels outside these tell nothing of the light.
_LIGHT_SAMPLES = 1000
_LIGHT_PATCHES = 12
_LOCAL_CHANGE = 0.2  # of the logarithm; a larger change in a few pixels is a thing and not the light
_SHARP, _ENOUGH_EDGE_PX, _LEAST_EDGES_KEPT = 10.0, 100, 0.25
_LEAST_CONTRAST = 4.0
SILHOUETTE_PIXELS = 20_000
_DEEP_SHADOW, _SHADOW_TINT = 0.5, 0.06  # of the background's brightness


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
        lit = ((image, early.color * illumination(image, early.color, everywhere)) for image in images)
        aligned = [image for image, expected in lit if is_aligned(image, expected, everywhere)]
        return cls.of(aligned) if aligned else early

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> Self:
        """Each pixel's commonest colour. People may be in every image, and cover a pixel in most."""
        rough = np.median(images[:: math.ceil(len(images) / _MOST_CANDIDATES)], axis=0)
        stack = np.array([image / illumination(image, rough, np.ones(rough.shape[1:], bool)) for image in images])

        def votes_for(color: np.ndarray) -> Iterator[np.ndarray]:
            return (_ALIKE - np.minimum(np.abs(image - color).sum(axis=0), _ALIKE) for image in stack)

        candidates = stack[:: math.ceil(len(stack) / _MOST_CANDIDATES)]
        commonest = np.argmax([np.sum([*votes_for(candidate)], axis=0) for candidate in candidates], axis=0)
        alike = np.array(list(votes_for(np.take_along_axis(candidates, commonest[None, None], 0)[0]))) > 0
        shares = alike / alike.sum(axis=0, dtype=np.float32)
        color = np.einsum("ncij,nij->cij", stack, shares)
        return cls(color, np.einsum("nij,nij->ij", (stack.mean(axis=1) - color.mean(axis=0)) ** 2, shares))


class Foreground:
    """An image against the background. `free` marks the pixels in which nobody is expected."""

    def __init__(self, image: np.ndarray, background: Background, free: np.ndarray, settings: ForegroundSettings):
        self.image, self._background, self._settings = image, background, settings
        self.light = illumination(image, background.color, free)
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

    def shaded(self) -> np.ndarray:
        """The pixels that even a deep shadow would explain."""
        length2, brighter = _dot(self._expected, self._expected) + 1, _dot(self._change, self._expected)
        tinted2 = _dot(self._change, self._change) - self._along2
        return (brighter < 0) & (self._along2 < _DEEP_SHADOW**2 * length2) & (tinted2 < _SHADOW_TINT**2 * length2)

    def outlines(self, owners: np.ndarray, people: int) -> np.ndarray:
        """(2, people): how sharp the rim of each one's foreground is in the image, and in the background."""
        square = np.ones((3, 3), np.uint8)
        rim = (cv2.morphologyEx((self.evidence > 0).view(np.uint8), cv2.MORPH_GRADIENT, square) > 0) & (owners >= 0)
        edges = (cv2.morphologyEx(x.sum(axis=0), cv2.MORPH_GRADIENT, square) for x in (self.image, self._expected))
        return np.array([np.bincount(owners[rim], edge[rim], people) for edge in edges])

    def update_background(self, free: np.ndarray, stale: np.ndarray, step_s: float) -> None:
        """Only where nobody is, so that whoever stands still stays. `stale` pixels are known to be wrong."""
        background, settings = self._background, self._settings
        quick, slow = (np.float32(-math.expm1(-step_s / time_s)) for time_s in (settings.memory_s, settings.absorb_s))
        rate = np.maximum((slow + (quick - slow) * (self.evidence < 0)) * free, stale)
        background.color += self._change / self.light * rate
        variance = np.minimum(self._along2 / 3, 3 * background.flicker + 10)
        background.flicker = np.minimum(
            background.flicker + (variance - background.flicker) * (slow * free), _MOST_FLICKER
        )


def silhouettes(images: Iterable[np.ndarray | None], settings: ForegroundSettings) -> list[np.ndarray | None]:
    """For each of a camera's own BGR images, made small: its foreground, and the part of that which is no shadow.

    None for an image that is missing, blank or knocked.
    """
    small = [None if image is None or is_blank(image) else _small(image) for image in images]
    if not (lit := [image for image in small if image is not None]):
        return small
    background = Background.at_start(lit[:: math.ceil(len(lit) / _MOST_CANDIDATES)])
    free = np.ones(background.flicker.shape, bool)
    seen = (None if image is None else Foreground(image, background, free, settings) for image in small)
    return [(own.evidence > 0) & [free, ~own.shaded()] if own and own.aligned else None for own in seen]


def _small(image: np.ndarray) -> np.ndarray:
    zoom = min(math.sqrt(3 * SILHOUETTE_PIXELS / image.size), 1)
    return cv2.resize(image, None, None, zoom, zoom, cv2.INTER_AREA).transpose(2, 0, 1).astype(np.float32, "C")


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("cij,cij->ij", a, b)


def illumination(image: np.ndarray, background: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The smooth factor, for each pixel and channel, by which the image is brighter than the background."""
    step = math.ceil(math.sqrt(free.size / _LIGHT_SAMPLES))
    some = np.s_[..., step // 2 :: step, step // 2 :: step]
    seen = image[some]
    change = np.log((seen + 1) / (np.maximum(background[some], 0) + 1))
    telling = free[some] & (seen.min(axis=0) > _DARK) & (seen.max(axis=0) < _CLIPPED)
    overall = np.sort(change[:, telling])[:, telling.sum() // 2] if telling.any() else np.zeros(3, np.float32)
    change -= overall[:, None, None]
    votes = (telling & ((change**2).sum(axis=0) < 3 * _LOCAL_CHANGE**2)).astype(np.float32)
    blurred = cv2.GaussianBlur(cv2.merge([*change * votes, votes]), (0, 0), max(votes.shape) / _LIGHT_PATCHES)
    factors = np.exp(overall + blurred[..., :3] / (blurred[..., 3:] + 0.02))
    return np.array([cv2.resize(factor, free.shape[::-1]) for factor in cv2.split(factors)])


def is_blank(image: np.ndarray) -> bool:
    """For a camera's own image: a lens cap, a dead feed or darkness."""
    return bool(cv2.meanStdDev(np.ascontiguousarray(image[::4, ::4]))[1].max() < _LEAST_CONTRAST)


def is_aligned(image: np.ndarray, expected: np.ndarray, free: np.ndarray) -> bool:
    """Whether the image still has the background's edges. People add edges, but take away only those behind them."""
    inner = cv2.erode((free & (expected[1] > 0)).view(np.uint8), np.ones((3, 3), np.uint8))
    for order in (1, 0), (0, 1):
        known, seen = (cv2.Sobel(planes[1], cv2.CV_32F, *order, ksize=1) for planes in (expected, image))
        sharp = np.flatnonzero(inner.view(bool) & (np.abs(known) > _SHARP))
        kept = (seen.take(sharp) / known.take(sharp)).clip(-1, 1)
        if len(sharp) > _ENOUGH_EDGE_PX and kept.mean() < _LEAST_EDGES_KEPT:
            return False
    return True
