"""Robust least squares for the places, headings and clocks of several cameras at once, by Gauss-Newton.

Two kinds of residual are matched anew at each step: between the heads that two cameras see at one time, and between the
upright surfaces that both see (point-to-plane ICP). A camera's four unknowns are a shift in x and y, a turn about the
world's origin, and a lag.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from rgbdgpu.calibrate.rig.heads import ALIKE_M, Heads, Planar, mutually_nearest

_FARTHEST_APART_M = 16.0
_PATCH_M, _POINTS_A_PATCH, _MOST_WALL_VOTES, _PARALLEL = 0.5, 15, 5, 0.9
_BEHIND_M, _BEHIND_DOUBT_M = 0.02, 0.01  # A camera sees the near side of a head, and so puts it a little too near.
_SPEED_NOISE_M_S, _LEAST_SCALE, _LEAST_VOTES, _CAUCHY = 0.3, 0.6, 3, 2.4
_NO_KNOWLEDGE = 1e-3  # of each unknown, so that what nothing determines stays as it is, with a large variance


class Pairs(NamedTuple):
    """Heads of two cameras at about one time."""

    one: np.ndarray
    other: np.ndarray
    late_s: np.ndarray
    """By how much the first was seen later."""

    @classmethod
    def at(cls, one: Heads, other: Heads, lag_s: float, among: np.ndarray | None = None) -> "Pairs":
        """All that are of about one height, if `lag_s` is added to the second's times."""
        among = np.arange(len(one)) if among is None else among
        first, second = other.in_frames(among, other.frames_at(one.time_s[among] - lag_s))
        pairs = cls(first, second, one.time_s[first] - other.time_s[second] - lag_s)
        return pairs.where(np.abs(one.height_m[first] - other.height_m[second]) < ALIKE_M)

    def where(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.one[chosen], self.other[chosen], self.late_s[chosen])


class Matches(NamedTuple):
    """The heads that two cameras share, in the first one's frame."""

    pairs: Pairs
    off_m: np.ndarray
    """From the second's place to the first's, less the way walked between the two shutters."""
    velocity_m_s: np.ndarray
    votes: np.ndarray

    @classmethod
    def of(cls, one: Heads, other: Heads, one_from_other: Planar, within_m: float) -> "Matches":
        first, second, late_s = pairs = Pairs.at(one, other, one_from_other.lag_s)
        velocities = one.velocity_m_s[first], one_from_other.turn * other.velocity_m_s[second]
        velocity_m_s = sum(velocities) / np.maximum(np.count_nonzero(velocities, axis=0), 1)
        off_m = one.place_m[first] - one_from_other(other.place_m[second]) - velocity_m_s * late_s
        same = mutually_nearest(first, second, np.where(np.abs(off_m) < within_m, np.abs(off_m), np.inf))
        votes = np.maximum(one.votes[first[same]], other.votes[second[same]])
        return cls(pairs.where(same), off_m[same], velocity_m_s[same], votes)


class Residuals(NamedTuple):
    """Each is how far the first camera puts something beyond the second, along a direction, in the first's frame."""

    off_m: np.ndarray
    place_m: np.ndarray
    direction: np.ndarray
    speed_m_s: np.ndarray
    """Along that direction."""
    away: np.ndarray
    """How it grows if both cameras put it a metre farther from themselves."""
    noise_m: np.ndarray
    votes: np.ndarray
    """Neighbours err alike, so they share a vote."""


class Adjusted(NamedTuple):
    cameras: list[Planar]
    covariance: np.ndarray
    """(cameras, 4, cameras, 4)"""

    def deviations(self, camera: int, reference: int, place_m: complex) -> tuple[float, float, float]:
        """The standard deviations of one camera against another: at a place in the world, in heading and in time."""
        both = self.covariance[[camera, reference]][:, :, [camera, reference]]
        covariance = np.einsum("a,aibj,b->ij", (1, -1), both, (1, -1))
        lever = np.array([(1, 0, -place_m.imag, 0), (0, 1, place_m.real, 0)])
        variances = np.trace(lever @ covariance @ lever.T), covariance[2, 2], covariance[3, 3]
        place, heading, time = np.sqrt(np.maximum(variances, 0)).tolist()
        return place, heading, time


