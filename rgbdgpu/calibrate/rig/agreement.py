"""How well two cameras agree about the people that they see, and where one must hang for them to agree."""

import math
from typing import NamedTuple, Self

import numpy as np

from rgbdgpu.calibrate.rig.sightings import Sensor, Sightings, Witness

_HEADINGS, _BIN_M = 72, 0.25
_TURNS = np.exp(2j * np.pi * np.arange(_HEADINGS) / _HEADINGS)
_LONGEST_STRIDE_M = 1.2
_SAME_M = (0.5, 0.4, 0.35)
_AGREEING, _DISPUTED = 0.25, 0.4  # shares of the misses that chance would give
_LEAST_MISSED, _DEVIATIONS = 3.0, 3.0
_SOME_MISSED, _SOME_SHARE, _CLEARLY_FEWER = 1.5, 0.15, 0.3
_LEAST_COINCIDING, _FRESH_S = 6.0, 1.0


class Tally(NamedTuple):
    """Of the people that either camera sees, in votes."""

    missed: float
    """Those in whose place the other sees nobody."""
    by_chance: float
    """How many that would be if the two had filmed at unrelated times."""

    @property
    def share(self) -> float:
        return self.missed / self.by_chance if self.by_chance else 0.0

    def agrees(self, sensor: Sensor) -> bool:
        return self.by_chance >= sensor.least_votes and self.share <= _AGREEING

    @property
    def misses(self) -> bool:
        """More than by accident."""
        return self.missed >= _SOME_MISSED and self.share > _SOME_SHARE

    def improves_on(self, stated: "Tally") -> bool:
        return stated.misses and self.share < _CLEARLY_FEWER * stated.share

    def disputes(self, sensor: Sensor) -> bool:
        usual = sensor.false_misses * self.by_chance
        most = usual + _DEVIATIONS * math.sqrt(usual * (1 - sensor.false_misses))
        return self.share > _DISPUTED and self.missed > max(most, _LEAST_MISSED)


def tally(one: Witness, other: Witness) -> Tally:
    missed = by_chance = 0.0
    for seer, judge in ((one, other), (other, one)):
        moment, vacant = seer.people.moment, judge.vacant(seer.trunks_m)
        votes = seer.people.weight * judge.present[moment]
        if not judge.sensor.sees_walls:  # A place at which it never sees anybody may be hidden from it.
            votes = votes * (vacant != judge.present).any(axis=1)
        missed += votes @ vacant[np.arange(len(moment)), moment]
        by_chance += votes @ vacant.sum(axis=1) / max(judge.present.sum(), 1)
    return Tally(float(missed), float(by_chance))


def likeliest_lag(fixed: Sightings, loose: Sightings) -> int:
    """The moments to add to the second's, for most of its people to coincide with the first's."""
    first, second = np.nonzero(np.abs(np.subtract.outer(fixed.xy_m @ (1, 1j), loose.xy_m @ (1, 1j))) < _SAME_M[-1])
    lags, which = np.unique(fixed.moment[first] - loose.moment[second], return_inverse=True)
    votes = np.bincount(which, np.minimum(fixed.weight[first], loose.weight[second]))
    return int(lags[votes.argmax()]) if len(lags) else 0


def strides_m(before: Sightings, after: Sightings) -> np.ndarray:
    """How far people have gone between one camera's moments and as many, each a little later."""
    apart_m = np.abs(np.subtract.outer(before.xy_m @ (1, 1j), after.xy_m @ (1, 1j)))
    apart_m[before.moment[:, None] != after.moment] = np.inf
    nearest_m = [apart_m.min(axis=axis, keepdims=True, initial=_LONGEST_STRIDE_M) for axis in (0, 1)]
    return apart_m[(apart_m == nearest_m[0]) & (apart_m == nearest_m[1])]


