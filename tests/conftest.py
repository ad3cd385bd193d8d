from pathlib import Path

import pytest
from hypothesis import settings

from rgbdgpu.compute import open_backend

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real clips and reference tools that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real clips are other people's data, and ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def cpu():
    return open_backend("cpu")
