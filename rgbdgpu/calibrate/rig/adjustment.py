"""Robust least squares for the places, headings and clocks of several cameras at once, by Gauss-Newton.

Two kinds of residual are matched anew at each step: between the heads that two cameras see at one time, and between the
upright surfaces that both see (point-to-plane ICP). A camera's four unknowns are a shift in x and y, a turn about the
world's origin, and a lag.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rgbdgpu.calibrate.rig.heads import Heads, Planar, mutually_nearest

_ALIKE_M = 0.15
_FARTHEST_APART_M = 16.0
_WALL_REACH_M, _WALL_PATCH_M, _PARALLEL = 0.15, 1.0, 0.9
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
        return pairs.where(np.abs(one.height_m[first] - other.height_m[second]) < _ALIKE_M)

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


class _Residuals(NamedTuple):
    """Each is how far the first camera puts something beyond the second, along a direction, in the first's frame."""

    off_m: np.ndarray
    place_m: np.ndarray
    direction: np.ndarray
    speed_m_s: np.ndarray
    """Along that direction."""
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
    with_rooms: bool = False,
) -> Adjusted:
    """One step for each gate, the distance within which two heads are one.

    Cameras with one number in `bodies` move as one, and those with the first camera's stay. So does its clock.
    """
    cameras, count = list(cameras), len(heads)
    moved = np.equal.outer(bodies, sorted(set(bodies) - {bodies[0]}))
    free = np.hstack([np.kron(moved, np.eye(4, 3)), np.kron(np.eye(count)[:, 1:], np.eye(4)[:, 3:])])
    for gate_m in gates_m:
        information, pull = np.zeros((count, 4, count, 4)), np.zeros((count, 4))
        for a, b in combinations(range(count), 2):
            if abs((between := cameras[a].inverse @ cameras[b]).shift_m) < _FARTHEST_APART_M:
                kinds = [*_of_people(heads[a], heads[b], between, gate_m)]
                kinds += _of_rooms(heads[a], heads[b], between) if with_rooms else []
                own_information, own_pull = _normal_equations(kinds, cameras[a], gate_m)
                for row, column, sign in ((a, a, 1), (b, b, 1), (a, b, -1), (b, a, -1)):
                    information[row, :, column] += sign * own_information
                pull[a] -= own_pull
                pull[b] += own_pull
        reduced = free.T @ information.reshape(4 * count, -1) @ free + _NO_KNOWLEDGE * np.eye(free.shape[1])
        covariance = free @ np.linalg.solve(reduced, free.T)
        steps = (covariance @ pull.ravel()).reshape(count, 4).tolist()
        cameras = [_stepped(camera, *step) for camera, step in zip(cameras, steps, strict=True)]
    return Adjusted(cameras, covariance.reshape(count, 4, count, 4))


def _stepped(camera: Planar, x_m: float, y_m: float, turn_rad: float, lag_s: float) -> Planar:
    """Along an arc, so that a turn about a place far from the origin is as exact as one about the origin."""
    chord = np.exp(0.5j * turn_rad) * np.sinc(turn_rad / (2 * np.pi))
    return Planar(complex(chord * complex(x_m, y_m)), turn_rad, lag_s) @ camera


def _normal_equations(kinds: Sequence[_Residuals], first: Planar, gate_m: float) -> tuple[np.ndarray, np.ndarray]:
    """For the first camera's unknowns, with Cauchy's weights. The second's have the opposite sign."""
    own = _Residuals(*map(np.concatenate, zip(*kinds, strict=True)))
    direction = first.turn * own.direction
    lever_m = _along(1j * first(own.place_m), direction)
    rows = np.stack([direction.real, direction.imag, lever_m, -own.speed_m_s])
    weights = own.votes / own.noise_m**2 / (1 + (own.off_m / np.maximum(2 * own.noise_m, gate_m - 0.2)) ** 2)
    return (rows * weights) @ rows.T, (rows * weights) @ own.off_m


def _of_people(one: Heads, other: Heads, between: Planar, gate_m: float) -> Iterator[_Residuals]:
    pairs, off_m, velocity_m_s, votes = Matches.of(one, other, between, gate_m)
    place_m = one.place_m[pairs.one]
    noise_m = np.hypot(_head_noise_m(place_m), _head_noise_m(other.place_m[pairs.other]))
    noise_m = np.hypot(noise_m, 0.3 * pairs.late_s)
    for axis in (1 + 0j, 1j):
        direction = np.full(len(votes), axis)
        yield _Residuals(_along(off_m, axis), place_m, direction, _along(velocity_m_s, axis), noise_m, votes)


def _of_rooms(one: Heads, other: Heads, between: Planar) -> list[_Residuals]:
    (tree, normals), (other_tree, other_normals) = one.walls, other.walls
    own_m, z_m = other_tree.data[:, :2] @ (1, 1j), other_tree.data[:, 2]
    place_m = between(own_m)
    nearest = tree.query(np.column_stack([place_m.real, place_m.imag, z_m]), distance_upper_bound=_WALL_REACH_M)[1]
    near = np.flatnonzero(nearest < tree.n)
    near = near[_along(normals[nearest[near]], between.turn * other_normals[near]) > _PARALLEL]
    goal_m, direction = (
        tree.data[nearest[near], :2] @ (1, 1j),
        normals[nearest[near]] + between.turn * other_normals[near],
    )
    direction /= np.abs(direction)
    _, patch, sizes = np.unique(np.round(goal_m / _WALL_PATCH_M), return_inverse=True, return_counts=True)
    noise_m = np.hypot(_wall_noise_m(goal_m), _wall_noise_m(own_m[near]))
    off_m = _along(goal_m - place_m[near], direction)
    return [_Residuals(off_m, goal_m, direction, np.zeros(len(near)), noise_m, 1 / np.maximum(sizes[patch], 10))]


def _head_noise_m(place_m: np.ndarray) -> np.ndarray:
    return 0.02 + 0.001 * np.abs(place_m) ** 2


def _wall_noise_m(place_m: np.ndarray) -> np.ndarray:
    return 0.005 + 0.0007 * np.abs(place_m) ** 2


def _along(vectors: np.ndarray, directions: np.ndarray | complex) -> np.ndarray:
    return (vectors * np.conj(directions)).real
