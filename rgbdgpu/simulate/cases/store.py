"""A store with a door, a till and a clerk, and the truth of who came, with whom, and how long they queued."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from rgbdgpu.core.spreadsheet import Verbatim
from rgbdgpu.geometry.site import Queue, Site, inside
from rgbdgpu.simulate import finishes, shopfittings, stances
from rgbdgpu.simulate.actor import STEP_S, Actor
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture, Seat
from rgbdgpu.simulate.looks import random_look
from rgbdgpu.simulate.routes import Routes, Spot
from rgbdgpu.simulate.scene import Scene, Truth
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.simulate.visitor import Visitor, wait

OPENING = datetime(2026, 3, 2, 9, tzinfo=ZoneInfo("Europe/Lisbon"))
"""The time on the till's clock at the first frame."""
_DOOR_Y_M, _ROW_Y_M = 1.9, 4.5
SITE = Site(
    lines={"entrance": ((-1.1, _DOOR_Y_M), (1.1, _DOOR_Y_M))},
    zones={
        "queue": ((-2.5, 4.0), (0.25, 4.0), (0.25, 5.0), (-2.5, 5.0)),
        "till": ((0.25, 4.0), (1.2, 4.0), (1.2, 5.0), (0.25, 5.0)),
        "counter": ((1.6, 3.9), (2.6, 3.9), (2.6, 5.1), (1.6, 5.1)),
        "shelves": ((-2.4, 5.3), (0.9, 5.3), (0.9, 6.2), (-2.4, 6.2)),
    },
    doors=("entrance",),
    staff_zones=("counter",),
    queues={"checkout": Queue(wait="queue", service="till")},
    time_zone=ZoneInfo("Europe/Lisbon"),
)
_LEFT, _RIGHT, _BACK = math.pi / 2, -math.pi / 2, math.pi
_TILL, _CLERK, _STOCKROOM = Spot(0.7, _ROW_Y_M, _RIGHT), Spot(2.1, _ROW_Y_M, _LEFT), Spot(4.6, _ROW_Y_M)
_ROW = tuple(Spot(x_m, _ROW_Y_M, _RIGHT) for x_m in (-0.25, -0.9, -1.55, -2.2))
_BESIDE_THE_ROW_M = 0.65
_DISPLAYS = (*(Spot(x_m, 5.8) for x_m in (-2.1, -1.3, -0.5, 0.3)), Spot(-1.3, 2.9, _LEFT), Spot(1.3, 2.9, _RIGHT))
_OUT_OF_VIEW = (Spot(-4.6, 3.6, _LEFT), Spot(-4.8, 4.6, _LEFT))
_SEAT = Seat(1.5, 6.1, _BACK, 0.45)
_PARTIES = {1: 60, 2: 30, 3: 10}
_BETWEEN_PARTIES_S = 50.0
"""On average, divided by the setting `people`."""


def store(stage: Stage) -> Scene:
    """The camera hangs over the door. The store is empty at first, but for the clerk."""
    shop = Shop(stage.room(), _fixtures(stage))
    trade = _Trade(stage.dice, Routes(stage.dice, shop, stage.view))
    trade.run(stage.settings.duration_s, stage.settings.people)
    people = [person for person in trade.everyone if len(person.history) > 1]
    actors = [Actor(person.look, person.times_s, person.history) for person in people]
    scene = stage.scene(actors, shop=shop)
    return replace(scene, duration_s=stage.settings.duration_s, site=SITE, truth=_truth(people, trade.sales))


def _fixtures(stage: Stage) -> tuple[Fixture, ...]:
    """The front is a barrier of waist height, so that the camera sees both sides of the door."""
    pen, dice, finish = Pen(), stage.dice, finishes.panel(stage.dice)
    for side in (-1, 1):
        pen.block((side * 3.55, _DOOR_Y_M, 0), (4.9, 0.08, 0.9), finish)
        shopfittings.table(pen.at(side * 2.1, 2.9), dice, 0.7, 1.0, 0.7)
        shopfittings.goods(pen.at(side * 2.1, 2.9, 0.7), dice, 0.7, 0.8, 0.3)
    pen.block((1.4, _ROW_Y_M, 0), (0.5, 1.3, 0.95), finish)
    pen.block((1.4, _ROW_Y_M + 0.35, 0.95), (0.35, 0.35, 0.2), finishes.glossy(dice))
    shopfittings.table(pen.at(*_SEAT[:2]), dice, 0.6, 0.45, _SEAT.height_m)
    return Fixture(pen.solids()), stage.rack(-0.9, 6.4, 3.2, 1.9)


