"""What lies under the drawing on the floor plan, as the page takes it."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.render.furniture import HIGH_M, LOW_M

_CELLS = 200
_FEWEST_CELLS = 4
_FURNITURE_BGR = (72, 56, 44)


@dataclass(frozen=True)
class Square:
    """The part of the floor that is mapped. Its images have x to the right and y up."""

    corner_m: tuple[float, float]
    """Top left."""
    side_m: float

    def cells_m(self, cells: int = _CELLS) -> np.ndarray:
        """The middle of each cell, (rows, columns, 2)."""
        return self.places_m(np.stack(np.meshgrid(np.arange(cells), np.arange(cells)), axis=-1), cells)

    def outlines(self, mask: np.ndarray) -> list[list[list[float]]]:
        """The edges of a mask and of its holes, in metres."""
        # Contours run through the middles of a region's outer cells, which would leave a seam between neighbours.
        fine = cv2.resize(255 * mask.astype(np.uint8), None, fx=3, fy=3) > 100
        contours, _ = cv2.findContours(fine.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        edges = [
            cv2.approxPolyDP(edge, 2, True)[:, 0] for edge in contours if cv2.contourArea(edge) > 9 * _FEWEST_CELLS
        ]
        return [self.places_m(edge, len(fine)).round(2).tolist() for edge in edges]

    def places_m(self, pixels: np.ndarray, cells: int) -> np.ndarray:
        return self.corner_m + (pixels + 0.5) * (1, -1) * self.side_m / cells

    def pixels(self, places_m: np.ndarray, cells: int) -> np.ndarray:
        return (places_m - self.corner_m) * (1, -1) * cells / self.side_m - 0.5


def plan_of(
    square: Square,
    views: Sequence[Viewpoint],
    furniture_m: np.ndarray,
    masks: dict[str, np.ndarray],
    framed: np.ndarray,
    weak: str,
) -> dict[str, Any]:
    """`masks` tell where a head is seen well ("good"), less well ("weak") or is "hidden" behind something.

    `weak` says why it is less, `framed` masks what to show at first, and `furniture_m` holds heights.
    """
    framed_m = square.places_m(np.argwhere(framed)[:, ::-1], len(framed))
    return {
        "corner_m": square.corner_m,
        "side_m": square.side_m,
        "extent_m": [framed_m.min(axis=0).tolist(), framed_m.max(axis=0).tolist()] if len(framed_m) else [],
        "cameras": [_camera(view) for view in views],
        "furniture": _furniture_image(furniture_m),
        "sight": {name: square.outlines(mask) for name, mask in masks.items()},
        "weak": weak,
    }


def _furniture_image(heights_m: np.ndarray) -> str:
    opacity = 255 * np.minimum(heights_m / LOW_M, 1) * np.minimum(0.3 + 0.6 * heights_m / HIGH_M, 1)
    image = cv2.merge(
        [*(np.full(heights_m.shape, tone, np.uint8) for tone in _FURNITURE_BGR), opacity.astype(np.uint8)]
    )
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", image)[1].tobytes()).decode()


def _camera(view: Viewpoint) -> dict[str, Any]:
    return {"name": view.name, "place_m": view.position_m[:2].tolist(), "axis": view.rotation[2][:2]}
