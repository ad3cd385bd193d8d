import errno
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from threading import Semaphore
from unittest.mock import patch

import pandas as pd
import pytest

from rgbdgpu import Pipeline, Run, UserError, analyze, load_settings, open_recording
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.live.feed import Arrival, Replay
from rgbdgpu.live.session import Live
from rgbdgpu.results import parts
from rgbdgpu.results.writer import recover
from rgbdgpu.simulate import Simulation
from rgbdgpu.simulate.scene import random_scene
from tests.live.helpers import assert_whole, frames, gaps, outage, until

SQUARE = ((-4, 0), (4, 0), (4, 5), (-4, 5))


class InStep(Replay):
    """Each frame waits for the last to be shown, so none is dropped however busy the machine is."""

    def __init__(self, recording):
        super().__init__(recording)
        self.turn = Semaphore()

    def arrivals(self, stop, note):
        for frame in self.recording:
            self.turn.acquire(timeout=30)
            yield Arrival(frame.index, frame.time_s, (frame,), time.monotonic())


@pytest.mark.parametrize("tracker", ["default", "paper"])
def test_live_stores_what_track_does_and_shows_nearly_that_at_once(shop, tmp_path, cpu, monkeypatch, tracker):
    monkeypatch.setattr(parts, "_ROWS_A_PART", 25)
    lag = ["tracker.lag_s=1"] * (tracker == "default")
    settings = load_settings(f"tracker={tracker}", *lag, "live.save_s=0.01", "live.stall_s=60")
    feed, shown = InStep(open_recording(shop)), []

    def show(moment):
        shown.extend({"frame": moment.frame.index, **person._asdict()} for person in moment.people)
        time.sleep(0.03)
        feed.turn.release()

    with Live(feed, tmp_path, settings, backend=cpu) as live:
        live.run(show)
    run, batch = Run(tmp_path / "shop"), Pipeline(shop, settings, backend=cpu).save(tmp_path / "batch")
    assert_whole(run)
    pd.testing.assert_frame_equal(run.tracks(), batch.tracks(), check_exact=True)
    pd.testing.assert_frame_equal(run.detections(), batch.detections(), check_exact=True)
    both = run.tracks().merge(pd.DataFrame(shown).query("observed"), on=["frame", "track_id"])
    assert len(both) > 0.75 * len(run.tracks()) > 50
    assert (both["x_m_x"] - both["x_m_y"]).abs().max() < 0.15
    with pytest.raises(UserError, match="holds a live run"):
        Pipeline(shop, settings, backend=cpu).save(run.path)


def test_zones_join_the_run_and_an_area_begins_the_next(session):
    def script(live):
        yield from frames(12)
        live.site = live.site.replace(zones={"till": SQUARE})
        first = (yield from frames(5))[-1]
        live.site = live.site.replace(area=SQUARE)
        yield from until(lambda moment: moment.run != first.run)
        yield from frames(25)

    first, second = session(script)
    for run in (first, second):
        assert_whole(run)
        assert run.info.site.zones == {"till": SQUARE}
    assert (first.info.site.area, second.info.site.area) == (None, SQUARE)
    assert first.info.pose == second.info.pose
    assert first.detections()["y_m"].max() > 5 >= second.detections()["y_m"].max()


def test_a_new_day_begins_a_new_run_even_in_an_outage(session, camera, monkeypatch):
    ahead_s, wall = [0.0], time.time
    monkeypatch.setattr(time, "time", lambda: wall() + ahead_s[0])
    monkeypatch.setattr("rgbdgpu.live.segment._CLOCK_STEP_S", 1e9)

    def script(live):
        yield from frames(5)
        camera.unplug()
        first = yield from outage()
        ahead_s[0] += 90_000
        yield from until(lambda moment: moment.run != first.run)
        camera.plugged = True
        yield from frames(5)

    first, second = session(script)
    for run in (first, second):
        assert_whole(run)
    assert second.info.start_time.date() > first.info.start_time.date()
    assert [gap.frame for gap in gaps(first, "outage")] == [first.info.frames]
    assert [(gap.frame, gap.time_s) for gap in gaps(second, "outage")] == [(0, 0)]


