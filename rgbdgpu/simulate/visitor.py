"""One shopper's movements. Each behaviour is a generator that yields once a time step."""

import itertools
import math
from collections.abc import Generator, Iterator

import numpy as np

from rgbdgpu.simulate import stances
from rgbdgpu.simulate.actor import STEP_S
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Seat
from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.routes import BODY_RADIUS_M, Routes, Spot
from rgbdgpu.simulate.stances import Stance

PERSONAL_SPACE_M = 0.48
_TURN_PER_S = 3.0
_RESPONSE = 0.3
"""The share of a wanted change of velocity or stance that one step makes."""


class Visitor:
    def __init__(self, dice: Dice, look: Look, start: Spot, routes: Routes, crowd: list["Visitor"]) -> None:
        self.look, self.goal = look, start
        self.xy_m, self.velocity, self.heading = start.xy_m, np.zeros(2), start.heading
        self.pace_m_per_s = dice.triangular(0.6, 1.5, 0.95)
        self.leader: Visitor | None = None
        self.history: list[Stance] = []
        self._dice, self._routes, self._crowd = dice, routes, crowd
        self._held = self._wanted = np.array(stances.standing(dice, "stand"))
        angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        compass = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        self._choices = np.vstack([(0, 0), 0.3 * compass, 0.65 * compass, compass])

    def record(self) -> None:
        self._held = self._held + 0.6 * _RESPONSE * (self._wanted - self._held)
        self.history.append(Stance(self.xy_m[0], self.xy_m[1], self.heading, *self._held[3:].tolist()))

    def shop(self, alone: bool) -> Iterator[None]:
        """A few errands, and out. Nobody sits down with a load, or with a companion who would stand in the way."""
        dice, routes = self._dice, self._routes
        seats = routes.seats if alone and self.look.load in ("none", "bag") else []
        for _ in range(dice.randint(2, 5)):
            spots = dice.choices([routes.displays, seats, routes.open_floor], [6, 1.5, 3])[0]
            taken = [other.goal for other in self._crowd]
            vacant = [spot for spot in spots if all(math.dist(spot[:2], goal[:2]) > 0.75 for goal in taken)]
            spot = dice.choice(vacant or routes.open_floor)
            if (yield from self._walk(spot)):
                if spot.seat:
                    yield from self._sit(spot.seat)
                elif spot in routes.displays:
                    yield from self._linger(stances.BROWSING, dice.randint(1, 3))
                elif dice.chance(0.3):
                    yield from self._linger(stances.WAITING, 1)
        yield from self._leave()

    def accompany(self, leader: "Visitor") -> Iterator[None]:
        """Keep to the leader's side, and leave with them."""
        self.leader, self.pace_m_per_s = leader, min(1.2 * leader.pace_m_per_s, 1.5)
        while leader in self._crowd:
            walking = math.hypot(*leader.velocity) > 0.2
            if self._dice.chance(0.03):
                self._adopt(stances.WALKING if walking else stances.WAITING)
            # Stopping short leaves the goal itself to the leader.
            if math.dist(self.xy_m, leader.goal[:2]) > 1 and (walking or math.dist(self.xy_m, leader.xy_m) > 1.2):
                self._step(leader.goal)
            else:
                self._rest(leader.heading)
            yield
        self.leader = None
        yield from self._leave(leader.goal)

    def _leave(self, door: Spot | None = None) -> Iterator[None]:
        while not (yield from self._walk(door or self._dice.choice(self._routes.doors))):
            door = None
            yield from self._walk(self._dice.choice(self._routes.open_floor))

    def _walk(self, spot: Spot) -> Generator[None, None, bool]:
        """Whether they got there; they give up when the way stays blocked."""
        self.goal, best_m, stuck_s = spot, math.inf, 0.0
        self._adopt(stances.WALKING)
        while math.dist(self.xy_m, spot[:2]) > 0.2:
            left_m = self._step(spot)
            best_m, stuck_s = (left_m, 0.0) if left_m < best_m - 0.1 else (best_m, stuck_s + STEP_S)
            yield
            if stuck_s > 3:
                return False
        return True

    def _linger(self, activities: dict[stances.Activity, float], count: int) -> Iterator[None]:
        yield from self._face_goal()
        for _ in range(count):
            self._adopt(activities)
            yield from wait(self._dice(1.2, 3.5))

    def _face_goal(self) -> Iterator[None]:
        for _ in wait(1.0):
            self._rest(self.goal.heading)
            yield

    def _sit(self, seat: Seat) -> Iterator[None]:
        entry_m, seat_m = self.xy_m, np.array(seat[:2])
        yield from self._face_goal()
        self._wanted = np.array(stances.seated(self._dice, seat.height_m))
        if (yield from self._slide(seat_m)):
            for _ in range(self._dice.randint(1, 4)):
                yield from wait(self._dice(3, 7))
                self._wanted = np.array(stances.seated(self._dice, seat.height_m))
        while any(math.dist(other.xy_m, entry_m) < PERSONAL_SPACE_M for other in self._others()):
            yield
        self._adopt({"stand": 1})
        while not (yield from self._slide(entry_m)):
            pass

    def _slide(self, end_m: np.ndarray) -> Generator[None, None, bool]:
        """On or off a seat, where there is no free floor. Whether they got there within two seconds."""
        for _ in wait(2.0):
            left_m = math.dist(self.xy_m, end_m)
            if left_m < 1e-3:
                return True
            next_m = self.xy_m + (end_m - self.xy_m) * min(0.7 * STEP_S / left_m, 1)
            if self._vacant(next_m[None], self._others())[0]:
                self.xy_m = next_m
            self._turn(self.goal.heading)
            yield
        return False

    def _adopt(self, activities: dict[stances.Activity, float]) -> None:
        self._wanted = np.array(stances.standing(self._dice, self._dice.pick(activities)))

    def _rest(self, heading: float) -> None:
        """Come to a halt within a few steps, or at once if something is in the way."""
        next_m = self.xy_m + 0.5 * STEP_S * self.velocity
        if math.hypot(*self.velocity) > 0.3 and self._walkable(next_m[None], self._others())[0]:
            self.xy_m, self.velocity = next_m, 0.5 * self.velocity
        else:
            self.velocity = np.zeros(2)
        self._turn(heading)

    def _turn(self, heading: float) -> None:
        turn = 0.5 * math.remainder(heading - self.heading, math.tau)
        self.heading += min(max(turn, -_TURN_PER_S * STEP_S), _TURN_PER_S * STEP_S)

    def _step(self, spot: Spot) -> float:
        """Take the velocity that best trades progress against crowding. Gives the distance left."""
        speed = min(self.pace_m_per_s, 0.15 + math.dist(self.xy_m, spot[:2]))
        wanted, others = speed * self._choices, self._others()
        velocities = self.velocity + _RESPONSE * (wanted - self.velocity)
        next_m, soon_m = self.xy_m + STEP_S * velocities, self.xy_m + 0.4 * wanted
        left_m = self._routes.distance_m(spot, soon_m)
        cost = left_m + 0.08 * np.square(wanted - self.velocity).sum(axis=1)
        if leader := self.leader:
            beside_m = 0.56 * np.array([math.cos(leader.heading), math.sin(leader.heading)])
            beside_m *= np.sign(beside_m @ (self.xy_m - leader.xy_m))
            pull = 2.0 if math.dist(self.xy_m, leader.xy_m) < 1.5 else 0.3
            cost += pull * np.linalg.norm(soon_m - (leader.xy_m + 0.4 * leader.velocity + beside_m), axis=1)
        for other in others:
            together = (other is self.leader or other.leader is self) and math.hypot(*other.velocity) > 0.2
            if not together:
                cost += _crowding(other.xy_m - self.xy_m, other.velocity - wanted)

        allowed = self._walkable(next_m, others)
        self.velocity = velocities[np.where(allowed, cost, np.inf).argmin()] if allowed.any() else np.zeros(2)
        self.xy_m = self.xy_m + STEP_S * self.velocity
        if math.hypot(*self.velocity) > 0.15:
            self._turn(math.atan2(-self.velocity[0], self.velocity[1]))
        return float(left_m[0])

    def _others(self) -> list["Visitor"]:
        return [other for other in self._crowd if other is not self and math.dist(other.xy_m, self.xy_m) < 2]

    def _walkable(self, places_m: np.ndarray, others: list["Visitor"]) -> np.ndarray:
        return self._vacant(places_m, others) & (self._routes.shop.clearance_m(places_m) > BODY_RADIUS_M)

    def _vacant(self, places_m: np.ndarray, others: list["Visitor"]) -> np.ndarray:
        others_m = np.array([other.xy_m for other in others]).reshape(-1, 1, 2)
        return (np.square(places_m - others_m).sum(axis=2) >= PERSONAL_SPACE_M**2).all(axis=0)


def wait(duration_s: float) -> Iterator[None]:
    return itertools.repeat(None, round(duration_s / STEP_S))


def _crowding(offset_m: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    """For each relative velocity, the cost of the closest approach within the next second."""
    when_s = np.clip(-(velocities @ offset_m) / (np.square(velocities).sum(axis=1) + 1e-6), 0.2, 1.0)
    closest_m = np.linalg.norm(offset_m + when_s[:, None] * velocities, axis=1)
    return 1.5 * np.maximum(0.68 - closest_m, 0)
