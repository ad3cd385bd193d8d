"""The verdict on a rig, with the camera at fault and, where the footage shows it, what is right."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from rgbdgpu.calibrate.rig.agreement import Comparison, Tally, likeliest_lag, strides_m, tally
from rgbdgpu.calibrate.rig.sightings import Clip, Witness
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.viewpoint import Viewpoint

_LEAST_FIGURES, _POSSIBLE_M, _USUAL_M = 10, (0.5, 3.0), (1.4, 2.3)
_STRIDE_S, _WALKING_M_S, _SPRINTING_M_S = 0.1, 1.0, 4.0
_LAG_STEP_S, _LAG_WINDOW_S = 0.2, 40.0


@dataclass(frozen=True)
class RigCheck:
    views: Sequence[Viewpoint]
    times_s: Sequence[float]
    """Of moments that are spread evenly over the recording."""
    clips: Sequence[Clip]
    """Each camera's, at those moments."""
    fps: float
    film: Callable[[int, Sequence[float]], Clip]
    """Gives a camera's clip at other times."""
    fps_is_typed: bool = False
    """Whether nothing else has checked it."""

    def verdict(self) -> Verdict:
        if reason := self._wrong_size() or self._dispute() or self._doubt() or self._wrong_pace():
            return Verdict(state="contradicted", reason=reason)
        largest = np.bincount(self._groups).argmax()
        if loose := [view.name for view, group in zip(self.views, self._groups, strict=True) if group != largest]:
            reason = f"too few people were seen from two cameras at once to compare {', '.join(loose)} with the rest"
            return Verdict(state="unverified", reason=reason)
        return Verdict(state="verified")

    @cached_property
    def _witness(self) -> Callable[[int, int], Witness]:
        """Of one camera's clip, with the calibration of a camera."""
        return cache(lambda clip, view: self.clips[clip].witness(self.views[view]))

    @cached_property
    def _pairs(self) -> dict[tuple[int, int], Comparison]:
        """Each under the numbers of its two cameras, the lower first."""
        return {(a, b): self._compared(a, a, b, b) for a, b in combinations(range(len(self.views)), 2)}

    @cached_property
    def _groups(self) -> np.ndarray:
        """For each camera, a number that it shares with all that a chain of agreeing pairs leads to."""
        agreeing = np.zeros((len(self.views),) * 2, bool)
        for cameras, pair in self._pairs.items():
            agreeing[cameras] = pair.agrees
        return connected_components(agreeing, directed=False)[1]

    def _allies(self, camera: int) -> int:
        return int((self._groups == self._groups[camera]).sum()) - 1

    def _compared(self, a: int, view_a: int, b: int, view_b: int) -> Comparison:
        step_s = np.ptp(self.times_s) / max(len(self.times_s) - 1, 1)
        return Comparison.of(self._witness(a, view_a), self._witness(b, view_b), step_s)

    def _pair(self, one: int, other: int) -> Comparison:
        return self._pairs[min(one, other), max(one, other)]

    def _wrong_size(self) -> str | None:
        """Cameras agree with each other at any scale, so only people's heights show a wrong unit.

        A camera that agrees with no other is held to the heights of adults, if another sees those.
        """
        figures = {own: self._witness(own, own).statures_m for own in range(len(self.views))}
        spreads_m = {n: np.quantile(own, (0.3, 0.5, 0.7)) for n, own in figures.items() if len(own) >= _LEAST_FIGURES}
        adults = any(_USUAL_M[0] < usual_m < _USUAL_M[1] for _, usual_m, _ in spreads_m.values())
        for camera, (short_m, usual_m, tall_m) in spreads_m.items():
            least_m, most_m = _USUAL_M if adults and not self._allies(camera) else _POSSIBLE_M
            view = self.views[camera]
            if tall_m < least_m or short_m > most_m:
                return self.exchanged() or (
                    f"camera {view.name} hangs {view.position_m[2]:.3g} m high by its calibration, which makes people "
                    f"{usual_m:.3g} m tall; correct its unit or translation_m, or else its rotation or lens"
                )
        return None

    def _wrong_pace(self) -> str | None:
        """Cameras agree with each other at any frame rate too. One that is too low passes for dawdling."""
        if not self.fps_is_typed:
            return None
        camera = max(range(len(self.views)), key=lambda own: len(self._witness(own, own).people.moment))
        step_s = math.ceil(_STRIDE_S * self.fps) / self.fps
        after = self.film(camera, [time_s + step_s for time_s in self.times_s]).witness(self.views[camera])
        speeds_m_s = strides_m(self._witness(camera, camera).people, after.people) / step_s
        if len(speeds_m_s) < _LEAST_FIGURES or (speed_m_s := np.median(speeds_m_s)) < _SPRINTING_M_S:
            return None
        return (
            f"people move at {speed_m_s:.1f} m/s, so fps is not {self.fps:g}, but roughly "
            f"{self.fps * _WALKING_M_S / speed_m_s:.1f}"
        )

    def _dispute(self) -> str | None:
        # A wall may part two colour cameras. Then each of them agrees with another, and no correction unites them.
        disputed = [
            cameras
            for cameras, pair in self._pairs.items()
            if pair.misplaced or (pair.disputes and (pair.sensor.sees_walls or not all(map(self._allies, cameras))))
        ]
        if not disputed:
            return None
        if exchanged := self.exchanged():
            return exchanged
        disputes = Counter(chain(*disputed))
        suspect = max(disputes, key=lambda own: (-self._allies(own), disputes[own], own))
        others = [a + b - suspect for a, b in disputed if suspect in (a, b)]
        trusted = max(others, key=lambda own: (self._pair(own, suspect).misplaced, self._allies(own), -disputes[own]))
        keys, name = self._pair(trusted, suspect).sensor.keys, self.views[suspect].name
        unknown = f"correct the {keys}, lens, fps or offset_s of {name}"
        return self._blame(suspect, trusted, self._lag(trusted, suspect) or self._place(trusted, suspect) or unknown)

    def _doubt(self) -> str | None:
        """More misses than a right rig should have, but too few to decide, count if a correction does away with them.

        So it is with slow walkers and a wrong clock, or with two mixed-up cameras that face each other.
        """
        if len(self.views) == 2 and self._pairs[0, 1].tally.misses and (reason := self.exchanged()):
            return reason
        doubts = [(pair.tally.missed, *own) for own, pair in self._pairs.items() if not all(map(self._allies, own))]
        _, a, b = max(doubts, default=(0, 0, 0))
        trusted, suspect = (b, a) if self._allies(b) else (a, b)
        cure = self._lag(trusted, suspect) if doubts and self._pair(a, b).tally.misses else None
        return cure and self._blame(suspect, trusted, cure)

    def _blame(self, suspect: int, trusted: int, cure: str) -> str:
        name, other = self.views[suspect].name, self.views[trusted].name
        return (
            f"camera {name} disagrees with {other} about where people are, so they would be counted twice or missed. "
            f"If {other} is right, {cure}"
        )

    def exchanged(self) -> str | None:
        """Whether the cameras agree once their calibrations are dealt out anew."""

        @cache
        def own_tally(a: int, view_a: int, b: int, view_b: int) -> Tally:
            return tally(self._witness(a, view_a), self._witness(b, view_b))

        def total(order: Sequence[int]) -> Tally:
            return Tally(*np.sum([own_tally(a, order[a], b, order[b]) for a, b in self._pairs], axis=0))

        stated = range(len(self.views))
        best = max(_mix_ups(len(stated)), key=lambda order: total(order).by_chance - 2 * total(order).missed)
        if not total(best).improves_on(total(stated)):
            return None
        moved = [own for own in stated if best[own] != own]
        if not all(any(self._compared(a, best[a], b, best[b]).agrees for b in stated if b != a) for a in moved):
            return None
        keys = self._witness(0, 0).sensor.keys
        cures = ", ".join(f"{self.views[own].name} needs that of {self.views[best[own]].name}" for own in moved)
        return f"the cameras agree about where people are only if each {keys} goes to the right one: {cures}"

    def _lag(self, trusted: int, suspect: int) -> str | None:
        """Both are filmed again, densely, round the moment at which the two see most people."""
        moments = np.concatenate([self._witness(own, own).people.moment for own in (trusted, suspect)])
        step_s = math.ceil(max(round(_LAG_STEP_S * self.fps, 1), 1)) / self.fps
        start_s = min(self.times_s[int(np.bincount(moments).argmax())], self.times_s[-1] - _LAG_WINDOW_S / 2)
        start_s = max(start_s - _LAG_WINDOW_S / 2, self.times_s[0])
        times_s = np.arange(start_s, min(start_s + _LAG_WINDOW_S, self.times_s[-1]) + step_s / 2, step_s).tolist()
        one, other = (self.film(own, times_s).witness(self.views[own]) for own in (trusted, suspect))
        lag = likeliest_lag(one.people, other.people)
        after = Comparison.of(one, other.later(lag), step_s)
        if not (after.agrees and after.tally.improves_on(tally(one, other))):
            return None
        return (
            f"{self.views[suspect].name} shows the same people {abs(lag) * step_s:.1f} s "
            f"{'earlier' if lag > 0 else 'later'}: add {lag * step_s:.1f} to its offset_s or, if the lag grows with "
            "time, correct its fps"
        )

    def _place(self, trusted: int, suspect: int) -> str | None:
        if not (alignment := self._pair(trusted, suspect).alignment):
            return None
        correction = alignment.correction if trusted < suspect else np.linalg.inv(alignment.correction)
        view, keys = self.views[suspect], self._pair(trusted, suspect).sensor.keys
        stated, found = (Mount.from_matrix(own @ view.world_from_camera) for own in (np.eye(4), correction))
        off_m, off_deg = math.dist(stated.shift_m, found.shift_m), (found.turn_deg - stated.turn_deg + 180) % 360 - 180
        return (
            f"the people of {view.name} fit if it hangs at about x_m: {found.shift_m[0]:.2f}, "
            f"y_m: {found.shift_m[1]:.2f}, heading_deg: {found.turn_deg:.0f}, which is {off_m:.2f} m and "
            f"{abs(off_deg):.0f}° from its {keys}"
        )


def _mix_ups(count: int) -> Iterator[list[int]]:
    """The usual mix-ups: two are exchanged, or the whole list is shifted or reversed."""
    for a, b in combinations(range(count), 2):
        yield [{a: b, b: a}.get(own, own) for own in range(count)]
    for shift in range(1, count):
        yield [(own + shift) % count for own in range(count)]
    yield list(range(count))[::-1]
