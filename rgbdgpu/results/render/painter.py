"""Smooth shapes and text on BGR images, and the colours that they are drawn in."""

import colorsys
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, ...]

BACKGROUND = (30, 23, 19)
MUTED = (165, 148, 136)
BRIGHT = (246, 241, 238)

_NOMINAL_HEIGHT_PX = 540
_FRACTION_BITS = 4
_FARTHEST_PX = 1e5
_GOLDEN_TURN = 0.381966


def track_color(track_id: int) -> Color:
    """Consecutive ids get hues that lie far apart."""
    red, green, blue = colorsys.hls_to_rgb((0.11 + track_id * _GOLDEN_TURN) % 1, 0.66, 0.9)
    return round(255 * blue), round(255 * green), round(255 * red)


def mix(under: Color, over: Color, opacity: float) -> Color:
    return tuple(round(a + opacity * (b - a)) for a, b in zip(under, over, strict=True))


def blank(height_px: int, width_px: int, color: Color = BACKGROUND) -> np.ndarray:
    return np.full((1, width_px, 3), color, np.uint8).repeat(height_px, axis=0)


class Painter:
    """Places are in pixels. Widths and text sizes are in units, which grow with the picture."""

    def __init__(self, height_px: int) -> None:
        self.unit_px = height_px / _NOMINAL_HEIGHT_PX
        self._font = lru_cache(None)(self._load_font)
        self._stencil = lru_cache(256)(self._cut_stencil)

    def line(self, image: np.ndarray, points: ArrayLike, color: Color, width: float = 1, closed: bool = False) -> None:
        cv2.polylines(image, [_fixed(points)], closed, color, self._thickness(width), cv2.LINE_AA, _FRACTION_BITS)

    def fill(self, image: np.ndarray, corners: ArrayLike, color: Color) -> None:
        cv2.fillPoly(image, [_fixed(corners)], color, cv2.LINE_AA, _FRACTION_BITS)

    def text(
        self,
        image: np.ndarray,
        text: str,
        place: ArrayLike,
        color: Color,
        size: float,
        align: float = 0.5,
        bold: bool = False,
    ) -> None:
        """One line, centred on `place` in height. `align` is 0 to start there, 0.5 to centre and 1 to end."""
        stencil = self._stencil(text, size, bold)
        left, top = np.rint(np.asarray(place) + 0.5 - (align * stencil.shape[1], stencil.shape[0] / 2)).astype(int)
        patch = image[max(top, 0) : max(top + stencil.shape[0], 0), max(left, 0) : max(left + stencil.shape[1], 0)]
        cover = stencil[max(-top, 0) :, max(-left, 0) :][: patch.shape[0], : patch.shape[1], None]
        patch[:] = patch + cover * (np.array(color, np.float32) - patch)

    def width_px(self, text: str, size: float, bold: bool = False) -> int:
        return self._stencil(text, size, bold).shape[1]

    def badge(
        self, image: np.ndarray, track_id: int, place: np.ndarray, hollow: bool = False, square: bool = False
    ) -> None:
        """A track's number on its colour. It widens for long numbers, and stays within the image."""
        color, size = track_color(track_id), 12
        radius_px = 11 * self.unit_px
        stretch_px = max(self.width_px(str(track_id), size, True) / 2 - 0.7 * radius_px, 0)
        margin_px = np.array([radius_px + stretch_px, radius_px]) + 2 * self.unit_px
        place = place.clip(margin_px, image.shape[1::-1] - margin_px)
        layers = [(-1.5, BACKGROUND), (0, color)]
        if hollow:
            layers.append((2, BACKGROUND))
        for shrink, paint in layers:
            corners = outline(radius_px - shrink * self.unit_px, square)
            corners[:, 0] += np.sign(corners[:, 0]) * stretch_px
            self.fill(image, place + corners, paint)
        self.text(image, str(track_id), place, color if hollow else BACKGROUND, size, bold=True)

    def _thickness(self, width: float) -> int:
        return max(round(width * self.unit_px), 1)

    def _load_font(self, size: float, bold: bool) -> ImageFont.FreeTypeFont:
        name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
        return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size * self.unit_px)

    def _cut_stencil(self, text: str, size: float, bold: bool) -> np.ndarray:
        font, line = self._font(size, bold), " ".join(text.splitlines())
        stencil = Image.new("L", (int(font.getlength(line)) + 1, round(1.4 * font.size)))
        ImageDraw.Draw(stencil).text((0, stencil.height / 2), line, 255, font, anchor="lm")
        return np.asarray(stencil, np.float32) / 255


def outline(radius_px: float, square: bool = False) -> np.ndarray:
    """48 points round the origin: a circle, or a square with rounded corners."""
    turn = (np.arange(48) + 0.5) * 2 * np.pi / 48
    circle = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    return radius_px * (0.3 * circle + 0.62 * np.sign(circle) if square else circle)


def _fixed(points: ArrayLike) -> np.ndarray:
    return np.rint(np.clip(np.asarray(points), -_FARTHEST_PX, _FARTHEST_PX) * 2**_FRACTION_BITS).astype(np.int32)
