import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

# The stand-in stamps its frames at 5 fps, and sends them ten times as fast.
QUICK = (
    *("backend=cpu", "page.enabled=false", "live.depth_mode=nfov_2x2binned", "detector.points.spacing_mrad=8"),
    *("live.fps=5", "live.survey_s=0", "live.retry_s=0.01", "live.save_s=0.1", "calibrate.frames=3"),
)
FILES = ["detections.parquet", "run.json", "tracks.parquet"]


class AtOnce(ThreadPoolExecutor):
    """So that a check's answer comes with the next frame, however busy the machine is."""

    def submit(self, work):
        wait([future := super().submit(work)])
        return future


def wait_for(condition):
    until_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < until_s
        time.sleep(0.05)


def frames(count):
    """In a script: wait for that many frames. Gives their moments."""
    seen = []
    while len(seen) < count:
        if (moment := (yield)).frame:
            seen.append(moment)
    return seen


def until(condition):
    while not condition(moment := (yield)):
        pass
    return moment


def outage():
    return (yield from until(lambda moment: moment.health.state == "reconnecting"))


def gaps(run, kind):
    return [gap for gap in run.info.gaps if gap.kind == kind]


def assert_whole(run):
    """Finished, with nothing left behind, and every frame and every second accounted for."""
    info, tracks = run.info, run.tracks()
    assert info.finished
    assert sorted(path.name for path in run.path.iterdir()) == FILES
    assert info.frames == info.frames_read + info.frames_dropped
    lost_s = sum(gap.duration_s for gap in info.gaps if gap.unobserved)
    assert info.duration_s == pytest.approx(info.frames_read / info.fps + lost_s, abs=1 / info.fps)
    assert tracks["time_s"].is_monotonic_increasing
    assert not tracks.duplicated(["frame", "track_id"]).any()
    assert info.moving_tracks + info.static_tracks == tracks["track_id"].nunique()
