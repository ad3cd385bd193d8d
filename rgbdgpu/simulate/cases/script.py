"""An actor's part, written one move at a time."""

import math
from typing import Self

from rgbdgpu.geometry.site import Point
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.stances import Stance

SPEED_M_S = 1.1
_TURN_S = 0.6


class Script:
    """Each move begins when the one before it ends."""

    def __init__(self, look: Look, start_m: Point, start_s: float = 0.0) -> None:
        self._look, self._times_s, self._stances = look, [start_s], [Stance(*start_m)]

    @property
    def now_s(self) -> float:
        return self._times_s[-1]

    def walk(self, *route_m: Point, gait: Stance | None = None, speed_m_s: float = SPEED_M_S) -> Self:
        """Through each place in turn, upright or held as in `gait`. Turns are made on the way."""
        for x_m, y_m in route_m:
            last = self._stances[-1]
            right_m, ahead_m = x_m - last.x_m, y_m - last.y_m
            goal = (gait or Stance())._replace(x_m=x_m, y_m=y_m, heading=math.atan2(-right_m, ahead_m))
            if len(self._stances) == 1:
                self._stances[0] = goal._replace(x_m=last.x_m, y_m=last.y_m)
            duration_s = math.hypot(right_m, ahead_m) / speed_m_s
            share = min(_TURN_S / duration_s, 0.9)
            self._add(goal._replace(x_m=last.x_m + share * right_m, y_m=last.y_m + share * ahead_m), share * duration_s)
            self._add(goal, (1 - share) * duration_s)
        return self

    def adopt(self, stance: Stance, at_m: Point | None = None, duration_s: float = 0.8) -> Self:
        """Take up `stance` and its heading, on the spot or while shifting to `at_m`."""
        x_m, y_m = at_m or self._stances[-1][:2]
        return self._add(stance._replace(x_m=x_m, y_m=y_m), duration_s)

    def wait(self, duration_s: float) -> Self:
        return self._add(self._stances[-1], duration_s)

    def actor(self) -> Actor:
        return Actor(self._look, self._times_s, self._stances)

    def _add(self, stance: Stance, duration_s: float) -> Self:
        self._times_s.append(self.now_s + duration_s)
        self._stances.append(stance)
        return self


def companion(leader: Actor, look: Look, right_m: float, gait: Stance) -> Actor:
    """Someone who keeps abreast of `leader`, this far to their right."""
    stances = [
        gait._replace(x_m=x_m + right_m * math.cos(heading), y_m=y_m + right_m * math.sin(heading), heading=heading)
        for x_m, y_m, heading, *_ in map(leader.stance, leader.times_s)
    ]
    return Actor(look, leader.times_s, stances)
