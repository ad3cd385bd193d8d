"""Whether two depth cameras see the same people, and under which turn, shift and lag."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from rgbdgpu.calibrate.rig.adjustment import Matches, Pairs, adjust, of_rooms, patch_votes
from rgbdgpu.calibrate.rig.agreement import hough
from rgbdgpu.calibrate.rig.heads import Heads, Planar

MOST_LAG_S = 20.0
_LAG_STEP_S, _CANDIDATES, _MOST_VOTERS = 0.4, 6, 600
_GATES_M, _SAME_M, _SOMEBODY_M = (0.6, 0.45, 0.35, 0.3, 0.25), 0.25, 0.5
_LEAST_VOTES, _MOST_MISSED, _LEAD, _LEAST_WIDTH_M = 8.0, 0.35, 2.0, 0.12
_ROOM_GATES_M = (0.5, 0.4, 0.35, 0.3, 0.3, 0.25, 0.25, 0.25)
_LEAST_WALLS, _MOST_SEEN_THROUGH, _WALL_RANGE_M = 4.0, 1.5, 7.0
_OTHER_LAG_S = 0.6


class Link(NamedTuple):
    one_from_other: Planar
    votes: float
    """Of the heads that coincide."""
    missed: float
    """The votes of those in plain view of the other camera, which sees nobody there."""
    middle_m: complex
    """Of the heads that coincide, in the first camera's frame."""
    width_m: float
    """Their standard deviation across the line that fits them best."""
    course: complex = 1
    """The direction of that line."""
    walls: float = 0.0
    """The votes of the upright surfaces that coincide. This and the next two are counted only if the people fit."""
    facing_walls: float = 0.0
    """The part of them that faces along the course."""
    seen_through: float = 0.0
    """Those of the surfaces in whose place the other camera sees open air."""
    rival: float = 0.0
    """The support of the best other turn, shift and lag that is likely."""

    @property
    def support(self) -> float:
        return self.votes - self.missed

    @property
    def is_likely(self) -> bool:
        """The two seem to share people, though perhaps too few."""
        is_one_room = self.seen_through <= _MOST_SEEN_THROUGH + _MOST_MISSED * self.walls
        return self.votes >= _LEAST_VOTES / 2 and self.missed <= _MOST_MISSED * self.votes and is_one_room

    @property
    def is_straight(self) -> bool:
        """Along one line, a lag passes for a shift, and one walker for another. Only the room can then tell."""
        return self.width_m < _LEAST_WIDTH_M and self.facing_walls < _LEAST_WALLS

    @property
    def is_sure(self) -> bool:
        is_clear = self.rival < min(_LEAST_VOTES, self.support / _LEAD) or self.support > 2 * _LEAD * self.rival
        is_enough = self.support + min(self.facing_walls, _LEAST_WALLS) / 2 >= _LEAST_VOTES
        return self.is_likely and is_enough and is_clear and not self.is_straight


def link_near(one: Heads, other: Heads, start: Planar) -> Link:
    """Refined on the people and then, if those fit, on the room too."""
    link = _by_people(one, other, adjust([one, other], [Planar(), start], (0, 1), _GATES_M, False).cameras[1])
    if not link.is_likely:
        return link
    between = adjust([one, other], [Planar(), link.one_from_other], (0, 1), _ROOM_GATES_M).cameras[1]
    link, walls = _by_people(one, other, between), of_rooms(one, other, between, _SAME_M / 2)
    return link._replace(
        walls=float(walls.votes.sum()),
        facing_walls=float(walls.votes @ (walls.direction / link.course).real ** 2),
        seen_through=_seen_through(one, other, between.inverse) + _seen_through(other, one, between),
    )


