import sys
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from rgbdgpu import Run, UserError
from rgbdgpu.core.gaps import Gap
from rgbdgpu.live.clock import DeviceClock
from rgbdgpu.live.source import Spans
from tests.live import stand_in
from tests.live.helpers import QUICK, assert_whole, frames, gaps, outage, until


def test_a_camera_that_is_unplugged_stalls_and_drops_colour(session, camera, tmp_path):
    def script(live):
        yield from frames(15)
        camera.unplug()
        assert (yield from outage()).people == []
        yield from until(lambda moment: "no camera is connected" in moment.trouble)
        camera.plugged = True
        yield from frames(5)
        for fault in ("stalled", "blind"):
            setattr(camera, fault, True)
            yield from until(lambda moment: "sends no depth" in (moment.trouble or "") or not getattr(camera, fault))  # noqa: B023
            camera.blind = False
            yield from frames(5)
        camera.has_color = False
        yield from frames(12)
        camera.has_color, camera.skip = True, 1
        seen = yield from frames(20)
        assert any(moment.people for moment in seen)

    (run,) = session(script, "live.stall_s=0.6")
    assert_whole(run)
    assert ["disconnected" in gap.reason for gap in gaps(run, "outage")] == [True, False, False]
    assert not gaps(run, "clock")
    assert sum(gap.events for gap in gaps(run, "missing")) >= 10
    assert run.info.frames_dropped >= 1
    assert run.info.input == "kinect:000123456789"
    assert run.info.pose.height_m == pytest.approx(2.6, abs=0.05)
    assert abs((datetime.now(UTC) - run.info.start_time).total_seconds()) < 600
    assert run.path == tmp_path / f"{run.info.start_time:%Y-%m-%d_%H-%M-%S}"


def test_a_busy_computer_gets_the_newest_frame_and_counts_the_rest(session, camera):
    def script(live):
        (before,) = yield from frames(1)
        filmed = camera.filmed
        while camera.filmed < filmed + 12:
            time.sleep(0.01)
        (after,) = yield from frames(1)
        assert after.frame.index >= before.frame.index + 11
        yield from until(lambda moment: moment.health.dropped >= 10)

    (run,) = session(script)
    assert_whole(run)
    assert run.info.frames_dropped >= 10


def test_only_the_same_camera_is_reopened_and_a_last_outage_counts(session, camera, footage, monkeypatch, tmp_path):
    other = stand_in.Camera(footage, serial="000999")
    monkeypatch.setitem(sys.modules, "pyk4a", sdk := stand_in.sdk(other, camera))

    def script(live):
        yield from frames(3)
        camera.unplug()
        moment = yield from until(lambda moment: len(sdk.counted_s) > 6 and moment.trouble)
        assert "camera 000123456789 is not connected, only 000999" in moment.trouble
        while not gaps(Run(tmp_path / moment.run), "outage"):
            yield

    (run,) = session(script, "live.serial=000123456789", "live.retry_s=0.02", "live.max_retry_s=0.3")
    assert_whole(run)
    assert (other.connections, other.busy) == (0, False)
    assert (np.diff(sdk.counted_s[1:7]) >= [0.04, 0.08, 0.16, 0.3, 0.3]).all()
    (gap,) = gaps(run, "outage")
    assert gap.duration_s > 0.5
    assert gap.time_s + gap.duration_s == pytest.approx(run.info.duration_s)


@pytest.mark.parametrize(
    ("fault", "display", "remedy"),
    [
        ({"plugged": False}, "", "no camera is connected; check its power"),
        ({"busy": True}, "", "close any other program"),
        ({"starts": False}, "", "DISPLAY is not set: the depth engine needs OpenGL 4.4 on an X display"),
        ({"starts": False}, ":0", "USB 3 port. If the SDK's log names the depth engine"),
        ({"calibration": ""}, "", "calibration.json is missing"),
    ],
)
def test_a_camera_that_cannot_be_used_gets_its_remedy(cli, camera, tmp_path, monkeypatch, fault, display, remedy):
    vars(camera).update(fault)
    monkeypatch.setenv("DISPLAY", display)
    outcome = cli("live", "-o", tmp_path, *QUICK)
    assert outcome.code == 1
    assert remedy in outcome.err
    assert camera.busy == ("busy" in fault)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error", "remedy"), [("ModuleNotFoundError", "pyk4a is not installed"), ("ImportError", "LD_LIBRARY_PATH")]
)
def test_a_missing_sdk_gets_its_remedy(cli, tmp_path, monkeypatch, error, remedy):
    (tmp_path / "pyk4a.py").write_text(f"raise {error}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pyk4a", raising=False)
    assert remedy in cli("live", "-o", tmp_path / "out", *QUICK).err


