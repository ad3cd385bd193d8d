"""A room with one door, and colour cameras high on its walls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Point, Polygon, Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.shop import Room, Shop
from rgbdgpu.simulate.solids import Pen, placement

_LOBBY_M, _WALL_M, _DOOR_HEIGHT_M = 1.9, 0.1, 2.2
_MOUNTS = ((-1, 0), (1, 0), (1, 1), (-1, 1), (-1, 0.5), (1, 0.5), (0, 0), (0, 1))
"""In the order in which they are taken. The first two are not opposite, so their rays cross at a good angle."""


@dataclass(frozen=True)
class RigScene:
    shop: Shop
    views: tuple[Viewpoint, ...]
    actors: tuple[Actor, ...]
    duration_s: float
    site: Site


@dataclass(frozen=True)
class Hall:
    """x is 0 in its middle, and y runs from 0 to the far wall. Behind that wall's door lies a lobby."""

    width_m: float
    depth_m: float
    camera_height_m: float
    door_x_m: float
    door_width_m: float

    @property
    def site(self) -> Site:
        door_m = self.door_width_m / 2 + 0.2
        entrance = _rectangle(self.door_x_m - door_m, self.depth_m - 1, self.door_x_m + door_m, self.depth_m)
        return Site(area=_rectangle(-self.width_m / 2, 0, self.width_m / 2, self.depth_m), entrances=(entrance,))

    def backstage(self, side: int, behind_m: float = 0.7) -> Point:
        """A place in the lobby that the wall hides from every camera."""
        return self.door_x_m + side * (self.door_width_m / 2 + 1.0 + behind_m), self.depth_m + behind_m

    def shop(self, dice: Dice, fixtures: Sequence[Fixture] = ()) -> Shop:
        half_m, height_m, walls = self.width_m / 2, self.camera_height_m + 0.3, finishes.paint(dice)
        floor = finishes.paint(dice)._replace(stripe_m=0.6)
        room = Room(-half_m, half_m, 0, self.depth_m + _LOBBY_M, height_m, walls=walls, floor=floor)
        pen, left_m, right_m = Pen(), self.door_x_m - self.door_width_m / 2, self.door_x_m + self.door_width_m / 2
        for from_m, to_m, z_m in ((-half_m, left_m, 0.0), (left_m, right_m, _DOOR_HEIGHT_M), (right_m, half_m, 0.0)):
            pen.block(((from_m + to_m) / 2, 0, z_m), (to_m - from_m, _WALL_M, height_m - z_m), walls)
        frame = finishes.panel(dice)
        for x_m in (left_m - 0.03, right_m + 0.03):
            pen.block((x_m, 0, 0), (0.08, _WALL_M + 0.04, _DOOR_HEIGHT_M), frame)
        pen.block((self.door_x_m, 0, _DOOR_HEIGHT_M - 0.01), (self.door_width_m + 0.14, _WALL_M + 0.04, 0.08), frame)
        return Shop(room, (Fixture(pen.solids()).at(0, self.depth_m + _WALL_M / 2), *fixtures))

    def views(self, dice: Dice, count: int) -> tuple[Viewpoint, ...]:
        return tuple(self._view(dice, f"c{number}", *_MOUNTS[number]) for number in range(count))

    def _view(self, dice: Dice, name: str, across: float, along: float) -> Viewpoint:
        x_m, y_m = across * (self.width_m / 2 - 0.15), 0.15 + along * (self.depth_m - 0.3)
        heading = math.atan2(x_m, self.depth_m / 2 - y_m) + dice.within(0.04)
        pose = Pose(height_m=self.camera_height_m + dice.within(0.1), down_deg=dice(26, 30), roll_deg=dice.within(2))
        focal_px = round(dice(390, 420), 1)
        lens = Lens(
            width=640,
            height=480,
            fx=focal_px,
            fy=focal_px,
            cx=round(dice(312, 328), 1),
            cy=round(dice(232, 248), 1),
            distortion=(round(dice(-0.2, -0.12), 3), round(dice(0.03, 0.05), 3), 0, 0),
        )
        return Viewpoint.at(name, lens, np.linalg.inv(placement(x_m, y_m, yaw=heading) @ pose.world_from_camera))


def seen_twice(views: Sequence[Viewpoint], points_m: np.ndarray) -> np.ndarray:
    """Which points (..., 3) are in two fields of view, hidden or not."""
    return np.sum([view.sees(points_m) for view in views], axis=0) >= 2


def _rectangle(left_m: float, near_m: float, right_m: float, far_m: float) -> Polygon:
    corners_m = (left_m, near_m), (right_m, near_m), (right_m, far_m), (left_m, far_m)
    return tuple((round(x_m, 3), round(y_m, 3)) for x_m, y_m in corners_m)
