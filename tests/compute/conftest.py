import pytest


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy", reason="CuPy is a development dependency only on Linux")