@dataclass
class _Trade:
    dice: Dice
    routes: Routes
    now_s: float = 0.0
    everyone: list["_Person"] = field(default_factory=list)
    crowd: list[Visitor] = field(default_factory=list)
    queue: list["_Person"] = field(default_factory=list)
    at_till: "_Person | None" = None
    is_manned: bool = True
    sales: list[tuple[float, float]] = field(default_factory=list)
    _behaviours: dict["_Person", Iterator[None]] = field(default_factory=dict)

    def run(self, duration_s: float, people: int) -> None:
        """Parties come at random while there are `people` or fewer, so strangers may enter on each other's heels."""
        clerk = self._add(_CLERK, party=0)
        self._behaviours[clerk] = clerk.work()
        due = people > 0
        for step in range(math.ceil(duration_s / STEP_S) + 2):
            self.now_s = step * STEP_S
            due |= len(self.crowd) - 1 <= people and self.dice.chance(people * STEP_S / _BETWEEN_PARTIES_S)
            due = due and not self._admit()
            for person, behaviour in list(self._behaviours.items()):
                if next(behaviour, StopIteration) is StopIteration:
                    self.crowd.remove(person)
                    del self._behaviours[person]
                else:
                    person.record()

    def _admit(self) -> bool:
        """A party sets out abreast or in file, if the street has room for it."""
        dice, party = self.dice, self.everyone[-1].party + 1
        x_m, size, (right_m, back_m) = dice.within(0.9), dice.pick(_PARTIES), dice.choice([(0.6, 0), (0.1, 0.7)])
        starts = [Spot(x_m - math.copysign(k * right_m, x_m), -0.5 - k * back_m) for k in range(size)]
        if any(math.dist(start[:2], other.xy_m) < 0.7 for start in starts for other in self.crowd):
            return False
        leader = self._add(starts[0], party)
        self._behaviours[leader] = leader.look_in() if size == 1 and dice.chance(0.1) else leader.visit(size == 1)
        for start, side in zip(starts[1:], (1, -1), strict=False):
            companion = self._add(start, party, child=dice.chance(0.4))
            self._behaviours[companion] = companion.come_along(leader, side)
        return True

    def _add(self, start: Spot, party: int, child: bool = False) -> "_Person":
        self.everyone.append(person := _Person(self, start, party, child))
        self.crowd.append(person)
        return person


class _Person(Visitor):
    """The clerk is of party 0."""

    def __init__(self, trade: _Trade, start: Spot, party: int, child: bool) -> None:
        look = random_look(trade.dice, child)
        look = replace(look, load="none") if look.load == "trolley" or not party else look
        super().__init__(trade.dice, look, start, trade.routes, trade.crowd)
        self.party, self.is_child, self._trade, self._born_s = party, child, trade, trade.now_s
        self.joined: int | None = None
        """The step at which they took their place in the queue."""
        self.paid: int | None = None
        self.is_done = False
        """They have queued, and are well away from the till."""
        self.stood_s = 0.0

    @property
    def times_s(self) -> np.ndarray:
        return self._born_s + STEP_S * np.arange(len(self.history))

    def work(self) -> Iterator[None]:
        """When nobody is waiting, the clerk may go to the stockroom, or out into the street."""
        dice, trade = self._dice, self._trade
        while True:
            yield from self._linger({"stand": 3, "phone": 1}, 2)
            if not (trade.queue or trade.at_till) and dice.chance(0.25):
                trade.is_manned = False
                yield from self._go(_STOCKROOM if dice.chance(0.6) else Spot(dice.within(0.8), -2.4))
                yield from wait(dice(2, 6))
                yield from self._go(_CLERK)
                trade.is_manned = True

    def look_in(self) -> Iterator[None]:
        """Up to the door, and away again."""
        yield from self._walk(Spot(self._dice.within(0.7), _DOOR_Y_M - 0.5))
        yield from self._linger({"stand": 1}, 1)
        yield from self._go_home()

    def visit(self, alone: bool) -> Iterator[None]:
        dice = self._dice
        for _ in range(dice.randint(1, 2)):
            seats = (
                [Spot(_SEAT.entry[0], _SEAT.entry[1], _SEAT.heading, _SEAT)]
                if alone and self.look.load == "none"
                else []
            )
            yield from self._browse([*_DISPLAYS, *_OUT_OF_VIEW, *seats])
        if dice.chance(0.7) and len(self._trade.queue) < len(_ROW):
            yield from self._queue(patience_s=dice(8, 50))
            yield from self._go(Spot(dice.within(0.6), _DOOR_Y_M + 0.8))
            self.is_done = True
        yield from self._go_home()

    def come_along(self, leader: "_Person", side: int) -> Iterator[None]:
        """Some adults go their own way for a while. In the queue, they stand on this `side` of the leader."""
        dice, trade, following = self._dice, self._trade, self.accompany(leader)
        strays = not self.is_child and dice.chance(0.25)
        while leader in self._crowd:
            if strays and self.xy_m[1] > _DOOR_Y_M + 1:
                self.leader, strays = None, False
                yield from self._browse(list(_DISPLAYS))
                self.leader = leader
            elif leader in trade.queue or leader is trade.at_till:
                self.leader = None
                self._keep_to(leader.goal._replace(y_m=_ROW_Y_M + side * _BESIDE_THE_ROW_M))
                self.leader = leader
                yield
            else:
                yield next(following)
        self.leader = None
        yield from self._go_home()

    def _browse(self, spots: list[Spot]) -> Iterator[None]:
        vacant = [spot for spot in spots if all(other.goal != spot for other in self._crowd)]
        spot = self._dice.choice(vacant or spots)
        if (yield from self._walk(spot)):
            yield from self._sit(spot.seat) if spot.seat else self._linger(stances.BROWSING, self._dice.randint(1, 2))

    def _queue(self, patience_s: float) -> Iterator[None]:
        dice, trade = self._dice, self._trade
        trade.queue.append(self)
        while True:
            self.goal = _ROW[place := trade.queue.index(self)]
            if self.joined is None and math.dist(self.xy_m, self.goal[:2]) < 0.25:
                self.joined = len(self.history) - 1
            has_joined = self.joined is not None
            if has_joined and place == 0 and trade.is_manned and not trade.at_till:
                break
            if self.stood_s > patience_s:
                trade.queue.remove(self)
                return
            self._keep_to(self.goal)
            self.stood_s += STEP_S * (has_joined and math.hypot(*self.velocity) < 0.2)
            if has_joined and dice.chance(0.02):
                self._adopt(stances.WAITING)
            yield
        trade.queue.remove(self)
        trade.at_till = self
        yield from self._go(_TILL)
        yield from self._linger({"stand": 3, "reach": 1, "phone": 1}, dice.randint(2, 6))
        trade.sales.append((trade.now_s, round(dice.lognormvariate(2.6, 0.7), 2)))
        trade.at_till, self.paid = None, len(self.history) - 1

    def _keep_to(self, spot: Spot) -> None:
        if math.dist(self.xy_m, spot[:2]) > 0.2:
            self._step(spot)
        else:
            self._rest(spot.heading)

    def _go(self, spot: Spot) -> Iterator[None]:
        """Where the way stays blocked, they step aside and try again."""
        while not (yield from self._walk(spot)):
            yield from self._walk(Spot(self._dice.within(1), 3.2))

    def _go_home(self) -> Iterator[None]:
        yield from self._go(Spot(self._dice.choice([-1.8, 1.8]), -0.6))


