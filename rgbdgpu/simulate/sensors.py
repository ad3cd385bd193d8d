"""How real sensors spoil an exact picture. In every sensor's settings, 1 stands for a typical device."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.raycast import FAR_M, Picture
from rgbdgpu.simulate.view import ray_table

_SLACK_PX = 256


@lru_cache(maxsize=32)
def _noise_sheet(height: int, width: int, grain_px: float) -> np.ndarray:
    """Smooth noise of unit variance, larger than an image. A window on it costs nothing, unlike fresh noise."""
    size, step = (height + _SLACK_PX, width + _SLACK_PX), max(1, int(grain_px / 2))
    coarse = size[0] // step, size[1] // step
    sheet: np.ndarray = Dice("noise", grain_px).arrays().standard_normal(coarse, np.float32)
    if grain_px:
        sheet = cv2.resize(cv2.GaussianBlur(sheet, (0, 0), grain_px / step), size[::-1], interpolation=cv2.INTER_CUBIC)
    sheet = (sheet - sheet.mean()) / sheet.std()
    sheet.flags.writeable = False
    return sheet


@dataclass(frozen=True)
class Noise:
    """Noise images for one frame."""

    lens: Lens
    device: Dice
    """Throws the same in every frame."""
    frame: Dice

    def fixed(self, grain_px: float) -> np.ndarray:
        return self._window(self.device, grain_px)

    def fresh(self, grain_px: float) -> np.ndarray:
        return self._window(self.frame, grain_px)

    def flickering(self, grain_px: float, size: float) -> np.ndarray:
        """Mostly the same from frame to frame, with the standard deviation `size`."""
        return cv2.addWeighted(self.fixed(grain_px), 0.8 * size, self.fresh(grain_px), 0.6 * size, 0)

    def _window(self, dice: Dice, grain_px: float) -> np.ndarray:
        height, width = self.lens.height, self.lens.width
        top, left = dice.randrange(_SLACK_PX), dice.randrange(_SLACK_PX)
        return _noise_sheet(height, width, grain_px)[top : top + height, left : left + width]


class Sensor(Protocol):
    def measure(self, picture: Picture, solids: np.ndarray, noise: Noise) -> np.ndarray:
        """Depth in metres, float32; 0 where there is none."""


@dataclass(frozen=True)
class Ideal:
    def measure(self, picture: Picture, solids: np.ndarray, noise: Noise) -> np.ndarray:
        return picture.depth_m * (picture.depth_m < FAR_M)


@dataclass(frozen=True)
class StructuredLight:
    """Like a Kinect v1 or an Xtion, which match windows of a projected pattern of dots."""

    noise: float = 1.0
    raggedness: float = 1.0
    dropout: float = 1.0
    fattening_px: int = 1
    """-1 thins things instead."""
    baseline_m: float = 0.075
    range_m: float = 9.8
    patchiness: float = 0.0
    """How unevenly things return the light: the standard deviation of the echo's logarithm."""

    def measure(self, picture: Picture, solids: np.ndarray, noise: Noise) -> np.ndarray:
        depth_m, echo = _surface(picture, solids, noise, self.patchiness)
        focal_baseline = noise.lens.fx * self.baseline_m
        disparity = focal_baseline / depth_m
        echo *= _lit_by_projector(disparity)

        # A window takes the disparity of what fills most of it, and favours the brighter, nearer surface.
        matched = cv2.dilate(cv2.erode(disparity, _disc(1)), _disc(1 + self.fattening_px))
        on_edge = cv2.compare(cv2.absdiff(matched, disparity), 0.4, cv2.CMP_GT)  # type: ignore[call-overload]
        cv2.copyTo(matched, on_edge, disparity)
        cv2.copyTo(0.5 * echo, on_edge, echo)
        # Dots saturate, so that a bright surface does not light up the dark one beside it.
        faintest = 0.003 * self.dropout
        echo = cv2.blur(np.minimum(echo, 2.5 * faintest), (3, 3))
        disparity *= echo > faintest * (1 + np.clip(noise.flickering(2.5, 0.6), -0.8, 1.3))

        wobble = [noise.flickering(1.5, 0.9 * self.raggedness) + grid for grid in _pixel_grid(noise.lens)]
        disparity = cv2.remap(disparity, wobble[0], wobble[1], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        valid = disparity > focal_baseline / self.range_m
        disparity += noise.flickering(2, 0.035 * self.noise)
        disparity += 0.04 * self.noise * noise.fixed(60)
        valid &= disparity < focal_baseline / 0.45
        valid[:, -8:] = False
        return valid * (8 * focal_baseline / np.maximum(np.rint(8 * disparity), 1))


@dataclass(frozen=True)
class TimeOfFlight:
    """Like a Kinect v2 or an Azure Kinect, whose noise grows as the echo fades."""

    noise: float = 1.0
    dropout: float = 1.0
    edge_filter: float = 0.6
    """The share of flying pixels that the device removes."""
    range_m: float = 8.0
    patchiness: float = 0.0

    def measure(self, picture: Picture, solids: np.ndarray, noise: Noise) -> np.ndarray:
        depth_m, echo = _surface(picture, solids, noise, self.patchiness)
        echo *= _vignette(noise.lens)
        echo += 1e-7

        # A pixel that straddles an edge reports a blend of both sides, weighted by their echoes.
        on_edge = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, _disc(1)) > 0.05 + 0.03 * depth_m
        blend = cv2.GaussianBlur(depth_m * echo, (3, 3), 0.5) / cv2.GaussianBlur(echo, (3, 3), 0.5)
        cv2.copyTo(blend, on_edge.view(np.uint8), depth_m)
        kept = ~on_edge | (noise.fresh(0.7) > 5 * (self.edge_filter - 0.5))

        depth_m += noise.fresh(0.5) * self.noise * np.minimum(0.001 + 0.0007 / np.sqrt(echo), 0.06)
        depth_m += 0.004 * self.noise * noise.fixed(60)
        kept &= echo > self.dropout * 0.0011 * np.exp(0.45 * noise.fresh(0))
        return depth_m * (kept & (depth_m > 0.4) & (depth_m < self.range_m))


