"""Footage counts once."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rgbdgpu import Pipeline, Run, UserError, analyze, load_settings
from rgbdgpu.core.contents import Contents
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import Site
from rgbdgpu.results.run import DETECTIONS_FILE, DETECTIONS_SCHEMA
from rgbdgpu.results.store import write_info

MORNING = datetime(2026, 6, 1, 9, tzinfo=UTC)


def contents(**times_s):
    return Contents(digests=tuple(times_s), times_s=tuple(times_s.values()))


def counted(*runs, **options):
    return analyze(runs, **options).table("runs")["run"].tolist()


def in_this_order(*runs):
    for number, folder in enumerate(runs):
        os.utime(folder / "run.json", (number, number))
    return runs


@pytest.fixture(scope="module")
def tracked(shop, cpu, tmp_path_factory):
    """The shop; again with a corrected start time; and a copy of it with a corrected pose."""
    out = tmp_path_factory.mktemp("tracked")
    nine, ten = (load_settings(f"source.start_time='2026-06-01T{hour}:00Z'") for hour in ("09", "10"))
    pose = Pipeline(shop, nine, backend=cpu).save(out / "first").info.pose
    Pipeline(shop, ten, backend=cpu).save(out / "later")
    site = Site(camera=pose.replace(down_deg=pose.down_deg + 4))
    Pipeline(shutil.copytree(shop, out / "copy"), nine, site, cpu).save(out / "tilted")
    return out


@pytest.mark.parametrize("released", [(), ("first",), ("first", "later", "tilted")])
def test_tracking_again_counts_once_and_the_correction_counts(tracked, released, tmp_path):
    runs = [shutil.copytree(tracked / name, tmp_path / name) for name in ("first", "tilted", "later")]
    first, tilted, later = runs
    for folder in runs:
        info = Run(folder).info.replace(pose_doubt=None)
        write_info(folder, info.replace(contents=None) if folder.name in released else info)
    in_this_order(*runs)
    assert (counted(first, later), counted(first, tilted), counted(*runs)) == (["later"], ["tilted"], ["later"])
    assert counted(first, tilted, site=Run(first).info.site) == ["first"]
    assert len(analyze(runs).table("people")) == Run(later).info.moving_tracks > 0


@pytest.fixture
def filmed(run, walk, site):
    """A run with detections and without digests. A clerk sways at the till, and the seed chooses the shoppers."""

    def make(seed, name, day, pose=site.camera, kept=1.0, noise_m=0.0, **facts):
        random, own = np.random.default_rng(seed), np.random.default_rng(day)
        clerk = walk(0, *((time_s, 2 + 0.05 * random.normal(), 4) for time_s in range(100)))
        ways = [(random.uniform(0, 90) + np.array([0, 8]), *random.uniform(1, 6, (2, 2))) for _ in range(12)]
        rows = pd.concat([clerk, *(walk(n + 1, *np.transpose(way)) for n, way in enumerate(ways))])
        rows = rows.assign(frame=(10 * rows["time_s"]).round().astype(int), height_m=1.7, score=1.0)
        rows = rows[(own.random(1000) < kept)[rows["frame"]]].sort_values("frame")
        heads_m = rows[["x_m", "y_m", "height_m"]].to_numpy() + own.normal(0, noise_m, (len(rows), 3))
        rows[["x_m", "y_m", "height_m"]] = transform(pose.world_from_camera @ site.camera.camera_from_world, heads_m)
        folder = run(rows, name=name, start_time=MORNING + timedelta(day), site=site.replace(camera=pose), **facts)
        pq.write_table(pa.Table.from_pandas(rows, DETECTIONS_SCHEMA, preserve_index=False), folder / DETECTIONS_FILE)
        return folder

    return make


def test_runs_without_digests_are_known_by_their_detections(filmed, site):
    days = [filmed(day, f"day {day}", day, input="/today.mkv", config={"day": day}) for day in range(4)]
    replay = filmed(1, "replay", 10, kept=0.3, noise_m=0.02, live=True)
    tilted = filmed(2, "tilted", 2, site.camera.replace(down_deg=45), noise_m=0.03, pose_doubt="too steep")
    assert analyze([replay, tilted, *days]).repeats == {"replay": "day 1", "tilted": "day 2"}


def test_the_same_routine_filmed_anew_is_other_footage(filmed):
    takes = [filmed(0, f"take {day}", day, noise_m=0.02) for day in (1, 2)]
    longer = filmed(0, "take 3", 3, noise_m=0.02, duration_s=110, config={"another": "setting"})
    assert counted(*takes, longer) == ["take 1", "take 2", "take 3"]


def test_digests_decide_whatever_the_tracks_and_the_path(run, walk):
    facts = {"input": "/today.mkv", "start_time": None}
    runs = [run(walk(1, (0, 0, 0), (5, 0, 4)), name=name, contents=contents(**{name: 0}), **facts) for name in "ab"]
    assert counted(*runs) == ["a", "b"]


def test_a_series_holds_the_parts_that_it_has_reached(run):
    def part(number, **facts):
        usual = {"start_time": MORNING + timedelta(seconds=100 * number), "contents": contents(**{f"p{number}": 0})}
        return run(name=f"part {number}", input=f"/day/{number}.mkv", **usual | facts)

    def series(duration_s):
        whole = {"contents": contents(p0=0, p1=100, p2=200), "source_extent": (3,), "input": "/day"}
        return run(name="day", duration_s=duration_s, start_time=MORNING, **whole)

    for facts in ({}, {"contents": None}):
        parts = [part(number, **facts) for number in range(4)]
        assert counted(*parts, series(300)) == ["day", "part 3"]
        assert counted(*parts, series(200)) == ["day", "part 2", "part 3"]
        with pytest.raises(UserError, match="share some footage"):
            analyze([*parts, series(250)])


@pytest.mark.parametrize("digests", [True, False])
def test_a_replay_that_goes_on_in_a_second_run_is_no_repeat_of_its_first(run, digests):
    def replay(name, at_s, skipped_s, duration_s):
        facts = {"live": True, "input": "/shop.mkv", "contents": contents(a=-skipped_s) if digests else None}
        return run(name=name, start_time=MORNING + timedelta(seconds=at_s), duration_s=duration_s, **facts)

    halves = replay("shop", 0, 0, 40), replay("shop-2", 40, 40, 40)
    assert counted(*halves) == ["shop", "shop-2"]
    assert counted(*halves, replay("shop-3", 500, 0, 80), replay("shop-4", 900, 0, 80)) == ["shop-4"]


def test_an_earlier_copy_of_a_live_run_is_left_out(run):
    facts = {"live": True, "input": "kinect:1", "start_time": MORNING}
    assert counted(run(name="backup", duration_s=50, **facts), run(name="today", **facts)) == ["today"]
