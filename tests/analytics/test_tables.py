from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from rgbdgpu import UserError, analyze
from rgbdgpu.core.gaps import Gap

HOUR_S = 3600
MORNING = datetime(2026, 6, 1, 9, tzinfo=UTC)


def gap(time_s, duration_s, **more):
    usual = {"frame": 0, "stream": "camera", "kind": "outage", "reason": "unplugged"}
    return Gap(time_s=time_s, duration_s=duration_s, **usual | more)


def values(column):
    return [None if pd.isna(value) else value for value in column]


def test_visits_dwell_flows_and_heat(run, walk, settings):
    shopper = walk(1, (10, -2, 2), (12, -2, 4), (20, -2, 4), (24, 2, 4), (40, 2, 4), (42, 2, 2))
    corner_cutter = walk(2, (50, 0.2, 4), (52, 2.2, 2))
    mannequin = walk(3, (0, 2, 4), (99, 2, 4), static=True)
    folder = run(shopper, corner_cutter, mannequin)
    (place,) = analyze(folder, settings).places
    assert place.visits["zone"].tolist() == ["left", "right"]
    assert place.dwell["mean_s"].tolist() == pytest.approx([10, 18], abs=0.11)
    assert place.flows.values.tolist() == [["left", "right", 1]]
    assert place.heat["seconds"].sum() == pytest.approx(32.1 + 2.1)
    assert place.heat.loc[place.heat["seconds"].idxmax()].tolist() == pytest.approx([2, 4, 16], abs=0.3)
    assert place.runs[["people", "static_tracks"]].values.tolist() == [[2, 1]]
    everything = settings.replace(analytics=settings.analytics.replace(include_static=True))
    assert analyze(folder, everything).table("dwell")["visits"].tolist() == [1, 2]


def test_jitter_on_an_edge_is_one_visit_of_the_time_spent_inside(run, walk, settings):
    jitter = [(t, 1 + 0.1 * (-1) ** t, 4) for t in range(10, 51)]
    visits = analyze(run(walk(1, (8, 0, 4), *jitter, (52, 0, 4))), settings).table("visits")
    assert visits["dwell_s"].tolist() == pytest.approx([20], abs=2.5)


def test_somebody_hidden_in_a_zone_is_still_there(run, walk, settings):
    (place,) = analyze(run(walk(1, (10, 2, 4), (15, 2, 4)), walk(1, (35, 2, 4), (39.9, 2, 4))), settings).places
    assert place.visits[["dwell_s", "cut_off"]].values.tolist() == [[pytest.approx(30), False]]
    right = place.occupancy.query("zone == 'right'")
    assert right["most_present"].tolist() == [0, 0, 1, 1, 1, 1, 1, 1] + [0] * 12
    assert right["mean_present"].tolist() == pytest.approx(right["most_present"].tolist(), abs=0.001)


def test_a_zone_within_another_is_no_move(run, walk, site, settings):
    zones = {"all": ((-4, 1), (4, 1), (4, 6), (-4, 6)), **site.zones}
    folder = run(walk(1, (10, 0, 0), (14, -2, 4), (24, 2, 4), (28, 0, 0)), site=site.replace(zones=zones))
    assert analyze(folder, settings).places[0].flows.values.tolist() == [["left", "right", 1]]


def test_visits_that_are_cut_short_stay_out_of_the_mean(run, walk, settings):
    spans_s = [(0, 3), (10, 19.9), (35, 39.9), (60, 62), (70, 79.9), (95, 99.9)]
    tracks = [walk(number, (a, 2, 4), (b, 2, 4)) for number, (a, b) in enumerate(spans_s)]
    gaps = gap(40, 20), gap(80, 0.1, stream="depth", kind="dropped"), gap(20, 9, stream="color")
    (place,) = analyze(run(*tracks, gaps=gaps), settings).places
    assert place.visits["cut_off"].tolist() == [True, False, True, True, False, True]
    assert place.dwell.loc[1, ["visits", "cut_off", "mean_s"]].tolist() == [6, 4, pytest.approx(10)]
    assert values(place.dwell.loc[0, ["visits", "mean_s"]]) == [0, None]


def test_a_long_visit_counts_though_it_is_cut_off(run, walk, settings):
    folder = run(
        walk(1, (10, 2, 4), (19.9, 2, 4)), walk(2, (50, 2, 4), (99.9, 2, 4)), walk(3, (0, -2, 4), (4.9, -2, 4))
    )
    assert analyze(folder, settings).table("dwell")["mean_s"].tolist() == pytest.approx([5, 30])


def test_unobserved_time_is_unknown_and_an_empty_hour_is_zero(run, walk, settings):
    scattered = gap(5 * HOUR_S, 0.2 * HOUR_S, end_s=7 * HOUR_S, events=7200, stream="depth", kind="dropped")
    gaps = gap(1.5 * HOUR_S, 1.5 * HOUR_S), gap(4 * HOUR_S, HOUR_S, stream="color"), scattered
    tracks = walk(1, (10, 0, 1), (12, 0, 3)), walk(2, (HOUR_S, 0, 3), (HOUR_S + 179.9, 0, 4))
    (place,) = analyze(run(*tracks, duration_s=7 * HOUR_S, gaps=gaps, start_time=MORNING), settings).places
    assert place.footfall["observed_share"].tolist() == pytest.approx([1, 0.5, 0, 1, 1, 0.9, 0.9])
    assert values(place.footfall["people"]) == [1, 1, None, 0, 0, 0, 0]
    assert values(place.footfall["mean_present"])[1:4] == [pytest.approx(0.1, abs=1e-4), None, 0]
    assert values(place.line_counts["in"]) == [1, 0, None, 0, 0, 0, 0]
    assert values(place.occupancy["most_present"])[:4] == [0, 0, None, 0]


