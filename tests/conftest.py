import shutil
import signal
import sys
from collections import namedtuple
from pathlib import Path

import pytest
from hypothesis import settings

from rgbdgpu import load_settings
from rgbdgpu.cli import main
from rgbdgpu.compute import open_backend
from rgbdgpu.simulate import Simulation, write_recording

Outcome = namedtuple("Outcome", "code out err")

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C, and so would its children.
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


@pytest.fixture
def cuda(monkeypatch):
    """The real CUDA backend, loaded afresh on the stand-ins for CuPy and cuML."""
    from tests.compute import fake_cuml, fake_cupy

    modules = {"cupy": fake_cupy.cupy, "cupyx": fake_cupy.cupyx, "cuml": fake_cuml, "cuml.svm": fake_cuml}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.delitem(sys.modules, "rgbdgpu.compute.cuda", raising=False)
    yield open_backend("cuda")
    del sys.modules["rgbdgpu.compute.cuda"]


@pytest.fixture(scope="session")
def shop(tmp_path_factory, cpu):
    """A short simulated recording with its truth. Tests that change it take a `shop_copy`."""
    folder = tmp_path_factory.mktemp("recordings") / "shop"
    chosen = load_settings("simulate.seed=1", "simulate.duration_s=6", "simulate.fps=6", "simulate.people=4")
    write_recording(Simulation(chosen.simulate, cpu), folder)
    return folder


@pytest.fixture
def shop_copy(shop, tmp_path):
    return shutil.copytree(shop, tmp_path / "shop")


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives its exit code, output and error output."""

    def run(*words):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run