class Alignment(NamedTuple):
    correction: np.ndarray
    """4x4: a turn about the vertical and a shift, which take the second camera's people to the first's."""
    votes: float
    """Of the people who then coincide."""
    apart_m: float
    """How far apart the two cameras put those people without it, as a median."""


def align(fixed: Sightings, loose: Sightings, step_s: float) -> Alignment | None:
    """By a Hough vote of all who are seen at the same moment, and then by least squares over those who coincide.

    `step_s` is the time from one moment to the next. Those within a second repeat each other, and share a vote.
    """
    first, second = np.nonzero(fixed.moment[:, None] == loose.moment)
    if not len(first):
        return None
    goals, starts = fixed.xy_m[first] @ (1, 1j), loose.xy_m[second] @ (1, 1j)
    weights = np.minimum(fixed.weight[first], loose.weight[second]).clip(max=step_s / _FRESH_S)
    _, turn, shift = hough(goals, starts, weights)
    for same_m in _SAME_M:
        if not (same := np.abs(turn * starts + shift - goals) < same_m).any():
            return None
        goal, start = (np.average(places[same], weights=weights[same]) for places in (goals, starts))
        turn = np.exp(1j * np.angle(weights[same] @ ((goals[same] - goal) * (starts[same] - start).conj())))
        shift = goal - turn * start
    correction = np.eye(4)
    correction[:2] = (turn.real, -turn.imag, 0, shift.real), (turn.imag, turn.real, 0, shift.imag)
    return Alignment(correction, float(weights[same].sum()), float(np.median(np.abs(goals - starts)[same])))


class Comparison(NamedTuple):
    """Of two cameras, as they are stated."""

    tally: Tally
    sensor: Sensor
    alignment: Alignment | None
    """Only one under which they agree, on more people than could walk in step by chance."""

    @classmethod
    def of(cls, one: Witness, other: Witness, step_s: float) -> Self:
        found = align(one.people, other.people, step_s) if step_s else None
        sure = (
            found and found.votes >= _LEAST_COINCIDING and tally(one, other.moved(found.correction)).agrees(one.sensor)
        )
        return cls(tally(one, other), one.sensor, found if sure else None)

    @property
    def misplaced(self) -> bool:
        """The two do see the same people, but in other places."""
        tolerance_m = self.sensor.tolerance_m * (0.5 if self.tally.disputes(self.sensor) else 1)
        return self.alignment is not None and self.alignment.apart_m > tolerance_m

    @property
    def agrees(self) -> bool:
        return not self.disputes and (self.tally.agrees(self.sensor) or self.alignment is not None)

    @property
    def disputes(self) -> bool:
        return self.misplaced or self.tally.disputes(self.sensor)


def hough(goals: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> tuple[float, complex, complex]:
    """The turn and the shift that take most starts to their goals, led by the weight of those. Places are x + iy.

    At each heading every pair votes for a shift, and the fullest square of two bins by two wins.
    """
    middle = starts.mean()
    shifts = (goals - _TURNS[:, None] * (starts - middle)) / _BIN_M
    corners = shifts.real.min(axis=1) + 1j * shifts.imag.min(axis=1)
    x, y = (own.astype(int) for own in (shifts.real - corners.real[:, None], shifts.imag - corners.imag[:, None]))
    shape = (_HEADINGS, x.max() + 2, y.max() + 2)
    bins = (np.arange(_HEADINGS)[:, None] * shape[1] + x) * shape[2] + y
    votes = np.bincount(bins.ravel(), np.tile(weights, _HEADINGS), math.prod(shape)).astype(np.float32)
    votes = votes[:-1] + votes[1:]
    votes = votes[: -shape[2]] + votes[shape[2] :]
    heading, column, row = np.unravel_index(best := votes.argmax(), shape)
    shift = _BIN_M * (corners[heading] + complex(column + 1, row + 1)) - _TURNS[heading] * middle
    return float(votes[best]), complex(_TURNS[heading]), complex(shift)
