"""One person's track: what is known of them, and the sightings that have not been reported yet."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rgbdgpu.schema import Array
from rgbdgpu.track.motion import Motion, State
from rgbdgpu.track.people import Person

_MOST_EVIDENCE_SCORE_S = 3.0
_HEIGHT_MEMORY_S = 0.4


class Sighting(NamedTuple):
    state: State
    """After this sighting."""
    x_m: float
    y_m: float
    height_m: float


class Misfit(NamedTuple):
    """A run of sightings whose colours are not the track's."""

    since_s: float
    gain_s: float
    looks: Array
    """Their sum."""


@dataclass(eq=False, slots=True)
class Track:
    first: Sighting
    sightings: list[Sighting]
    state: State
    height_m: float
    """Just now; `usual_height_m` and `appearance`, a body JHCH, are means over longer."""
    usual_height_m: float
    appearance: Array | None = None
    learnt_s: float = 0.0
    evidence_score_s: float = 0.0
    confirmed: bool = False
    id: int | None = None
    lost: bool = False
    """It no longer takes single detections."""
    at_edge: bool = False
    """It was lost as it went out of sight, and not behind something."""
    static: bool = True
    """It has not moved so far."""
    misfit: Misfit | None = None

    @classmethod
    def start(cls, sighting: Sighting) -> Self:
        return cls(sighting, [sighting], sighting.state, sighting.height_m, sighting.height_m)

    @property
    def born_s(self) -> float:
        return self.first.state.time_s

    def see(self, sighting: Sighting) -> None:
        fresh = -math.expm1((self.state.time_s - sighting.state.time_s) / _HEIGHT_MEMORY_S)
        self.height_m += fresh * (sighting.height_m - self.height_m)
        self.state = sighting.state
        self.sightings.append(sighting)

    def weigh(self, evidence_score_s: float) -> None:
        self.evidence_score_s = min(max(self.evidence_score_s, 0.0) + evidence_score_s, _MOST_EVIDENCE_SCORE_S)

    def learn(self, height_m: float, appearance: np.ndarray | None, weight_s: float, memory_s: float) -> None:
        """A plain mean at first, which becomes a running one as the memory fills."""
        if weight_s <= 0:
            return
        self.learnt_s = min(self.learnt_s, memory_s) + weight_s
        fresh = weight_s / self.learnt_s
        self.usual_height_m += fresh * (height_m - self.usual_height_m)
        if appearance is not None:
            known = appearance if self.appearance is None else self.appearance
            self.appearance = known + fresh * (appearance - known)

    def check(self, appearance: np.ndarray, gain_s: float) -> None:
        """A cumulative sum of how badly the colours fit, which starts again whenever it comes back to 0."""
        since_s, sum_s, looks = self.misfit or (self.state.time_s, 0.0, 0)
        self.misfit = Misfit(since_s, sum_s - gain_s, looks + appearance) if sum_s > gain_s else None

    def cut(self, misfit: Misfit) -> Self | None:
        """End where the misfit began, as far as that has not been reported. Gives a nameless track of the rest."""
        kept = max(sum(sighting.state.time_s < misfit.since_s for sighting in self.sightings), 1)
        if not (rest := self.sightings[kept:]):
            return None
        look, learnt_s = misfit.looks / max(misfit.looks.sum(), 1e-9), self.state.time_s - misfit.since_s
        later = replace(self, first=rest[0], sightings=rest, appearance=look, learnt_s=learnt_s, id=None, misfit=None)
        del self.sightings[kept:]
        self.state, self.lost, self.at_edge, self.misfit = self.sightings[-1].state, True, False, None
        return later

    def continue_with(self, later: Self, motion: Motion) -> None:
        """Take over the sightings of a new track that has turned out to be the same person."""
        for state, x_m, y_m, height_m in later.sightings:
            if state.time_s > self.state.time_s:
                self.see(
                    Sighting(motion.correct(motion.predict(self.state, state.time_s), x_m, y_m), x_m, y_m, height_m)
                )
        self.learn(later.usual_height_m, later.appearance, later.learnt_s, math.inf)
        self.evidence_score_s, self.lost, self.at_edge = later.evidence_score_s, later.lost, later.at_edge
        self.static &= later.static

    def report(self, times_s: Sequence[float], motion: Motion, fill_s: float) -> list[Person | None]:
        """The smoothed person at each time, with gaps of up to `fill_s` filled. These times are then forgotten."""
        sightings = self.sightings
        seen_s = [sighting.state.time_s for sighting in sightings]
        people: list[Person | None] = [None] * len(times_s)
        shown = range(bisect_left(times_s, seen_s[0]), bisect_right(times_s, seen_s[-1]))
        if self.id is not None and shown:
            path_m = motion.smooth([sighting.state for sighting in sightings])
            for index in shown:
                after = bisect_left(seen_s, time_s := times_s[index])
                place_m, height_m, observed = path_m[after], sightings[after].height_m, seen_s[after] == time_s
                if not observed:
                    if (gap_s := seen_s[after] - seen_s[after - 1]) > fill_s:
                        continue
                    back = (seen_s[after] - time_s) / gap_s
                    place_m += back * (path_m[after - 1] - place_m)
                    height_m += back * (sightings[after - 1].height_m - height_m)
                people[index] = Person(self.id, place_m.real, place_m.imag, height_m, observed, self.static)
        del sightings[: max(bisect_right(seen_s, times_s[-1]) - 1, 0)]
        return people
