"""The compiled filter and smoother against filterpy's."""

import numpy as np
from filterpy.kalman import predict, rts_smoother, update
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from rgbdgpu import load_settings
from rgbdgpu.core.blocks import DetectionBlock
from rgbdgpu.core.frames import Detections
from rgbdgpu.track import make_tracker

# One track takes every detection, and has its id at once.
SETTINGS = load_settings("tracker.strangers_per_m2=1e-300", "tracker.confirm_score_s=0").tracker.for_depth()


def matrices(step_s):
    """The transition and noise of dv = -v dt / memory + noise on (x, y, vx, vy), by Van Loan's method."""
    drift = np.array([[0, 1], [0, -1 / SETTINGS.velocity_memory_s]])
    noise = np.diag([0, 2 * SETTINGS.speed_m_s**2 / SETTINGS.velocity_memory_s])
    both = expm(step_s * np.block([[-drift, noise], [np.zeros((2, 2)), drift.T]]))
    return np.kron(both[2:, 2:].T, np.eye(2)), np.kron(both[2:, 2:].T @ both[:2, 2:], np.eye(2))


def block(frame, time_s, *places_m):
    ones = np.ones(len(places_m))
    return DetectionBlock.of([Detections(frame, time_s, np.reshape(places_m, (-1, 2)), 1.7 * ones, ones)])


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=12), st.integers(0, 1000))
def test_filter_and_smoother_equal_filterpy(steps_s, seed):
    seen_m = np.random.default_rng(seed).normal(0, 0.3, (len(steps_s) + 1, 2))
    noise = SETTINGS.position_noise_m**2 * np.eye(2)
    filtered = [(np.r_[seen_m[0], 0, 0], np.diag([*np.diag(noise), *[SETTINGS.speed_m_s**2] * 2]))]
    for step_s, place_m in zip(steps_s, seen_m[1:], strict=True):
        filtered.append(update(*predict(*filtered[-1], *matrices(step_s)), place_m, noise, np.eye(2, 4)))
    means, covariances = map(np.array, zip(*filtered, strict=True))
    smoothed = rts_smoother(means, covariances, *zip(*map(matrices, [*steps_s, 0]), strict=True))[0]

    at_once, at_the_end = (make_tracker(SETTINGS.replace(lag_s=lag_s)) for lag_s in (0, 60))
    for frame, time_s in enumerate(np.cumsum([0, *steps_s])):
        for tracker in (at_once, at_the_end):
            tracker.update(block(frame, time_s, seen_m[frame]))
        np.testing.assert_allclose(at_once.present()[0][1:3], means[frame, :2], atol=1e-8)
    np.testing.assert_allclose(at_the_end.finish().people[["x_m", "y_m"]].tolist(), smoothed[:, :2], atol=1e-8)

    at_once.update(block(frame + 1, time_s + 0.2))
    coasted = predict(*filtered[-1], *matrices(0.2))[0]
    for person in at_once.present():
        assert not person.observed
        np.testing.assert_allclose(person[1:3], coasted[:2], atol=1e-8)
