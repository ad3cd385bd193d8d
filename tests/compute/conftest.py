import sys

import pytest

from rgbdgpu.compute import open_backend
from tests.compute import fake_cuml, fake_cupy


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy", reason="CuPy is a development dependency only on Linux")


@pytest.fixture
def cuda(monkeypatch):
    """The real CUDA backend, loaded afresh on the stand-ins for CuPy and cuML."""
    modules = {"cupy": fake_cupy.cupy, "cupyx": fake_cupy.cupyx, "cuml": fake_cuml, "cuml.svm": fake_cuml}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.delitem(sys.modules, "rgbdgpu.compute.cuda", raising=False)
    yield open_backend("cuda")
    del sys.modules["rgbdgpu.compute.cuda"]