def adjust(
    heads: Sequence[Heads],
    cameras: Sequence[Planar],
    bodies: Sequence[int],
    gates_m: Iterable[float],
    with_rooms: bool = True,
) -> Adjusted:
    """One step for each gate, the distance within which two heads or two surfaces are one.

    Cameras with one number in `bodies` move as one, and those with the first camera's stay. So does its clock.
    """
    cameras, count, behind_m = list(cameras), len(heads), _BEHIND_M
    moved = np.equal.outer(bodies, sorted(set(bodies) - {bodies[0]}))
    free = block_diag(np.hstack([np.kron(moved, np.eye(4, 3)), np.kron(np.eye(count)[:, 1:], np.eye(4)[:, 3:])]), 1)
    for gate_m in gates_m:
        information, pull = _NO_KNOWLEDGE * np.eye(4 * count + 1), np.zeros(4 * count + 1)
        information[-1, -1], pull[-1] = _BEHIND_DOUBT_M**-2, (_BEHIND_M - behind_m) * _BEHIND_DOUBT_M**-2
        for a, b in combinations(range(count), 2):
            if abs((between := cameras[a].inverse @ cameras[b]).shift_m) > _FARTHEST_APART_M:
                continue
            kinds = [_of_people(heads[a], heads[b], between, gate_m, behind_m)]
            if with_rooms:  # A sensor's faults are common to all its walls, so many count no more than a few.
                walls = of_rooms(heads[a], heads[b], between, gate_m)
                kinds.append(walls._replace(votes=walls.votes / max(walls.votes.sum() / _MOST_WALL_VOTES, 1)))
            unknowns = np.r_[4 * a : 4 * a + 4, 4 * b : 4 * b + 4, -1]
            scale = max(map(_noise_scale, kinds))
            for own in kinds:
                rows = _jacobian(own, cameras[a])
                weighted = rows * own.votes / ((scale * own.noise_m) ** 2 + (own.off_m / _CAUCHY) ** 2)
                information[np.ix_(unknowns, unknowns)] += weighted @ rows.T
                pull[unknowns] -= weighted @ own.off_m
        covariance = free @ np.linalg.solve(free.T @ information @ free, free.T)
        steps = covariance @ pull
        cameras = [_stepped(own, *step) for own, step in zip(cameras, steps[:-1].reshape(-1, 4).tolist(), strict=True)]
        behind_m += steps[-1]
    return Adjusted(cameras, covariance[:-1, :-1].reshape(count, 4, count, 4))


def of_rooms(one: Heads, other: Heads, between: Planar, gate_m: float) -> Residuals:
    (tree, normals), (other_tree, other_normals) = one.walls, other.walls
    own_m, z_m = other_tree.data[:, :2] @ (1, 1j), other_tree.data[:, 2]
    place_m, turned = between(own_m), between.turn * other_normals
    near = np.flatnonzero(np.isfinite(one.clearance_m(place_m, z_m)))
    nearest = tree.query(np.column_stack([place_m.real, place_m.imag, z_m])[near], distance_upper_bound=gate_m)[1]
    near, nearest = near[nearest < tree.n], nearest[nearest < tree.n]
    is_parallel = _along(normals[nearest], turned[near]) > _PARALLEL
    near, nearest = near[is_parallel], nearest[is_parallel]
    goal_m, direction = tree.data[nearest, :2] @ (1, 1j), np.exp(1j * np.angle(normals[nearest] + turned[near]))
    noise_m, nothing = np.hypot(_wall_noise_m(goal_m), _wall_noise_m(own_m[near])), np.zeros(len(near))
    off_m = _along(goal_m - place_m[near], direction)
    return Residuals(off_m, goal_m, direction, nothing, nothing, noise_m, patch_votes(goal_m))


def patch_votes(places_m: np.ndarray) -> np.ndarray:
    """The points of surfaces over one patch of the floor share a vote, and a few stray ones do not get a whole one."""
    _, patch, sizes = np.unique(np.round(places_m / _PATCH_M), return_inverse=True, return_counts=True)
    return 1 / np.maximum(sizes[patch], _POINTS_A_PATCH)


def _of_people(one: Heads, other: Heads, between: Planar, gate_m: float, behind_m: float) -> Residuals:
    """Each pair of heads gives a residual in x and one in y."""
    (first, second, late_s), off_m, velocity_m_s, votes = Matches.of(one, other, between, gate_m)
    place_m = one.place_m[first]
    away = np.exp(1j * np.angle(place_m)) - between.turn * np.exp(1j * np.angle(other.place_m[second]))
    noise_m = np.sqrt(one.noise_m[first] ** 2 + other.noise_m[second] ** 2 + (_SPEED_NOISE_M_S * late_s) ** 2)
    off_m, speed_m_s, away = (
        np.concatenate([own.real, own.imag]) for own in (off_m + behind_m * away, velocity_m_s, away)
    )
    place_m, noise_m, votes = (np.tile(own, 2) for own in (place_m, noise_m, votes))
    return Residuals(off_m, place_m, np.repeat([1, 1j], len(first)), speed_m_s, away, noise_m, votes)


def _jacobian(own: Residuals, first: Planar) -> np.ndarray:
    """By the first camera's unknowns, by the second's, and by how far a head lies behind where it is detected."""
    direction = first.turn * own.direction
    rows = np.stack([direction.real, direction.imag, _along(1j * first(own.place_m), direction), -own.speed_m_s])
    return np.vstack([rows, -rows, own.away])


def _noise_scale(own: Residuals) -> float:
    """How much worse than usual two sensors agree. One that bends its walls also misplaces its heads."""
    if own.votes.sum() < _LEAST_VOTES:
        return _LEAST_SCALE
    median = np.quantile(np.abs(own.off_m) / own.noise_m, 0.5, weights=own.votes, method="inverted_cdf")
    return max(1.48 * float(median), _LEAST_SCALE)


def _stepped(camera: Planar, x_m: float, y_m: float, turn_rad: float, lag_s: float) -> Planar:
    """Along an arc, so that a turn about a place far from the origin is as exact as one about the origin."""
    chord = np.exp(0.5j * turn_rad) * np.sinc(turn_rad / (2 * np.pi))
    return Planar(complex(chord * complex(x_m, y_m)), turn_rad, lag_s) @ camera


def _wall_noise_m(place_m: np.ndarray) -> np.ndarray:
    return 0.008 + 0.0005 * np.abs(place_m) ** 2


def _along(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return (vectors * np.conj(directions)).real
