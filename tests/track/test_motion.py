import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rgbdgpu import load_settings
from rgbdgpu.track.motion import ConstantVelocity, DampedVelocity, State

MODELS = DampedVelocity(load_settings().tracker), ConstantVelocity(load_settings("tracker=paper").tracker)
WALKING = State(0.0, np.array([1.0, 2.0, 1.2, -0.4]), np.diag([0.01, 0.01, 0.2, 0.2]))
MILLISECONDS = st.integers(1, 5000)


@given(st.sampled_from(MODELS), MILLISECONDS, MILLISECONDS)
def test_two_steps_equal_one(motion, first_ms, second_ms):
    end_s = (first_ms + second_ms) / 1000
    stepped, direct = motion.predict(motion.predict(WALKING, first_ms / 1000), end_s), motion.predict(WALKING, end_s)
    np.testing.assert_allclose(stepped.mean, direct.mean, atol=1e-9)
    np.testing.assert_allclose(stepped.covariance, direct.covariance, atol=1e-9)


def test_only_the_default_model_slows_a_lost_track_down():
    damped, constant = (motion.predict(WALKING, 100.0).xy_m for motion in MODELS)
    np.testing.assert_allclose(damped, WALKING.xy_m + 1.5 * WALKING.velocity_m_s)
    np.testing.assert_allclose(constant, WALKING.xy_m + 100 * WALKING.velocity_m_s)