def test_outages_with_a_stray_frame_between_them_are_unknown(run, settings):
    outages = gap(HOUR_S, 5 * HOUR_S - 0.1, end_s=6 * HOUR_S, events=2)
    footfall = analyze(run(duration_s=7 * HOUR_S, gaps=(outages,)), settings).table("footfall")
    assert values(footfall["people"]) == [0, None, None, None, None, None, 0]


@pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("Europe/Berlin", "2026-03-28T23:00Z", "00:00 01:00 03:00 04:00 05:00 06:00 07:00"),
        ("Europe/Berlin", "2026-10-24T22:00Z", "00:00 01:00 02:00 02:00 03:00 04:00 05:00"),
        ("Asia/Kathmandu", "2026-06-01T03:15Z", "09:00 10:00 11:00 12:00 13:00 14:00 15:00"),
        (None, "2026-06-01T09:00+05:30", "09:00 10:00 11:00 12:00 13:00 14:00 15:00"),
    ],
)
def test_hours_are_local(zone, start, hours, run, walk, site, settings):
    facts = {"start_time": datetime.fromisoformat(start), "site": site.replace(time_zone=zone and ZoneInfo(zone))}
    folder = run(walk(1, (3 * HOUR_S + 1, 0, 1), (3 * HOUR_S + 3, 0, 3)), duration_s=7 * HOUR_S, **facts)
    footfall = analyze(folder, settings).table("footfall")
    assert " ".join(footfall["start"].dt.strftime("%H:%M")) == hours
    assert footfall["people"].tolist() == [0, 0, 0, 1, 0, 0, 0]
    assert footfall["observed_s"].tolist() == [HOUR_S] * 7


def test_days_add_up_and_the_time_between_them_is_unknown(run, walk, site, settings):
    visit, found = walk(1, (10, 0, 1), (14, -2, 4), (20, -2, 4)), site.camera.replace(height_m=2.62, down_deg=30.4)
    monday = run(visit, name="monday", start_time=MORNING)
    wednesday = run(
        walk(1, (30, 0, 1), (34, 2, 4), (40, 2, 4)),
        name="wednesday",
        start_time=MORNING + timedelta(days=2),
        site=site.replace(camera=found),
    )
    (place,) = analyze([wednesday, monday], settings).places
    assert place.counts.values.tolist() == [["door", 2, 0]]
    assert values(place.days["people"]) == [1, None, 1]
    assert place.footfall["people"].isna().sum() == 47
    assert place.flows.empty  # Track 1 is another person each day.
    assert place.crossings["time"].dt.day.tolist() == [1, 3]


def test_runs_without_a_clock_are_laid_end_to_end(run, walk, settings):
    folders = [run(walk(1, (t, 0, 1), (t + 2, 0, 3)), name=f"from {t}") for t in (10, 20)]
    footfall = analyze(folders, settings).table("footfall")
    assert footfall.query("people > 0")["start_s"].tolist() == [10, 120]


@pytest.mark.parametrize("difference", ["pose", "zones", "at once", "no clock"])
def test_other_cameras_are_kept_apart(difference, run, walk, site, settings):
    facts = {"start_time": MORNING + timedelta(days=1)} | {
        "pose": {"site": site.replace(camera=site.camera.replace(down_deg=40))},
        "zones": {"site": site.replace(zones={"left": site.zones["right"]})},
        "at once": {"start_time": MORNING + timedelta(seconds=30)},
        "no clock": {"start_time": None},
    }[difference]
    track = walk(1, (10, 0, 1), (12, 0, 3))
    folders = run(track, name="a/door", start_time=MORNING), run(track, name="b/door", **facts)
    counts = analyze(folders, settings).table("counts")
    assert counts[["place", "in"]].values.tolist() == [["a/door", 1], ["b/door", 1]]


@pytest.mark.parametrize("start_time", [MORNING, None])
def test_a_recording_counts_once(start_time, run, walk, settings):
    track, facts = walk(1, (10, 0, 1), (12, 0, 3)), {"start_time": start_time, "input": "/data/shop.mkv"}
    first = run(track, name="0/shop", **facts)
    job = run(walk(4, (10, 0, 1), (13, 0, 3)), name="1/shop", config={"tracker": "paper"}, **facts)
    copy = run(track, name="copy", start_time=start_time)
    analysis = analyze([first, first / ".." / "shop", job, copy], settings)
    assert analysis.table("counts")["in"].tolist() == [1]
    assert analysis.repeats == {"1/shop": "0/shop", "copy": "0/shop"}


def test_a_new_recording_at_an_old_path_counts(run, walk, settings):
    folders = [run(walk(1, (t, 0, 1), (t + 2, 0, 3)), name=f"from {t}", input="/data/today.mkv") for t in (10, 20)]
    assert analyze(folders, settings).table("counts")["in"].tolist() == [2]


def test_a_track_that_spans_the_parts_of_the_table_stays_whole(run, walk, settings, monkeypatch):
    monkeypatch.setattr("rgbdgpu.analytics.tracks._ROWS_A_BATCH", 30_000)
    tracks = [walk(n, (10 * n, 0, 1), (10 * n + 4, 2, 4), (10 * n + 2000, 2, 4)) for n in range(8)]
    (place,) = analyze(run(*tracks, duration_s=2100), settings).places
    assert np.allclose(place.visits["dwell_s"], [1997.4] * 8, atol=0.11)


def test_runs_that_are_decades_apart_are_refused(run, settings):
    folders = [run(name=str(year), start_time=MORNING.replace(year=year)) for year in (2000, 2026)]
    with pytest.raises(UserError, match="check their start times"):
        analyze(folders, settings)