def _truth(people: list[_Person], sales: list[tuple[float, float]]) -> Truth:
    """`person` is the number of the scene's actor."""
    return {
        "true-people.csv": [
            {"person": n, "party": own.party, "staff": not own.party, "child": own.is_child}
            | {"stature_m": round(own.look.stature_m, 3)}
            for n, own in enumerate(people)
        ],
        "true-crossings.csv": [{"person": n, **row} for n, own in enumerate(people) for row in _crossings(own)],
        "true-queue.csv": [{"person": n, **row} for n, own in enumerate(people) for row in _queue_visit(own)],
        "sales.csv": [
            {"time": Verbatim(f"{OPENING + timedelta(seconds=time_s):%Y-%m-%d %H:%M:%S}"), "amount": amount}
            for time_s, amount in sales
        ],
    }


def _crossings(person: _Person) -> Iterator[dict[str, object]]:
    """Their feet go from the street into the store or back, and at least a step beyond the door."""
    ahead_m = np.array([stance.y_m for stance in person.history]) - _DOOR_Y_M
    clear = np.flatnonzero(np.abs(ahead_m) > 0.4)
    for step in clear[1:][np.diff(ahead_m[clear] > 0)]:
        passed = np.flatnonzero(ahead_m[:step] * ahead_m[step] <= 0)[-1]
        way = "in" if ahead_m[step] > 0 else "out"
        yield {"time": round(person.times_s[passed] + STEP_S / 2, 2), "line": "entrance", "direction": way}


def _queue_visit(person: _Person) -> Iterator[dict[str, object]]:
    """They wait from stepping into the queue until stepping up to the till, unless they never have to stand."""
    if person.is_done and person.joined is not None:
        path_m = np.array(person.history)[:, :2]
        waiting = _stay(inside(SITE.zones["queue"], path_m), person.joined)
        served = None if person.paid is None else _stay(inside(SITE.zones["till"], path_m), person.paid)
        wait_s = STEP_S * ((served.start if served else waiting.stop) - waiting.start)
        yield {
            "enter_s": round(person.times_s[waiting.start], 1),
            "wait_s": round(wait_s, 1) if person.stood_s >= 1 else 0.0,
            "service_s": served and round(STEP_S * (served.stop - served.start), 1),
            "abandoned": not served,
        }


def _stay(within: np.ndarray, step: int) -> slice:
    """The unbroken steps within a zone, round this one."""
    outside = np.flatnonzero(~within)
    return slice(int(max(outside[outside < step], default=-1)) + 1, int(min(outside[outside > step], default=step + 1)))