def test_a_clock_that_is_set_begins_a_new_run_in_the_same_world_frame(session, camera, cpu, monkeypatch):
    ahead_s, wall = [0.0], time.time
    monkeypatch.setattr(time, "time", lambda: wall() + ahead_s[0])
    wanted = ("seed=1", "duration_s=5", "fps=5", "people=4", "sensor=azure_kinect")
    scene = random_scene(load_settings(*(f"simulate.{setting}" for setting in wanted)).simulate)
    knocked = replace(scene, setup=replace(scene.setup, pose=Pose(height_m=2.6, down_deg=36, roll_deg=4)))
    depth = Simulation(knocked, cpu).shot(0).frame.depth[::2, ::2]

    def script(live):
        yield from frames(15)
        camera.depths = depth[None]
        first = (yield from frames(15))[-1]
        ahead_s[0] -= 30
        yield from until(lambda moment: moment.run != first.run)
        yield from frames(5)

    first, second = session(script)
    assert second.info.pose == first.info.pose
    assert first.info.moves[-1].mount.pose.down_deg == pytest.approx(36, abs=1)
    assert (second.info.moves[0].frame, second.info.moves[0].mount) == (0, first.info.moves[-1].mount)


def test_a_camera_that_cannot_be_located_is_shown_as_knocked(session, camera):
    def script(live):
        yield from frames(15)
        camera.depths = 9000 + 0 * camera.depths[:1]
        assert (yield from until(lambda moment: not moment.frame)).health.state == "knocked"

    (run,) = session(script)
    assert gaps(run, "knocked")


@pytest.fixture
def cut_off(session, tmp_path, monkeypatch):
    """A run that a full disk has stopped, and its tracks as they could be read before that."""
    monkeypatch.setattr(parts, "_ROWS_A_PART", 40)
    seen = []

    def script(live):
        moment = (yield from frames(40))[-1]
        while (run := Run(tmp_path / moment.run)).info.frames_read < 40:
            yield
        seen.append(run.tracks())
        yield from frames(40)
        assert not any(recover(tmp_path)), "it is still going"
        pd.testing.assert_frame_equal(run.tracks(), seen[0])
        full.start()
        yield from until(lambda moment: False)

    full = patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(UserError, match=r"No space left on device.*What was saved can be read"):
        session(script)
    full.stop()
    (folder,) = tmp_path.iterdir()
    return Run(folder), seen[0]


def test_a_run_is_readable_while_it_goes_after_a_full_disk_and_after_any_step_of_finishing(cut_off, tmp_path):
    run, earlier = cut_off
    tracks = run.tracks()
    assert not run.info.finished
    assert len(tracks) > len(earlier) > 50
    assert tracks["frame"].max() > run.info.frames - 10
    assert len(pd.read_parquet(run.path / "tracks.parquet")) >= len(tracks)
    assert tracks.groupby("track_id")["static"].nunique().max() == 1
    assert sum(map(len, run.parts("tracks.parquet"))) == len(tracks)
    for good_moves in range(8):
        out, moves = tmp_path / f"out-{good_moves}", iter(range(good_moves))
        copy = shutil.copytree(run.path, out / "run")

        def move(old, new, moves=moves):
            if next(moves, None) is None:
                raise KeyboardInterrupt
            os.replace(old, new)  # noqa: PTH105

        with patch.multiple(Path, rename=move, replace=move), pytest.raises(KeyboardInterrupt):
            list(recover(out))
        assert [run.path for run in recover(out)] == [copy]
        assert_whole(Run(copy))
        pd.testing.assert_frame_equal(Run(copy).tracks(), tracks)


def test_a_start_on_a_full_disk_leaves_nothing_that_a_report_would_take_for_a_damaged_run(session, tmp_path):
    def script(live):
        yield from until(lambda moment: False)

    with patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space")), pytest.raises(UserError, match="No space"):
        session(script)
    assert not any(tmp_path.iterdir())
    (tmp_path / "killed" / "unfinished").mkdir(parents=True)
    assert not any(recover(tmp_path)) and not any(tmp_path.iterdir())


def test_the_report_joins_people_across_a_rollover(session, camera):
    camera.interval_s = 0.2  # In real time, since the runs start by the wall clock.

    def script(live):
        first = (yield from frames(12))[-1]
        live.site = live.site.replace(area=((-9, 0), (9, 0), (9, 9), (-9, 9)))
        yield from until(lambda moment: moment.run != first.run)
        yield from frames(8)

    first, second = runs = session(script)
    before, after = first.tracks(), second.tracks()
    staying = min((before["frame"] == before["frame"].max()).sum(), (after["frame"] == after["frame"].min()).sum())
    (place,) = analyze(runs, load_settings("analytics.include_static=true")).places
    assert staying and len(place.people) <= before["track_id"].nunique() + after["track_id"].nunique() - staying
    assert place.observed.end_s == pytest.approx(first.info.duration_s + second.info.duration_s, abs=1)
