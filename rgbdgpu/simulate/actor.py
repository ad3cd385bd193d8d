"""A person's whole part in a scene."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.stances import Stance

STEP_S = 0.1
_HEADING, _STRIDE, _PHASE, _SIT = map(Stance._fields.index, ("heading", "stride", "phase", "sit"))
_BRISK_M_PER_S = 1.4


class Actor:
    """On stage from the first of `times_s` to the last, moving evenly from each stance to the next.

    The gait follows from the motion, so the stances' `stride` and `phase` are ignored.
    """

    def __init__(self, look: Look, times_s: Sequence[float] | np.ndarray, stances: Sequence[Stance]) -> None:
        if len(times_s) != len(stances) or len(times_s) < 2 or (np.diff(times_s) <= 0).any():
            raise ValueError("an actor needs two or more rising times, and a stance for each")
        self.look = look
        self.first_s, self.last_s = float(times_s[0]), float(times_s[-1])
        self.times_s = np.linspace(self.first_s, self.last_s, max(round((self.last_s - self.first_s) / STEP_S), 1) + 1)
        keys = np.array(stances, float)
        keys[:, _HEADING] = np.unwrap(keys[:, _HEADING])
        self._rows = np.stack([np.interp(self.times_s, times_s, column) for column in keys.T], axis=1)

        speed = np.linalg.norm(np.gradient(self.path_m, self.times_s, axis=0), axis=1).round(6)
        pace = np.minimum(speed / (_BRISK_M_PER_S * look.scale), 1.1)
        self._rows[:, _STRIDE] = pace**0.6 * (1 - self._rows[:, _SIT])
        # Two steps a second when brisk; slower walkers take both shorter and fewer steps.
        self._rows[:, _PHASE] = np.cumsum(2 * np.pi * pace**0.4 * np.gradient(self.times_s))

    @property
    def path_m(self) -> np.ndarray:
        """(n, 2): the place at each of `times_s`."""
        return self._rows[:, :2]

    def stance(self, time_s: float) -> Stance:
        step = min(max(int(np.searchsorted(self.times_s, time_s)), 1), len(self.times_s) - 1)
        (before_s, after_s), (before, after) = self.times_s[step - 1 : step + 1], self._rows[step - 1 : step + 1]
        return Stance(*(before + (after - before) * (time_s - before_s) / (after_s - before_s)).tolist())
