"""Random shops, furnished where the camera looks."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from rgbdgpu.geometry.pose import OVERHEAD_DEG, transform
from rgbdgpu.simulate import clutter, finishes, furniture, shopfittings
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import HEADROOM_M, Design, Fixture
from rgbdgpu.simulate.shop import Room, Shop
from rgbdgpu.simulate.solids import placement
from rgbdgpu.simulate.view import FieldOfView

Theme = Mapping[Design, float]
"""How common each kind of fixture is."""

STORE: Theme = {
    shopfittings.shelves: 6,
    shopfittings.clothes_rail: 4,
    shopfittings.round_rack: 2,
    shopfittings.display_table: 3,
    shopfittings.counter: 1.5,
    shopfittings.stacked_boxes: 1,
    shopfittings.sign: 1,
    shopfittings.hanging_sign: 0.5,
    furniture.bench: 1,
    clutter.plant: 1,
}
OFFICE: Theme = {
    furniture.desk: 9,
    furniture.chair: 3,
    furniture.cabinet: 3,
    shopfittings.shelves: 1.5,
    shopfittings.coat_stand: 1.5,
    shopfittings.partition: 1,
    shopfittings.stacked_boxes: 1,
    clutter.tripod: 1,
    clutter.plant: 1,
}
SHOWROOM: Theme = {
    furniture.sofa: 4,
    furniture.bed: 3,
    furniture.cabinet: 6,
    furniture.dining_table: 2,
    furniture.chair: 1,
    clutter.floor_lamp: 3,
    clutter.pedestal: 2,
    clutter.plant: 2,
}
ODDMENTS: Theme = {
    clutter.pile: 4,
    clutter.jumble: 6,
    clutter.bin_: 2,
    clutter.balloons: 1,
    clutter.pedestal: 1,
    shopfittings.pillar: 1.5,
    shopfittings.partition: 1,
    shopfittings.doorway: 1,
    shopfittings.hanging_sign: 1,
    shopfittings.coat_stand: 1,
}
DECOYS: Theme = {furniture.showcase: 10, furniture.cabinet: 2, furniture.chair: 1, shopfittings.coat_stand: 1}
SEATING: Theme = {furniture.desk: 4, furniture.chair: 3, furniture.bench: 2, furniture.sofa: 1, furniture.stool: 1}

_TRIES = 16
Rectangle = tuple[tuple[float, float], tuple[float, float], float]
"""As OpenCV has it: centre, size and degrees."""


def random_room(dice: Dice, view: FieldOfView, tight: bool = False) -> Room:
    """A room round the camera. Only a `tight` one may have walls that cut the useful view short."""
    near_m, far_m = (1.2, 3.5) if tight else (4.0, 7.0)
    return Room(
        left_m=-dice(near_m, 6),
        right_m=dice(near_m, 6),
        back_m=-dice(3, 4) if view.pose.down_deg > OVERHEAD_DEG - 20 else -2,
        front_m=dice(far_m, 10 if tight else 8),
        height_m=max(view.pose.height_m + dice(0.15, 1), dice(2.4, 3.4)),
        yaw=dice.within(0.8 if tight else 0.35),
        walls=finishes.paint(dice),
        floor=finishes.paint(dice)._replace(stripe_m=dice(0.4, 0.8), infrared=dice(0.12 if tight else 0.4, 0.7)),
    )


def furnish(
    dice: Dice,
    room: Room,
    view: FieldOfView,
    designs: Sequence[Design],
    aisle_m: float,
    clear: Sequence[Rectangle] = (),
) -> Shop:
    """Place those of `designs` that fit, in and round the view, `aisle_m` apart and off the `clear` floor."""
    places = np.concatenate([view.places(dice, 1.0, 8.0, margin_m=0.4), [(0, 3)]])
    corners = room.corners_m.astype(np.float32)
    fixtures: list[Fixture] = []
    taken = list(clear)
    for design in designs:
        fixture = Fixture.make(design, dice)
        low, high = fixture.box_m
        # Nothing may stand in the camera's face.
        stand_off_m = 0.7 + max(0.0, 1.2 - abs(view.pose.height_m - min(high[2], view.pose.height_m)))
        lens = [((0.0, 0.0), (stand_off_m, stand_off_m), 0.0)] if high[2] > view.pose.height_m - 1.2 else []
        for _ in range(_TRIES):
            x_m, y_m, yaw = _place(dice, room, places[dice.randrange(len(places))], -low[1])
            centre = transform(placement(x_m, y_m, yaw=yaw), (low + high) / 2)[:2].tolist()
            (width, depth, _), degrees = (high - low).tolist(), math.degrees(yaw)
            outline, padded = ((centre, (width + gap, depth + gap), degrees) for gap in (0, 2 * aisle_m))
            inside = all(cv2.pointPolygonTest(corners, point, False) > 0 for point in cv2.boxPoints(outline).tolist())
            hanging = low[2] >= HEADROOM_M
            if inside and not _meets(outline, lens) and (hanging or not _meets(padded, taken)):
                fixtures.append(fixture.at(x_m, y_m, yaw))
                if not hanging:
                    taken.append(outline)
                break
    return Shop(room, tuple(fixtures))


def _place(dice: Dice, room: Room, near_m: np.ndarray, back_m: float) -> tuple[float, float, float]:
    """Mostly square to the room, and with its back to a wall if one is close."""
    world_from_room = placement(yaw=room.yaw)
    x, y = near_m @ world_from_room[:2, :2]
    gap_m, yaw = back_m + 0.03, dice.within(math.pi) if dice.chance(0.2) else dice.randrange(4) * math.pi / 2
    if y > room.front_m - 1.2:
        y, yaw = room.front_m - gap_m, math.pi
    elif x < room.left_m + 1.2:
        x, yaw = room.left_m + gap_m, -math.pi / 2
    elif x > room.right_m - 1.2:
        x, yaw = room.right_m - gap_m, math.pi / 2
    x, y = world_from_room[:2, :2] @ (x, y)
    return x, y, yaw + room.yaw


def _meets(rectangle: Rectangle, others: Sequence[Rectangle]) -> bool:
    return any(cv2.rotatedRectangleIntersection(rectangle, other)[0] != cv2.INTERSECT_NONE for other in others)
