"""People at one moment, alone and in groups, for a still."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rgbdgpu.geometry.pose import raised
from rgbdgpu.simulate import stances
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.looks import Look, random_look
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.stances import Stance
from rgbdgpu.simulate.studio import Subject
from rgbdgpu.simulate.view import FieldOfView

_GROUPS = {"alone": 30, "browsing": 26, "seated": 20, "abreast": 9, "family": 8, "queue": 3, "crowd": 4}
_RANGE_M = 8.3
_APART_M = 0.34
_UNUSUAL_SHARE = 0.28


def gather(dice: Dice, shop: Shop, view: FieldOfView, count: int) -> list[Subject]:
    """`count` people, or as many as find room."""
    places = view.places(dice, 1.5, _RANGE_M, margin_m=0.12)
    places = places[shop.clearance_m(places) > 0.2]
    subjects: list[Subject] = []
    hips_and_heads = np.array([(0, 0, view.pose.height_m)])
    for _ in range(count + 4 if len(places) else 0):
        for look, stance in _group(dice, shop, view, places[dice.randrange(len(places))]):
            if len(subjects) == count:
                return subjects
            body = _spine(look, stance)
            apart = np.linalg.norm(body[:, None] - hips_and_heads, axis=2).min() > _APART_M
            clear = stance.sit or (shop.clearance_m(body[:, :2]) > 0.14).all()
            if apart and clear and np.linalg.norm(body[1] - hips_and_heads[0]) > 0.7:
                subjects.append(Subject(len(subjects) + 1, look, stance))
                hips_and_heads = np.vstack([hips_and_heads, body])
    return subjects


def _spine(look: Look, stance: Stance) -> np.ndarray:
    """Roughly where the hips, the head and a trolley are."""
    ahead = np.array([-math.sin(stance.heading), math.cos(stance.heading), 0])
    hips = np.array([stance.x_m, stance.y_m, 0.9])
    head = hips + 0.5 * math.sin(stance.lean) * ahead + (0, 0, look.stature_m - 1 - 0.45 * (stance.sit + stance.crouch))
    return np.array([hips, head, *[hips + reach_m * ahead for reach_m in (0.6, 1.0) if look.load == "trolley"]])


def _group(dice: Dice, shop: Shop, view: FieldOfView, place_m: np.ndarray) -> Iterator[tuple[Look, Stance]]:
    kind = dice.pick(_GROUPS)
    if kind == "seated":
        seats = [seat for seat in shop.seats if view.sees(np.array([seat.x_m, seat.y_m, 1.2]), 0.1, _RANGE_M)]
        for seat in dice.sample(seats, min(len(seats), dice.randint(1, 2))):
            stance = stances.seated(dice, seat.height_m)
            look = replace(_look(dice, child=dice.chance(0.04)), load="none")
            yield look, stance._replace(x_m=seat.x_m, y_m=seat.y_m, heading=seat.heading + dice.gauss(0, 0.15))
    elif kind == "browsing":
        stance = _stance(dice, stances.BROWSING)
        for fixture in dice.sample(shop.fixtures, len(shop.fixtures)):
            x_m, y_m, heading = fixture.beside(dice, dice(0.18, 0.4) + 0.6 * max(stance.lean, 0))
            if view.sees(raised(np.array([x_m, y_m]), 1.4), 0.1, _RANGE_M):
                heading += dice.within(math.pi if stance.lean < 0.2 and dice.chance(0.4) else 0.5)
                yield _look(dice, child=dice.chance(0.12)), stance._replace(x_m=x_m, y_m=y_m, heading=heading)
                return
    else:
        yield from _formation(dice, kind, place_m)


def _formation(dice: Dice, kind: str, place_m: np.ndarray) -> Iterator[tuple[Look, Stance]]:
    heading, walking = dice.within(math.pi), dice.chance(0.55)
    offsets_m = {
        "alone": [(0.0, 0.0)],
        "abreast": [(step * dice(0.42, 0.56), dice.within(0.12)) for step in range(dice.choice([2, 2, 2, 3, 5]))],
        "family": [(0.0, 0.0), (dice.choice([-1, 1]) * dice(0.34, 0.55), dice.within(0.3))],
        "queue": [(dice.within(0.15), -step * dice(0.55, 0.7)) for step in range(dice.randint(3, 6))],
        "crowd": [(dice.within(1), dice.within(1)) for _ in range(dice.randint(5, 14))],
    }[kind]
    for member, (right_m, ahead_m) in enumerate(offsets_m):
        stance = _stance(dice, stances.WALKING if walking else stances.WAITING)
        striding = stance.run or (walking and stance.crouch < 0.3)
        stance = stance._replace(
            x_m=place_m[0] + right_m * math.cos(heading) - ahead_m * math.sin(heading),
            y_m=place_m[1] + right_m * math.sin(heading) + ahead_m * math.cos(heading),
            heading=heading + dice.within(math.pi if kind == "crowd" else 0.3),
            stride=dice(0.4, 1) if striding else dice(0, 0.2),
            phase=dice.within(math.pi),
        )
        yield _look(dice, child=member == 1 if kind == "family" else dice.chance(0.14)), stance


def _look(dice: Dice, child: bool) -> Look:
    """Small children and rare builds are commoner than in a shop, because they are the hardest to learn."""
    look = random_look(dice, child, dice.triangular(0.86, 1.5, 0.9) if child else None)
    (width_m, length_m, height_m), head = look.head_m, dice.triangular(0.86, 1.16)
    return replace(
        look,
        head_m=(head * width_m, head * length_m, height_m * dice(0.94, 1.06)),
        shoulders=look.shoulders * dice.triangular(0.88, 1.15),
        girth=look.girth * dice.triangular(0.88, 1.18, 1),
        neck_m=look.neck_m + dice.triangular(-0.045, 0.02, 0),
    )


def _stance(dice: Dice, usual: Mapping[stances.Activity, float]) -> Stance:
    return stances.standing(dice, dice.pick(stances.UNUSUAL if dice.chance(_UNUSUAL_SHARE) else usual))
