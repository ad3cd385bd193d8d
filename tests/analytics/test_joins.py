from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from rgbdgpu import analyze
from rgbdgpu.analytics import tracks
from rgbdgpu.analytics.report import report_page
from rgbdgpu.core.gaps import Gap
from rgbdgpu.simulate.cameras import azure_kinect_camera

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
EDGES_S = (0, 10.4, 20.9, 31.5, 42.3, 50)


@pytest.fixture
def people(walk):
    """One is on the door's line at the first seam, and then stands through a whole run. Two pass at the third."""
    return [
        walk(1, (8.4, 0, 0), (12.4, 0, 4), (14.4, -2, 4), (35, -2, 4), (39, 2, 4), (45, 2, 4), height_m=1.8),
        walk(2, (29.5, -2, 6), (33.5, 2, 6), height_m=1.7),
        walk(3, (29.5, 2, 6.1), (33.5, -2, 6.1), height_m=1.7),
        walk(4, (0, 2.5, 3.2), (49.9, 2.5, 3.2), height_m=1.6, static=True),
    ]


@pytest.fixture
def cut(run, people):
    """The same as separate runs would hold it: with new ids, and static unless they move within the run."""

    def make(start_of, name="part{}".format, **facts):
        runs = []
        for k, (from_s, until_s) in enumerate(pairwise(EDGES_S)):
            pieces = [own[own["time_s"].between(from_s - 0.01, until_s - 0.01)] for own in people[::-1]]
            pieces = [
                own.assign(
                    track_id=new,
                    time_s=(own["time_s"] - from_s).round(6),
                    static=own["x_m"].std() < 0.01 > own["y_m"].std(),
                )
                for new, own in enumerate(own for own in pieces if len(own))
            ]
            runs.append(run(*pieces, name=name(k), duration_s=until_s - from_s, start_time=start_of(from_s), **facts))
        return runs

    return make


def figures(runs, **options):
    (place,) = analyze(runs, **options).places
    when = place.crossings["time_s"] + place.crossings["run"].map(
        place.runs.set_index("run")["duration_s"].cumsum().shift(fill_value=0)
    )
    tables = [place.counts, place.dwell, place.flows, place.heat, place.footfall.drop(columns="start")]
    return [len(place.people), place.runs["static_tracks"].sum(), when.round(3).tolist()] + [
        own.round(3).to_csv() for own in tables
    ]


@pytest.mark.parametrize(
    "facts",
    [
        {"start_of": lambda at_s: START + timedelta(seconds=at_s), "live": True},
        {"start_of": lambda at_s: START + timedelta(seconds=int(at_s + 0.7))},
        {"start_of": lambda at_s: None, "name": lambda k: f"part{k + 8}"},
        {"start_of": lambda at_s: None, "name": lambda k: f"2026-03-02_09-00-{int(EDGES_S[k]):02}"},
        {"start_of": lambda at_s: None, "name": lambda k: f"2026-03-02_09-00-00_{k}"},
    ],
    ids=["live", "whole seconds", "numbered", "named", "named and numbered"],
)
def test_consecutive_runs_count_as_the_uncut_one(run, people, cut, facts, monkeypatch):
    whole = figures(run(*people, duration_s=50, start_time=START))
    monkeypatch.setattr(tracks, "_ROWS_A_BATCH", 100)
    assert figures(sorted(cut(**facts))) == whole
    assert whole[:3] == [3, 1, [10.5]]


def test_a_person_belongs_to_the_run_that_first_saw_them(cut):
    analysis = analyze(cut(lambda at_s: START + timedelta(seconds=at_s)))
    person = analysis.table("people").iloc[0]
    assert (person["run"], person["track_id"], person["leave_s"]) == ("part0", 1, pytest.approx(45.1))
    assert analysis.table("runs")["people"].tolist() == [1, 0, 2, 0, 0]
    assert analysis.table("visits")["time"].iloc[-1] - pd.Timestamp(START) > pd.Timedelta(seconds=37)
    assert "and the next began, 6 times" in report_page(analysis)


@pytest.mark.parametrize(("pause_s", "outage_s", "count"), [(0, 0, 1), (1.5, 0, 1), (5, 0, 2), (0, 5, 2)])
def test_nobody_is_joined_across_downtime(run, walk, pause_s, outage_s, count):
    gaps = [Gap(frame=100, time_s=10, duration_s=outage_s, stream="depth", kind="outage", reason="")]
    first = run(
        walk(1, (0, 0, 0), (5, -2, 4), (9.9, -2, 4)), name="a", duration_s=10 + outage_s, gaps=gaps, start_time=START
    )
    start = START + timedelta(seconds=10 + outage_s + pause_s)
    second = run(walk(1, (0, -2, 4), (5, -2, 4), (9, 0, 0)), name="b", duration_s=10, start_time=start)
    (place,) = analyze([first, second]).places
    assert len(place.people) == count and place.observed.total_s == pytest.approx(20)
    assert place.visits["cut_off"].tolist() == [count > 1] * count


@pytest.mark.parametrize("drift_s", [-7.5, 7.5])
def test_a_days_drift_of_the_clocks_parts_nobody_at_midnight(run, walk, drift_s):
    day_s, start = 86_400, START + timedelta(days=1, seconds=drift_s)
    first = run(walk(1, (day_s - 3, 0, 0), (day_s - 0.1, 0, 1.95)), name="a", duration_s=day_s, start_time=START)
    second = run(walk(1, (0, 0, 2.05), (3, 0, 4)), name="b", start_time=start)
    (place,) = analyze([first, second]).places
    assert (len(place.people), len(place.crossings), place.runs["start"][1]) == (1, 1, start)


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [
        ([(0, -1, 3), (7, 0, 4)], [(2, 0.3, 4), (6, 1, 3)], 1),
        ([(6, 0, 3), (8.2, 2.2, 3)], [(0.5, 2.2, 3), (2.7, 0, 3)], 2),
        ([(4, 0, 3), (7, 0, 5)], [(2, 0, 5), (5, 0, 3)], 2),
        ([(0, 0, 3), (9.9, -1, 4)], [(0, 1.5, 4), (9, 0, 3)], 2),
    ],
    ids=["hidden at the seam", "one leaves and another comes", "the same at a door in view", "far apart at one moment"],
)
def test_who_is_joined(run, walk, before, after, count):
    facts = {"camera": azure_kinect_camera(10), "duration_s": 10}
    runs = run(walk(1, *before), name="1", **facts), run(walk(1, *after), name="2", **facts)
    assert len(analyze(runs).table("people")) == count


def test_runs_in_no_certain_order_are_not_joined_and_the_page_says_why(cut):
    analysis = analyze(cut(lambda at_s: None, name="abcde".__getitem__))
    assert len(analysis.table("people")) == 7
    assert "Nothing tells whether all these runs follow each other" in report_page(analysis)


def test_a_time_from_a_name_keeps_its_hour_when_the_zone_is_given_later(run, walk, site):
    path = run(walk(1, (0, 0, 0), (4, 0, 4)), start_time=START, zone_is_assumed=True)
    runs = analyze(path, site=site.replace(time_zone=ZoneInfo("Asia/Tokyo"))).table("runs")
    assert runs["start"][0].isoformat() == "2026-03-02T09:00:00+09:00"
