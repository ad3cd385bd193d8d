import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from rgbdgpu import Pipeline, load_settings
from tests.batch.helpers import looped


@pytest.fixture(scope="session")
def long_shop(shop, tmp_path_factory):
    """Long enough to be stopped midway, with a checkpoint after every frame or two."""
    return looped(shop, tmp_path_factory.mktemp("recordings") / "long", 5)


@pytest.fixture(scope="session")
def unbroken(long_shop, tmp_path_factory):
    return Pipeline(long_shop, load_settings("backend=cpu")).save(tmp_path_factory.mktemp("runs") / "long").path


@pytest.fixture
def start(tmp_path):
    """Start Python in a process group of its own, which ends with the test."""
    started = []

    def run(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path} | options
        started.append(subprocess.Popen([sys.executable, *map(str, words)], start_new_session=True, **options))
        return started[-1]

    yield run
    for process in started:
        with suppress(ProcessLookupError), process:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def start_track(start):
    # A shell's background jobs inherit an ignored SIGINT.
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import rgbdgpu.__main__"
    return lambda *words: start("-c", program, "track", *words, "backend=cpu", "checkpoint_s=0.01")


@pytest.fixture
def in_workers(tmp_path, monkeypatch):
    """Have each new interpreter run some code first."""

    def install(code):
        (tmp_path / "hooks").mkdir()
        (tmp_path / "hooks" / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hooks"), prepend=os.pathsep)

    return install