def _surface(picture: Picture, solids: np.ndarray, noise: Noise, patchiness: float) -> tuple[np.ndarray, np.ndarray]:
    """Depth with creases in it, and the strength of the echo: 1 for a white wall 1 m away."""
    ids = picture.ids.astype(np.intp)
    depth_m, echo = (np.ascontiguousarray(solids[name]).take(ids, mode="wrap") for name in ("rough_m", "infrared"))
    depth_m *= noise.fixed(4)
    depth_m += picture.depth_m
    echo *= picture.facing
    echo /= picture.depth_m * picture.depth_m
    if patchiness:
        echo *= cv2.exp(cv2.addWeighted(noise.fixed(4), 0.6 * patchiness, noise.fixed(14), 0.8 * patchiness, 0))
    return depth_m, np.abs(echo, out=echo)


def _lit_by_projector(disparity: np.ndarray) -> np.ndarray:
    """The projector is to the right, so a surface is in shadow if one further right takes the same beam."""
    beam = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    # The least beam to the right of each pixel, in steps that double: no shadow is wider than 64 pixels.
    least = beam.copy()
    for step in (1, 2, 4, 8, 16, 32):
        least[:, :-step] = cv2.min(least[:, :-step], least[:, step:])
    return beam <= least + 0.5


def _disc(radius_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1, 2 * radius_px + 1))


def _pixel_grid(lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(lens.width, dtype=np.float32), np.arange(lens.height, dtype=np.float32)[:, None]


@lru_cache(maxsize=16)
def _vignette(lens: Lens) -> np.ndarray:
    """The lamp and the lens both fade towards the corners."""
    off_axis = np.nan_to_num(np.square(ray_table(lens)).sum(axis=0))
    return np.exp(-2 * off_axis - 4 * off_axis**3)
