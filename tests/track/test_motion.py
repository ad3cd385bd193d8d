import numpy as np
from filterpy.kalman import predict, rts_smoother, update
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from rgbdgpu import load_settings
from rgbdgpu.track.motion import Motion, State

SETTINGS = load_settings().tracker
MOTION = Motion(SETTINGS)
WALKING = State(0.0, 1.0, 2.0, 1.2, -0.4, 0.01, 0.02, 0.2)
STEPS_S = st.floats(0.01, 5)


def matrices(step_s):
    """The transition and noise of dv = -v dt / memory + noise on (x, y, vx, vy), by Van Loan's method."""
    drift = np.array([[0, 1], [0, -1 / SETTINGS.velocity_memory_s]])
    noise = np.diag([0, 2 * SETTINGS.speed_m_s**2 / SETTINGS.velocity_memory_s])
    both = expm(step_s * np.block([[-drift, noise], [np.zeros((2, 2)), drift.T]]))
    return np.kron(both[2:, 2:].T, np.eye(2)), np.kron(both[2:, 2:].T @ both[:2, 2:], np.eye(2))


def as_arrays(state):
    return np.array(state[1:5]), np.kron([[state.pp, state.pv], [state.pv, state.vv]], np.eye(2))


@given(st.lists(STEPS_S, min_size=1, max_size=12), st.integers(0, 1000))
def test_filter_and_smoother_equal_filterpy(steps_s, seed):
    states, filtered = [WALKING], [as_arrays(WALKING)]
    for step_s, seen_m in zip(steps_s, np.random.default_rng(seed).normal(0, 1, (len(steps_s), 2)), strict=True):
        states.append(MOTION.correct(MOTION.predict(states[-1], states[-1].time_s + step_s), *seen_m))
        predicted = predict(*filtered[-1], *matrices(step_s))
        filtered.append(update(*predicted, seen_m, SETTINGS.position_noise_m**2 * np.eye(2), np.eye(2, 4)))
        for own, theirs in zip(as_arrays(states[-1]), filtered[-1], strict=True):
            np.testing.assert_allclose(own, theirs, atol=1e-8)
    means, covariances = map(np.array, zip(*filtered, strict=True))
    smoothed = rts_smoother(means, covariances, *zip(*map(matrices, [*steps_s, 0]), strict=True))[0]
    np.testing.assert_allclose(MOTION.smooth(states), smoothed[:, 0] + 1j * smoothed[:, 1], atol=1e-8)


@given(STEPS_S, STEPS_S)
def test_two_steps_equal_one(first_s, second_s):
    stepped = MOTION.predict(MOTION.predict(WALKING, first_s), first_s + second_s)
    np.testing.assert_allclose(stepped, MOTION.predict(WALKING, first_s + second_s), atol=1e-9)


def test_a_lost_track_comes_to_rest():
    np.testing.assert_allclose(MOTION.predict(WALKING, 100.0)[1:5], [*WALKING.ahead(1.5), 0, 0], atol=1e-9)