def test_another_depth_mode_than_the_calibrations_is_refused(cli, camera, tmp_path):
    assert "its depth is 320x288" in cli("live", "-o", tmp_path, *QUICK, "live.depth_mode=nfov_unbinned").err


@pytest.mark.parametrize(
    ("stamps_s", "arrivals_s", "times_s", "kinds"),
    [
        ([5, 5.1, 5.2], [0, 0.13, 0.19], [0, 0.1, 0.2], []),
        ([5, 5.1, 5.5], [0, 0.1, 0.5], [0, 0.1, 0.5], ["dropped"]),
        ([5, 0, 0.1], [0, 0.1, 0.2], [0, 0.1, 0.2], ["clock"]),
        ([5, 900, 900.1], [0, 0.1, 0.2], [0, 0.1, 0.2], ["clock"]),
        # The process is held up, and then gets an old frame from the SDK's queue before a new one.
        ([5, 5.1, 65], [0, 60, 60.001], [0, 0.1, 60], ["dropped"]),
    ],
)
def test_time_follows_the_cameras_clock_unless_that_jumps(stamps_s, arrivals_s, times_s, kinds):
    noted = []
    clock = DeviceClock(10, 2, noted.append)
    assert [clock.tick(*pair)[1] for pair in zip(stamps_s, arrivals_s, strict=True)] == pytest.approx(times_s)
    assert [gap.kind for gap in noted] == kinds


def test_an_hour_of_scattered_drops_makes_a_span_a_minute_and_hides_no_outage():
    def gap(frame, kind="dropped", duration_s=1 / 30):
        return Gap(frame=frame, time_s=frame / 30, duration_s=duration_s, stream="depth", kind=kind, reason="")

    spans, listed = Spans(), []
    for frame in range(0, 3600 * 30, 20):
        listed += spans.add([gap(frame, "outage", 0.5) if frame == 50_000 else gap(frame)])
    listed += spans.open
    assert len(listed) <= 62
    assert sum(span.events for span in listed) == 5400
    assert sum(span.duration_s for span in listed) == pytest.approx(5399 / 30 + 0.5)
    assert gap(50_000, "outage", 0.5) in listed


def test_an_sdk_that_hangs_is_an_outage_and_a_long_list_of_gaps_begins_a_new_run(session, camera, monkeypatch):
    monkeypatch.setattr("rgbdgpu.live.segment._MOST_GAPS", 0)

    def script(live):
        (first,) = yield from frames(1)
        camera.interval_s = 600
        assert (yield from outage()).trouble == "no frames come"
        camera.interval_s = 0.02
        camera.unplug()
        camera.hurry.release()
        yield from until(lambda moment: moment.trouble not in (None, "no frames come"))
        camera.plugged = True
        yield from until(lambda moment: moment.run != first.run)

    runs = session(script, "live.stall_s=0.3")
    assert len(runs) >= 2
    assert sum(gap.duration_s for run in runs for gap in gaps(run, "outage")) > 0.3


def test_an_sdk_that_hangs_for_good_ends_the_command_so_that_a_service_is_restarted(session, camera, monkeypatch):
    def script(live):
        yield from frames(1)
        monkeypatch.setattr("rgbdgpu.live.cameras._HANG_S", -15.9)  # With the waits of the settings, 0.1 s.
        yield from frames(3)
        camera.interval_s = 600
        yield from until(lambda moment: False)

    with pytest.raises(UserError, match="SDK hangs"):
        session(script)
    camera.hurry.release()
