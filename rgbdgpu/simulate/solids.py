"""The boxes, balls and cones that everything is made of, and a pen to draw them with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

BOX, BALL, CONE = range(3)
Vector = Sequence[float]

SOLID = np.dtype(
    [
        ("shape", "i4"),
        ("centre_m", "f8", 3),
        ("axes_m", "f8", (3, 3)),  # Its columns are the three half axes.
        ("taper", "f4"),
        ("color", "f4", 3),
        ("stripe_m", "f4"),
        ("infrared", "f4"),
        ("rough_m", "f4"),
    ]
)


class Finish(NamedTuple):
    color: tuple[float, float, float]
    """BGR, 0 to 1."""
    stripe_m: float = 0.0
    infrared: float = 0.6
    """The share of the sensor's light that comes back. Black or glossy things return under 0.05."""
    rough_m: float = 0.0
    """The depth of creases and curls that are too small to be solids."""


def placement(
    x_m: float = 0, y_m: float = 0, z_m: float = 0, yaw: float = 0, pitch: float = 0, roll: float = 0
) -> np.ndarray:
    """4x4. Things face +y; in radians, `yaw` turns them left, `pitch` tips them forward and `roll` to their right."""
    cy, sy = math.cos(yaw), math.sin(yaw)
    cp, sp = math.cos(pitch), math.sin(pitch)
    cr, sr = math.cos(roll), math.sin(roll)
    return np.array(
        [
            (cy * cr + sy * sp * sr, -sy * cp, cy * sr - sy * sp * cr, x_m),
            (sy * cr - cy * sp * sr, cy * cp, sy * sr + cy * sp * cr, y_m),
            (-cp * sr, -sp, cp * cr, z_m),
            (0, 0, 0, 1),
        ]
    )


def moved(solids: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    result = solids.copy()
    result["centre_m"] = solids["centre_m"] @ matrix[:3, :3].T + matrix[:3, 3]
    result["axes_m"] = matrix[:3, :3] @ solids["axes_m"]
    return result


def extents(solids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high corner (n, 3) of an upright box round each solid."""
    axes = solids["axes_m"]
    reach = np.where(solids["shape"][:, None] == BALL, np.linalg.norm(axes, axis=2), np.abs(axes).sum(axis=2))
    return solids["centre_m"] - reach, solids["centre_m"] + reach


@dataclass(frozen=True)
class Pen:
    """Draws in its own frame, in metres. The pens that `at` makes all draw on the same sheet."""

    frame: np.ndarray = field(default_factory=lambda: np.eye(4))
    _rows: list[tuple[float, ...]] = field(default_factory=list)
    _frames: list[np.ndarray] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self._rows)

    def at(
        self, x_m: float = 0, y_m: float = 0, z_m: float = 0, yaw: float = 0, pitch: float = 0, roll: float = 0
    ) -> "Pen":
        return Pen(self.frame @ placement(x_m, y_m, z_m, yaw, pitch, roll), self._rows, self._frames)

    def scaled(self, x: float, y: float, z: float) -> "Pen":
        return Pen(self.frame * (x, y, z, 1), self._rows, self._frames)

    def box(self, centre: Vector, half: Vector, finish: Finish) -> None:
        self._add(BOX, centre, (0, 0, half[2]), half[0], half[1], 1, finish)

    def block(self, foot: Vector, size: Vector, finish: Finish) -> None:
        """A box of the full `size` that stands on `foot`."""
        self.box((foot[0], foot[1], foot[2] + size[2] / 2), (size[0] / 2, size[1] / 2, size[2] / 2), finish)

    def ball(self, centre: Vector, radii: Vector, finish: Finish) -> None:
        self._add(BALL, centre, (0, 0, radii[2]), radii[0], radii[1], 1, finish)

    def rod(self, start: Vector, end: Vector, radii: tuple[float, float], finish: Finish, flat: float = 1) -> None:
        """A cut-off cone with a radius for each end. Its section is `flat` times as deep as it is wide."""
        if radii[1] > radii[0]:
            start, end, radii = end, start, (radii[1], radii[0])
        half = ((end[0] - start[0]) / 2, (end[1] - start[1]) / 2, (end[2] - start[2]) / 2)
        centre = (start[0] + half[0], start[1] + half[1], start[2] + half[2])
        self._add(CONE, centre, half, radii[0], radii[0] * flat, radii[1] / radii[0], finish)

    def post(self, foot: Vector, height: float, radius: float, finish: Finish, taper: float = 1) -> None:
        self.rod(foot, (foot[0], foot[1], foot[2] + height), (radius, radius * taper), finish)

    def limb(self, start: Vector, end: Vector, radii: tuple[float, float], finish: Finish) -> None:
        """A rod with a round end."""
        self.rod(start, end, radii, finish)
        self.ball(end, (radii[1],) * 3, finish)

    def solids(self) -> np.ndarray:
        """All that is on the sheet, as an array of SOLID."""
        rows, frames = np.array(self._rows).reshape(-1, 16), np.array(self._frames).reshape(-1, 4, 4)
        z = rows[:, 4:7] / np.linalg.norm(rows[:, 4:7], axis=1, keepdims=True)
        x = np.where(np.abs(z[:, :1]) < 0.99, (1, 0, 0) - z * z[:, :1], (0, 1, 0) - z * z[:, 1:2])
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        axes = np.stack([x * rows[:, 7:8], np.cross(z, x) * rows[:, 8:9], rows[:, 4:7]], axis=2)
        solids = np.empty(len(rows), SOLID)
        solids["centre_m"] = np.einsum("nij,nj->ni", frames[:, :3, :3], rows[:, 1:4]) + frames[:, :3, 3]
        solids["axes_m"] = frames[:, :3, :3] @ axes
        solids["shape"], solids["taper"], solids["color"] = rows[:, 0], rows[:, 9], rows[:, 10:13]
        solids["stripe_m"], solids["infrared"], solids["rough_m"] = rows[:, 13:].T
        return solids

    def _add(self, shape: int, centre: Vector, axis: Vector, x: float, y: float, taper: float, finish: Finish) -> None:
        self._rows.append((shape, *centre, *axis, x, y, taper, *finish.color, *finish[1:]))
        self._frames.append(self.frame)
