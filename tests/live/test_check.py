import numpy as np
import pytest

from rgbdgpu import analyze
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site
from tests.live.helpers import frames, gaps, until


@pytest.fixture
def closed_shop(camera):
    """Nobody is there until this is called."""
    busy = camera.depths
    camera.depths = np.broadcast_to(busy.max(axis=0), busy.shape)
    return lambda: setattr(camera, "depths", busy)


def test_a_live_camera_is_verified_once_people_have_passed(session, closed_shop):
    def script(live):
        assert live.info.verdict.state == "unverified"
        closed_shop()
        yield from frames(100)

    (run,) = session(script)
    assert run.info.verdict.state == "verified"
    assert run.info.moving_tracks


def test_time_in_which_people_contradict_a_live_camera_is_a_gap(session, closed_shop, tmp_path):
    def script(live):
        yield from frames(5)
        closed_shop()
        moment = yield from until(lambda moment: moment.health.state == "contradicted")
        assert moment.frame is None
        assert "the footage shows {height_m: 2." in moment.trouble
        for _ in range(10):
            assert (yield).frame is None

    runs = session(script, site=Site(camera=Pose(height_m=3.3, down_deg=30)))
    assert runs[-1].info.verdict.contradiction
    for run in runs:
        assert run.tracks().empty
        assert run.detections().empty
        lost_s = sum(gap.duration_s for gap in run.info.gaps if gap.unobserved)
        assert gaps(run, "contradicted")
        assert lost_s == pytest.approx(run.info.duration_s, abs=0.21)
    assert sum(place.observed.total_s for place in analyze([tmp_path]).places) < 0.5
