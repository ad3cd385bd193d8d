"""Place a rig's depth cameras by the people whom they share, starting from whatever its file states."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from rgbdgpu.calibrate.rig.adjustment import adjust
from rgbdgpu.calibrate.rig.heads import Heads, Planar
from rgbdgpu.calibrate.rig.links import MOST_LAG_S, Link, best_link, link_near
from rgbdgpu.calibrate.rig.sightings import DEPTH
from rgbdgpu.core.parallel import chunks
from rgbdgpu.core.placement import Placement, Uncertainty
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.pose import Mount

_GATES_M = (0.35, 0.3, 0.25, 0.25, 0.25)
_EXACT_M, _EXACT_DEG, _EXACT_S, _EXACT_PERIODS, _DEVIATIONS = 0.05, 0.7, 0.03, 0.25, 3.0
_ROUGH_M, _ROUGH_DEG = 1.25, 25.0
_CLOSE_M, _CLOSE_DEG = 0.1, 1.5
_FEW_VOTES = 10
_AHEAD_M, _PARKING_M, _PARKED_A_ROW = 3.0, 8.0, 5


class Stated(NamedTuple):
    """What the rig file says of a camera."""

    name: str
    mount: Mount
    """In the world frame if `has_pose`, and else in its own."""
    has_pose: bool
    offset_s: float
    period_s: float
    is_held: bool = False
    """A drawing rests on this pose, which was measured, so it is not to be corrected."""


class _Misfit(NamedTuple):
    """Between the stated poses of two cameras, going by the footage."""

    people_m: float
    """How far apart they put the people between them."""
    turn_deg: float
    is_noise: bool
    deviation_m: float


@dataclass(frozen=True)
class RigPlacer:
    stated: Sequence[Stated]
    heads: Sequence[Heads]
    is_drawn: bool = False
    """Whether the site holds places in the frame of the stated poses."""
    replaces_wrong: bool = False
    """Whether a pose that is more than roughly off is corrected too, and not refused."""

    def placements(self) -> list[Placement]:
        found = {camera: own for group in self._groups for camera, own in group.placements().items()}
        loose = [group.cameras for group in self._groups if not group.is_anchored]
        placed = [own.mount for own in found.values() if own.is_placed]
        shifts = _parking(placed, [[found[camera].mount for camera in cameras] for cameras in loose])
        for cameras, shift in zip(loose, shifts, strict=True):
            for camera in cameras:
                mount = found[camera].mount
                found[camera] = found[camera].replace(mount=_mount(shift @ _planar(mount), mount))
        return [found[camera] for camera in range(len(self.stated))]

    def verdict(self) -> Verdict | None:
        """What stands in the way of tracking, if anything."""
        reasons = [reason for group in self._groups for reason in group.refusals() if not self.replaces_wrong]
        if loose := [group for group in self._groups if not group.is_anchored]:
            reasons += [
                *map(self._why_unplaced, loose),
                f"Cameras are placed by people whom two of them see at once, with clocks less than {MOST_LAG_S:g} s "
                "apart (or else give a rough offset_s). A camera that overlaps no other needs a 'pose: {x_m, y_m, "
                "heading_deg}', which 'rgbdgpu site' sets when you drag it on the plan",
            ]
            if len(rates := sorted({round(1 / own.period_s) for own in self.stated})) > 1:
                reasons.append(f"These run at {' and '.join(map(str, rates))} frames a second: check each one's fps")
        return Verdict(state="contradicted", reason=". ".join(reasons)) if reasons else None

    def wanting(self) -> list[int]:
        """The cameras that more footage would help: those that are parked, or measured only loosely."""

        def is_close(doubt: Uncertainty | None) -> bool:
            return doubt is not None and doubt.position_m <= _CLOSE_M and doubt.heading_deg <= _CLOSE_DEG

        return [n for n, own in enumerate(self.placements()) if own.basis != "stated" and not is_close(own.uncertainty)]

    @cached_property
    def _links(self) -> dict[tuple[int, int], Link]:
        """Of neighbours in the list first. Cameras that a chain already joins are not searched."""
        links, joined = {}, DisjointSet(range(len(self.stated)))
        pairs = sorted(combinations(range(len(self.stated)), 2), key=lambda pair: pair[1] - pair[0])
        for search in (self._link_as_stated, lambda a, b: best_link(self.heads[a], self.heads[b])):
            for a, b in pairs:
                if not joined.connected(a, b) and len(self.heads[a]) and len(self.heads[b]) and (link := search(a, b)):
                    links[a, b] = link
                    if link.is_sure:
                        joined.merge(a, b)
        return links

    def _link_as_stated(self, a: int, b: int) -> Link | None:
        one, other = self.stated[a], self.stated[b]
        if not (one.has_pose and other.has_pose):
            return None
        return link_near(self.heads[a], self.heads[b], _planar(one.mount).inverse @ _planar(other.mount))

    @cached_property
    def _groups(self) -> list["_Group"]:
        sure = {pair: link.one_from_other for pair, link in self._links.items() if link.is_sure}
        sure |= {(b, a): between.inverse for (a, b), between in sure.items()}
        groups: list[dict[int, Planar]] = []
        for first in range(len(self.stated)):
            if not any(first in group for group in groups):
                groups.append(group := {first: Planar()})
                while step := next((pair for pair in sure if pair[0] in group and pair[1] not in group), None):
                    group[step[1]] = group[step[0]] @ sure[step]
        return [_Group(self, sorted(group), [group[camera] for camera in sorted(group)]) for group in groups]

    def _why_unplaced(self, group: "_Group") -> str:
        names = [self.stated[camera].name for camera in group.cameras]
        subject = f"camera{'s' if len(names) > 1 else ''} {', '.join(names)} cannot be placed"
        outside = {pair: link for pair, link in self._links.items() if len(set(pair) & set(group.cameras)) == 1}
        if likely := [pair for pair, link in outside.items() if link.is_likely]:
            link = outside[pair := max(likely, key=lambda pair: outside[pair].support)]
            one, other = (self.stated[camera].name for camera in pair)
            cause = "keep to one straight path" if link.is_straight else "are too few to be sure"
            side = f"{abs(link.middle_m.real):.1f} m to its {'right' if link.middle_m.real > 0 else 'left'}"
            return (
                f"{subject}: the people whom {one} and {other} seem to share {cause}. Have somebody wander for a "
                f"minute where their views overlap, probably {link.middle_m.imag:.1f} m in front of {one} and {side}"
            )
        placed = ", ".join(
            self.stated[own].name for other in self._groups if other.is_anchored for own in other.cameras
        )
        is_quiet = sum(self.heads[camera].votes.sum() for camera in group.cameras) < _FEW_VOTES
        cause = "too few people pass there" if is_quiet else f"no people are found to be shared with {placed}"
        return (
            f"{subject}: {cause}. Have somebody wander for a minute where the view of {' or '.join(names)} "
            f"overlaps that of {placed.replace(', ', ' or ')}"
        )


class _Group:
    """Cameras that shared people link. Within it they go by their places in `cameras`."""

    def __init__(self, rig: RigPlacer, cameras: list[int], starts: list[Planar]) -> None:
        self._rig, self.cameras = rig, cameras
        self._stated, self._heads = [rig.stated[own] for own in cameras], [rig.heads[own] for own in cameras]
        self._free = adjust(self._heads, starts, range(len(cameras)), _GATES_M)
        self._posed = [own for own, stated in enumerate(self._stated) if stated.has_pose]
        self.is_anchored = bool(self._posed) or cameras[0] == 0

    def placements(self) -> dict[int, Placement]:
        found, anchor, solved = {}, self._anchor, self._solved
        for own, (stated, planar) in enumerate(zip(self._stated, solved, strict=True)):
            is_kept = own in self._bodies[0] or (own in self._wrong and not self._rig.replaces_wrong)
            place_m, turn_rad, time_s = self._free.deviations(own, anchor, self._free.cameras[own].shift_m)
            uncertainty = Uncertainty(
                position_m=2 * place_m, heading_deg=2 * math.degrees(turn_rad), offset_s=2 * time_s
            )
            lag_s = planar.lag_s - solved[anchor].lag_s
            is_on_time = abs(lag_s) <= max(_EXACT_S, _EXACT_PERIODS * stated.period_s, _DEVIATIONS * time_s)
            found[self.cameras[own]] = Placement(
                mount=stated.mount if is_kept else _mount(planar, stated.mount),
                offset_s=stated.offset_s if is_on_time else round(stated.offset_s + lag_s, 3),
                basis="parked" if not self.is_anchored else "stated" if is_kept else "measured",
                group=self.cameras[0],
                uncertainty=uncertainty if len(solved) > 1 and self.is_anchored else None,
            )
        return found

    def refusals(self) -> list[str]:
        reasons, trusted = [], self._stated[self._anchor].name
        for own in self._wrong:
            name, stated, found = self._stated[own].name, _planar(self._stated[own].mount), self._solved[own]
            off_m, off_deg = abs(found.shift_m - stated.shift_m), abs(_degrees(found.turn_rad - stated.turn_rad))
            reasons.append(
                f"camera {name} disagrees with {trusted} about where people are, so they would be counted twice or "
                f"missed. If {trusted} is right, {name} hangs at x_m: {found.shift_m.real:.2f}, "
                f"y_m: {found.shift_m.imag:.2f}, heading_deg: {_degrees(found.turn_rad):.1f}, which is {off_m:.2f} m "
                f"and {off_deg:.0f}° from its pose"
            )
        return reasons and [*reasons, "'rgbdgpu calibrate' on the rig saves what is measured"]

    @cached_property
    def _wrong(self) -> list[int]:
        """The stated cameras that do not even roughly agree with the largest set of those that do."""
        agreeing = DisjointSet(self._posed)
        for a, b in combinations(self._posed, 2):
            misfit, is_held = self._misfit(a, b), self._stated[a].is_held and self._stated[b].is_held
            if misfit.people_m <= (DEPTH.tolerance_m if is_held else _ROUGH_M) and misfit.turn_deg <= _ROUGH_DEG:
                agreeing.merge(a, b)
        right = max(agreeing.subsets(), key=lambda own: (len(own), -min(own)), default=set[int]())
        if self._rig.is_drawn and right:  # Following a first camera that is off would take the rest off the drawing.
            exact = max(self._exact(sorted(right)), key=len)
            right -= {min(right)} if self._misfit(min(right), exact[0]).people_m > DEPTH.tolerance_m else set()
        return [own for own in self._posed if own not in right]

    @cached_property
    def _bodies(self) -> list[list[int]]:
        """The sets of cameras that keep their stated poses against each other. The first gives the world frame."""
        return self._exact([own for own in self._posed if own not in self._wrong]) or [[0]]

    @property
    def _anchor(self) -> int:
        return self._bodies[0][0]

    def _exact(self, cameras: list[int]) -> list[list[int]]:
        """A camera joins the first set in which the member that it is measured best against bears its pose out."""
        bodies: list[list[int]] = []

        def fits(own: int, body: list[int]) -> bool:
            nearest = min((self._misfit(other, own) for other in body), key=lambda misfit: misfit.deviation_m)
            return nearest.is_noise or (self._stated[own].is_held and self._stated[body[0]].is_held)

        for own in cameras:
            if body := next((body for body in bodies if fits(own, body)), None):
                body.append(own)
            else:
                bodies.append([own])
        return bodies

    @cached_property
    def _solved(self) -> list[Planar]:
        """In the world frame, with each body as it is stated."""
        cameras = [self._to_world(self._anchor) @ own for own in self._free.cameras]
        numbers = list(range(len(cameras)))
        for first, *rest in self._bodies:
            moved = cameras[first] @ _planar(self._stated[first].mount).inverse
            for own in rest:
                cameras[own] = (moved @ _planar(self._stated[own].mount))._replace(lag_s=cameras[own].lag_s)
                numbers[own] = first
        if len(set(numbers)) in (1, len(numbers)):
            return cameras
        found = adjust(self._heads, cameras, numbers, _GATES_M[-2:]).cameras
        back = cameras[self._anchor] @ found[self._anchor].inverse
        return [back @ own for own in found]

    def _to_world(self, camera: int) -> Planar:
        """From the frame of the free adjustment, if this camera is as stated."""
        return _planar(self._stated[camera].mount) @ self._free.cameras[camera].inverse

    def _misfit(self, a: int, b: int) -> _Misfit:
        free, change = self._free, self._to_world(a).inverse @ self._to_world(b)
        between_m = sum(free.cameras[own](self._heads[own].place_m.mean()) for own in (a, b)) / 2 if a != b else 0j
        people_m, turn_deg = abs(change(between_m) - between_m), abs(_degrees(change.turn_rad))
        place_m, turn_rad, _ = free.deviations(b, a, between_m)
        is_noise = people_m <= max(_EXACT_M, _DEVIATIONS * place_m)
        is_noise &= turn_deg <= max(_EXACT_DEG, _DEVIATIONS * math.degrees(turn_rad))
        return _Misfit(people_m, turn_deg, is_noise, place_m)


def _parking(placed: Sequence[Mount], groups: Sequence[Sequence[Mount]]) -> Iterator[Planar]:
    """A shift for each group that puts it to the right of the placed cameras, in rows, so that no views overlap."""

    def watched_m(mounts: Sequence[Mount]) -> np.ndarray:
        return np.array([_planar(mount)(1j * _AHEAD_M) for mount in mounts])

    left_m, y_m = watched_m(placed).real.max() + _PARKING_M, watched_m(placed).imag.min()
    for row in chunks(map(watched_m, groups), _PARKED_A_ROW):
        x_m = left_m
        for own_m in row:
            yield Planar(complex(x_m - own_m.real.min(), y_m - own_m.imag.min()))
            x_m += np.ptp(own_m.real) + _PARKING_M
        y_m += max(np.ptp(own_m.imag) for own_m in row) + _PARKING_M


def _planar(mount: Mount) -> Planar:
    return Planar(complex(*mount.shift_m), math.radians(mount.turn_deg))


def _mount(planar: Planar, own: Mount) -> Mount:
    """Rounded as a rig file holds it, so that tracking gives the same with the saved file."""
    shift_m = round(planar.shift_m.real, 3), round(planar.shift_m.imag, 3)
    return own.replace(turn_deg=round(_degrees(planar.turn_rad), 2), shift_m=shift_m)


def _degrees(turn_rad: float) -> float:
    return math.remainder(math.degrees(turn_rad), 360)
