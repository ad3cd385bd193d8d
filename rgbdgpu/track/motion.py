"""The default tracker's Kalman filter and smoother, with real time steps.

Velocity fades from memory (an Ornstein-Uhlenbeck process), so a lost track slows down as its gate widens. Two half
steps equal one whole, so the filter behaves alike at every frame rate.

The two axes share one 2x2 covariance, which lets filterpy's matrix equations be written out in a few scalars. For
tens of tracks that is faster than any array operation. The tests hold it equal to filterpy.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rgbdgpu.track.settings import DefaultTrackerSettings


class State(NamedTuple):
    time_s: float
    x_m: float
    y_m: float
    vx_m_s: float
    vy_m_s: float
    pp: float
    """The variance of the position along an axis; `vv` is the velocity's, and `pv` their covariance."""
    pv: float
    vv: float

    def ahead(self, time_s: float) -> tuple[float, float]:
        """Where this velocity leads in that time."""
        return self.x_m + time_s * self.vx_m_s, self.y_m + time_s * self.vy_m_s


class Step(NamedTuple):
    """The transition [[1, glide_s], [0, keep]] and the process noise of one axis."""

    glide_s: float
    keep: float
    pp: float
    pv: float
    vv: float


class Motion:
    def __init__(self, settings: DefaultTrackerSettings) -> None:
        self.noise_m2 = settings.position_noise_m**2
        self._speed_m2_s2, self._memory_s = settings.speed_m_s**2, settings.velocity_memory_s
        self.step = lru_cache(maxsize=1024)(self._step)

    def _step(self, step_s: float) -> Step:
        memory_s, variance = self._memory_s, self._speed_m2_s2
        faded = -math.expm1(-step_s / memory_s)
        pp = memory_s**2 * (2 * step_s / memory_s - 2 * faded - faded**2)
        return Step(
            memory_s * faded, 1 - faded, variance * pp, variance * memory_s * faded**2, variance * faded * (2 - faded)
        )

    def start(self, time_s: float, x_m: float, y_m: float) -> State:
        return State(time_s, x_m, y_m, 0.0, 0.0, self.noise_m2, 0.0, self._speed_m2_s2)

    def predict(self, state: State, time_s: float) -> State:
        before_s, x, y, vx, vy, pp, pv, vv = state
        glide, keep, noise_pp, noise_pv, noise_vv = self.step(time_s - before_s)
        carried = pv + glide * vv
        covariance = pp + glide * (pv + carried) + noise_pp, keep * carried + noise_pv, keep * keep * vv + noise_vv
        return State(time_s, x + glide * vx, y + glide * vy, keep * vx, keep * vy, *covariance)

    def correct(self, predicted: State, x_m: float, y_m: float) -> State:
        time_s, x, y, vx, vy, pp, pv, vv = predicted
        trust, pull = pp / (pp + self.noise_m2), pv / (pp + self.noise_m2)
        off_x, off_y = x_m - x, y_m - y
        covariance = pp - trust * pp, pv - trust * pv, vv - pull * pv
        return State(time_s, x + trust * off_x, y + trust * off_y, vx + pull * off_x, vy + pull * off_y, *covariance)

    def smooth(self, states: Sequence[State]) -> list[complex]:
        """Rauch-Tung-Striebel positions, as x + iy, for a run of filtered states."""
        later_s, x, y, vx, vy, *_ = states[-1]
        place, velocity = complex(x, y), complex(vx, vy)
        path = [place]
        for time_s, x, y, vx, vy, pp, pv, vv in reversed(states[:-1]):
            glide, keep, noise_pp, noise_pv, noise_vv = self.step(later_s - time_s)
            own_place, own_velocity, carried = complex(x, y), complex(vx, vy), pv + glide * vv
            a, b, c = pp + glide * (pv + carried) + noise_pp, keep * carried + noise_pv, keep * keep * vv + noise_vv
            off_place, off_velocity = place - own_place - glide * own_velocity, velocity - keep * own_velocity
            # The offsets times the inverse of the predicted covariance [[a, b], [b, c]].
            scale = 1 / (a * c - b * b)
            first, second = (c * off_place - b * off_velocity) * scale, (a * off_velocity - b * off_place) * scale
            place = own_place + (pp + glide * pv) * first + keep * pv * second
            velocity = own_velocity + carried * first + keep * vv * second
            path.append(place)
            later_s = time_s
        return path[::-1]
