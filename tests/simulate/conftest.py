import pytest

from rgbdgpu.config import load_settings


@pytest.fixture(scope="session")
def simulate_settings():
    """Makes the default settings with overrides such as "seed=3"."""
    return lambda *overrides: load_settings(*(f"simulate.{override}" for override in overrides)).simulate
