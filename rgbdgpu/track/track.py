"""One person's track: what is known of them, and the sightings that have not been reported yet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rgbdgpu.track.motion import Motion, State
from rgbdgpu.track.people import Person

_MOST_EVIDENCE_SCORE_S = 3.0
_HEIGHT_MEMORY_S = 0.4


class Sighting(NamedTuple):
    state: State
    """After this sighting."""
    xy_m: np.ndarray
    height_m: float


@dataclass(eq=False)
class Track:
    born_s: float
    origin_m: np.ndarray
    sightings: list[Sighting]
    height_m: float
    """Just now; `usual_height_m` and `appearance`, a body JHCH, are means over longer."""
    usual_height_m: float
    appearance: np.ndarray | None = None
    learnt_s: float = 0.0
    evidence_score_s: float = 0.0
    confirmed: bool = False
    id: int | None = None
    lost: bool = False
    """Unseen for so long that it no longer takes single detections."""
    left: bool = False
    static: bool = True
    """It has not moved so far."""

    @classmethod
    def start(cls, sighting: Sighting) -> Self:
        return cls(sighting.state.time_s, sighting.xy_m, [sighting], sighting.height_m, sighting.height_m)

    @property
    def state(self) -> State:
        return self.sightings[-1].state

    def see(self, sighting: Sighting) -> None:
        fresh = -math.expm1((self.state.time_s - sighting.state.time_s) / _HEIGHT_MEMORY_S)
        self.height_m += fresh * (sighting.height_m - self.height_m)
        self.sightings.append(sighting)

    def weigh(self, evidence_score_s: float) -> None:
        self.evidence_score_s = min(max(self.evidence_score_s, 0) + evidence_score_s, _MOST_EVIDENCE_SCORE_S)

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

    def continue_with(self, later: Self, motion: Motion) -> None:
        """Take over the sightings of a new track that has turned out to be the same person."""
        for sighting in later.sightings:
            if sighting.state.time_s > self.state.time_s:
                state = motion.correct(motion.predict(self.state, sighting.state.time_s), sighting.xy_m)
                self.see(sighting._replace(state=state))
        self.learn(later.usual_height_m, later.appearance, later.learnt_s, math.inf)
        self.evidence_score_s, self.lost, self.left = later.evidence_score_s, later.lost, later.left
        self.static &= later.static

    def report(self, times_s: Sequence[float], motion: Motion, fill_s: float) -> list[Person | None]:
        """The smoothed person at each time, with gaps of up to `fill_s` filled. These times are then forgotten."""
        seen_s = np.array([sighting.state.time_s for sighting in self.sightings])
        if self.id is None or seen_s[-1] < times_s[0] or seen_s[0] > times_s[-1]:
            people: list[Person | None] = [None] * len(times_s)
        else:
            path_m = motion.smooth([sighting.state for sighting in self.sightings])
            columns = (*path_m.T, [sighting.height_m for sighting in self.sightings])
            places = np.array([np.interp(times_s, seen_s, column) for column in columns]).T.tolist()
            edges_s, after = np.r_[-np.inf, seen_s, np.inf], np.searchsorted(seen_s, times_s) + 1
            observed = edges_s[after] == times_s
            shown = observed | (edges_s[after] - edges_s[after - 1] <= fill_s)
            people = [
                Person(self.id, x_m, y_m, height_m, seen, self.static) if show else None
                for (x_m, y_m, height_m), seen, show in zip(places, observed.tolist(), shown, strict=True)
            ]
        del self.sightings[: max(int(np.searchsorted(seen_s, times_s[-1], "right")) - 1, 0)]
        return people
