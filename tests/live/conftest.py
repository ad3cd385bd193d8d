import sys
import time

import pytest

from rgbdgpu import Run, load_settings
from rgbdgpu.live.kinect import Kinect
from rgbdgpu.live.session import Live
from tests.live import stand_in
from tests.live.broker import MOSQUITTO, Broker
from tests.live.helpers import QUICK


@pytest.fixture(scope="session")
def footage(tmp_path_factory, cpu):
    path = tmp_path_factory.mktemp("live") / "footage.npz"
    return stand_in.film(path, cpu, "seed=1", "duration_s=5", "fps=5", "people=4")


@pytest.fixture
def camera(footage, monkeypatch):
    camera = stand_in.Camera(footage)
    monkeypatch.setitem(sys.modules, "pyk4a", stand_in.sdk(camera))
    return camera


@pytest.fixture
def broker(tmp_path_factory):
    if not MOSQUITTO:
        pytest.skip("mosquitto is not installed")
    with Broker(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def session(camera, cpu, tmp_path):
    """Tracks the camera until `script(live)` ends. That generator is sent each moment. Gives the runs."""

    def run(script, *overrides, site=None, rig=None):
        settings, runs = load_settings(*QUICK, *overrides), []
        with Live(Kinect(settings.live, settings.source, rig, tmp_path), tmp_path, settings, site, cpu) as live:
            steps, until_s = script(live), time.monotonic() + 120
            next(steps)

            def show(moment):
                assert time.monotonic() < until_s, "what the script waits for does not happen"
                try:
                    steps.send(moment)
                except StopIteration:
                    live.stop()

            live.run(show, runs.append)
        assert not camera.busy
        return [Run(run.path) for run in runs]

    return run
