"""How people move: filterpy's Kalman filter on the state (x, y, vx, vy), with real time steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import predict, rts_smoother, update

from rgbdgpu.track.settings import CommonSettings, DefaultTrackerSettings, PaperTrackerSettings

_POSITION = np.eye(2, 4)


class State(NamedTuple):
    time_s: float
    mean: np.ndarray
    covariance: np.ndarray

    @property
    def xy_m(self) -> np.ndarray:
        return self.mean[:2]

    @property
    def velocity_m_s(self) -> np.ndarray:
        return self.mean[2:]


class Motion(ABC):
    def __init__(self, settings: CommonSettings) -> None:
        self._noise_m2 = settings.position_noise_m**2
        self._speed_m_s = settings.speed_m_s
        self._step = lru_cache(maxsize=1024)(lambda step_s: [np.kron(m, np.eye(2)) for m in self._axis_step(step_s)])

    @abstractmethod
    def _axis_step(self, step_s: float) -> tuple[np.ndarray, np.ndarray]:
        """The transition and the process noise of one axis."""

    def start(self, time_s: float, xy_m: np.ndarray) -> State:
        variances = np.repeat([self._noise_m2, self._speed_m_s**2], 2)
        return State(time_s, np.array([*xy_m, 0.0, 0.0]), np.diag(variances))

    def predict(self, state: State, time_s: float) -> State:
        return State(time_s, *predict(state.mean, state.covariance, *self._step(round(time_s - state.time_s, 6))))

    def correct(self, predicted: State, xy_m: np.ndarray) -> State:
        return State(
            predicted.time_s, *update(predicted.mean, predicted.covariance, xy_m, self._noise_m2 * np.eye(2), _POSITION)
        )

    def spread_m2(self, predicted: State) -> float:
        """The variance, along either axis, of where the next detection lies."""
        return predicted.covariance[0, 0] + self._noise_m2

    def smooth(self, states: Sequence[State]) -> np.ndarray:
        """Rauch-Tung-Striebel positions (n, 2) for a run of filtered states."""
        steps = [self._step(round(b.time_s - a.time_s, 6)) for a, b in pairwise(states)]
        # filterpy takes the step from state k at index k, and wants one for the last state too.
        transitions, noises = zip(*steps, self._step(0.0), strict=True)
        means, covariances = np.array([s.mean for s in states]), np.array([s.covariance for s in states])
        return rts_smoother(means, covariances, transitions, noises)[0][:, :2]


class ConstantVelocity(Motion):
    def __init__(self, settings: PaperTrackerSettings) -> None:
        super().__init__(settings)
        self._density_m2_s3 = settings.acceleration_density_m2_s3

    def _axis_step(self, step_s: float) -> tuple[np.ndarray, np.ndarray]:
        return np.array([[1, step_s], [0, 1]]), Q_continuous_white_noise(2, step_s, self._density_m2_s3)


class DampedVelocity(Motion):
    """Velocity fades from memory (an Ornstein-Uhlenbeck process), so a lost track slows down as its gate widens.

    Two half steps equal one whole, which makes the filter behave alike at every frame rate.
    """

    def __init__(self, settings: DefaultTrackerSettings) -> None:
        super().__init__(settings)
        self._memory_s = settings.velocity_memory_s

    def _axis_step(self, step_s: float) -> tuple[np.ndarray, np.ndarray]:
        memory_s = self._memory_s
        faded = -math.expm1(-step_s / memory_s)
        position = memory_s**2 * (2 * step_s / memory_s - 2 * faded - faded**2)
        noise = np.array([[position, memory_s * faded**2], [memory_s * faded**2, faded * (2 - faded)]])
        return np.array([[1, memory_s * faded], [0, 1 - faded]]), self._speed_m_s**2 * noise