def best_link(one: Heads, other: Heads) -> Link:
    """A Hough vote at each lag proposes a turn and a shift, and the best few are refined."""
    lags_s = _LAG_STEP_S * np.arange(-(steps := round(MOST_LAG_S / _LAG_STEP_S)), steps + 1)
    voters = np.flatnonzero(one.frame % max(round(_LAG_STEP_S / one.step_s), 1) == 0)
    voters = voters[np.argsort(-one.votes[voters], kind="stable")[:_MOST_VOTERS]]
    votes, starts = zip(*(_proposal(one, other, voters, lag_s) for lag_s in lags_s.tolist()), strict=True)
    peaks = sorted(np.flatnonzero(votes == maximum_filter1d(votes, 3)), key=lambda own: (-votes[own], abs(lags_s[own])))
    # Where most walk one way, a lag trades against a shift, and the right one need not be a peak.
    highest = np.argsort(-np.array(votes), kind="stable")[:_CANDIDATES].tolist()
    links = [link_near(one, other, starts[own]) for own in dict.fromkeys(peaks[:_CANDIDATES] + highest)]
    best, *rest = sorted(links, key=lambda own: (not own.is_likely, -own.support))
    return best._replace(rival=next((own.support for own in rest if own.is_likely and _differs(own, best)), 0))


def _proposal(one: Heads, other: Heads, voters: np.ndarray, lag_s: float) -> tuple[float, Planar]:
    first, second, late_s = Pairs.at(one, other, lag_s, voters)
    if not len(first):
        return 0, Planar(lag_s=lag_s)
    starts_m = other.place_m[second] + other.velocity_m_s[second] * late_s
    votes, turn, shift_m = hough(one.place_m[first], starts_m, np.minimum(one.votes[first], other.votes[second]))
    return votes, Planar(shift_m, float(np.angle(turn)), lag_s)


def _differs(link: Link, best: Link) -> bool:
    change = link.one_from_other @ best.one_from_other.inverse
    round_m = best.middle_m + np.array([1, -1, 1j, -1j])
    return abs(change.lag_s) > _OTHER_LAG_S or np.abs(change(round_m) - round_m).max() > _SOMEBODY_M


def _by_people(one: Heads, other: Heads, between: Planar) -> Link:
    pairs, _, _, votes = Matches.of(one, other, between, _SAME_M)
    if not len(votes):
        return Link(between, 0, 0, 0j, 0)
    middle_m = np.average(one.place_m[pairs.one], weights=votes)
    off_m = one.place_m[pairs.one] - middle_m
    course = np.exp(0.5j * np.angle(votes @ off_m**2))
    width_m = math.sqrt(np.average((off_m / course).imag ** 2, weights=votes))
    missed = _missed(one, other, between.inverse) + _missed(other, one, between)
    return Link(between, float(votes.sum()), missed, complex(middle_m), width_m, complex(course))


def _seen_through(seer: Heads, judge: Heads, judge_from_seer: Planar) -> float:
    """A point counts only if its neighbours on either side do, so that a slight error at an edge does not."""
    points_m = seer.walls[0].data
    places_m = judge_from_seer(points_m[:, :2] @ (1, 1j))
    is_open = np.abs(points_m[:, :2] @ (1, 1j)) < _WALL_RANGE_M
    for aside_m in _SAME_M * np.array([-0.5j, 0, 0.5j]):
        is_open &= judge.clearance_m(places_m + aside_m * np.exp(1j * np.angle(places_m)), points_m[:, 2]) > _SOMEBODY_M
    return float(patch_votes(places_m[is_open]).sum())


def _missed(seer: Heads, judge: Heads, judge_from_seer: Planar) -> float:
    places_m, frames = judge_from_seer(seer.place_m), judge.frames_at(seer.time_s + judge_from_seer.lag_s)
    missed = (frames >= 0) & judge.sees(places_m, seer.height_m)
    own, judges = judge.in_frames(np.arange(len(seer)), frames)
    late_s = seer.time_s[own] + judge_from_seer.lag_s - judge.time_s[judges]
    missed[own[np.abs(places_m[own] - judge.place_m[judges]) < _SOMEBODY_M + np.abs(late_s)]] = False
    return float(seer.votes[missed].sum())
