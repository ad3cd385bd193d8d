import json
import re
from base64 import b64decode
from datetime import UTC, datetime
from io import BytesIO
from zoneinfo import ZoneInfo

import av
import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from rgbdgpu import Pipeline, UserError, analyze
from rgbdgpu.analytics.audit.matching import match, wilson_interval
from rgbdgpu.analytics.audit.result import Audit
from rgbdgpu.core.gaps import Gap
from rgbdgpu.results.render.painter import Painter
from scripts.measure.analytics.made_up import write_run
from scripts.measure.audit import found_s

INS_S, OUTS_S = (8, 21, 22, 47, 66, 81, 113), (15, 39, 58, 97, 104)
ROWS = sorted([(time_s, "in") for time_s in INS_S] + [(time_s, "out") for time_s in OUTS_S])
START = datetime(2026, 3, 2, 8, tzinfo=UTC)


@pytest.fixture(scope="module")
def door(tmp_path_factory, site, walk):
    """A run in Berlin from 09:00, and its analysis."""

    def make(rows=ROWS, duration_s=120, name="shop", **facts):
        sides = {"in": (1, 3), "out": (3, 1)}
        tracks = [
            walk(n, (s - 1.05, 0, sides[way][0]), (s + 0.95, 0, sides[way][1])) for n, (s, way) in enumerate(rows)
        ]
        facts = {"site": site.replace(time_zone=ZoneInfo("Europe/Berlin")), "start_time": START} | facts
        return write_run(tmp_path_factory.mktemp("out") / name, pd.concat(tracks), duration_s, 10, **facts)

    return make


@pytest.fixture(scope="module")
def usual(door, settings):
    return analyze(door(), settings)


@pytest.fixture
def audit(usual, settings, tmp_path):
    def make(text, analysis=usual, **changes):
        (tmp_path / "tally.csv").write_text(text if isinstance(text, str) else tally(text))
        return Audit(analysis, tmp_path / "tally.csv", settings.audit.replace(**changes))

    return make


def tally(rows, written=str, header="time,line,direction", line="door"):
    return header + "".join(f"\n{written(time_s)},{line},{way}" for time_s, way in rows)


def wall(form):
    return lambda time_s: format(datetime(2026, 3, 2, 9) + pd.Timedelta(seconds=time_s), form)


def outcomes(result):
    return [result.totals[name] for name in ("matched", "missed", "extra", "unobserved", "untallied")]


def test_the_command_lists_what_was_missed_and_extra(cli, door, tmp_path):
    (tmp_path / "tally.csv").write_text(tally([*ROWS[:4], (30, "out"), *ROWS[5:], (66.5, "in")]))
    words = ["audit", door(name="<b>shop"), "--tally", tmp_path / "tally.csv", "-o", tmp_path / "audit.html"]
    result = json.loads(cli(*words, "--json").out)
    assert [result[name] for name in ("matched", "missed", "extra", "offset_s")] == [11, 2, 1, 0]
    assert [(row["outcome"], row["time"][11:19], row["row"], row["track_id"]) for row in result["disputed"]] == [
        ("missed", "09:00:30", 6, None),
        ("extra", "09:00:39", None, 4),
        ("missed", "09:01:06", 14, None),
    ]
    ins, outs = result["lines"]
    assert (ins["accuracy"], outs["recall"], outs["net_error"], result["count_error"]) == (7 / 8, 0.8, 0, 3 / 13)
    assert (ins["accuracy_low"], ins["accuracy_high"]) == pytest.approx((0.5291, 0.9776), abs=1e-4)
    page = (tmp_path / "audit.html").read_text()
    assert "not at hand" in page
    assert "78.6%" in page and "row 6 of the tally" in page and "<b>shop" not in page and str(tmp_path) not in page
    assert "--overwrite" in cli(*words).err


SAME = {
    "seconds": tally(ROWS),
    "minutes and seconds": tally(ROWS, lambda s: f"{s // 60}:{s % 60:02}"),
    "time of day": tally(ROWS, wall("%I:%M:%S %p")),
    "UTC": tally(ROWS, lambda s: (START + pd.Timedelta(seconds=s)).isoformat()),
    "the run's day tells the month": tally(ROWS, wall("%m/%d/%Y %H:%M:%S")),
    "Unix time": tally(ROWS, lambda s: START.timestamp() + s),
    "two columns": tally(ROWS[::-1], wall("%d.%m.%Y,%H:%M:%S"), "Monday\n\nDate,Time,Line,Direction", " DOOR "),
    "one line needs no name": tally(ROWS, line="").replace(",in", ",Entry").replace(",out", ",exit") + "\nTotal,,12",
    "two at once": tally(ROWS, header="time,line,direction,count").replace("21,door,in\n22,door,in", "21.5,door,in,2"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_tally_as_people_write_it(audit, text):
    result = audit(text)
    assert (outcomes(result), result.comparisons[0].offset_s, result.warnings) == ([12, 0, 0, 0, 0], 0, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tally(ROWS, line="gate"), "line 2: the line is 'gate'; name one of the site's: door"),
        (tally([(8, "up")]), "line 2: direction is 'up'; write in or out"),
        (tally([(8, "in"), (9, "in"), ("soon", "in")]), "line 4: time is 'soon'"),
        (tally([]), "no crossing follows the header"),
        (tally(ROWS, wall("%Y-%m-%d %H:%M")), "its times have no seconds"),
        (tally(ROWS, wall("2026-03-03 %H:%M:%S")), "lie outside the runs .Mon 2 Mar 2026, 09:00"),
        (tally([(500, "in")]), "none of its crossings was observed"),
        (tally([(0, "start"), *ROWS]), "line 2: time is '0'; each start needs an end"),
        ("time,direction,count\n" + "".join(f"{s},in,{n}\n" for n, s in enumerate(INS_S, 1)), "a running count"),
        ("start,end,in\n0,60,4\n30,90,4", "line 3: .* another row has that line's total"),
        ("start,in\n0,4", "add a column named end"),
        ("start,end,in\n0:00,0:01,4\n0:01,0:02,3", "more than one way"),
    ],
)
def test_a_doubtful_tally_is_refused(audit, text, message):
    with pytest.raises(UserError, match=message):
        audit(text)


@pytest.mark.parametrize("offset_s", [-37.5, 4, 3600])
def test_a_steady_offset_is_found_and_said(audit, offset_s):
    errors_s = np.random.default_rng(0).normal(offset_s, 0.3, len(ROWS))
    rows = [(time_s + error_s, way) for (time_s, way), error_s in zip(ROWS, errors_s, strict=True)]
    result = audit(tally(rows[:5] + rows[6:], wall("%H:%M:%S.%f")))
    assert outcomes(result) == [11, 0, 1, 0, 0]
    assert result.as_dict()["offset_s"] == pytest.approx(offset_s, abs=0.3)
    assert ("ahead of" if offset_s > 0 else "behind") in result.notes[1]


def test_no_offset_comes_of_chance(audit):
    assert not any(found_s(seed, *case, None) for seed in range(4) for case in ((120, 10), (300, 300)))
    few = [(time_s + 5, way) for time_s, way in ROWS[:2]]
    result = audit(few)
    assert (result.totals["matched"], result.comparisons[0].offset_s) == (0, 0)
    assert "2 would match if the tally's clock were 5.0 s ahead" in result.warnings[0]
    assert audit(few, offset_s=5).totals["matched"] == 2


def test_a_swapped_direction_is_not_mended_but_named(audit):
    result = audit([(time_s, "in" if way == "out" else "out") for time_s, way in ROWS])
    assert outcomes(result)[:3] == [0, 12, 12] and "in and out swapped" in result.warnings[0]


def test_unobserved_time_is_not_blamed_on_the_tracker(audit, door, settings):
    gaps = [Gap(frame=850, time_s=85, duration_s=10, stream="depth", reason="")]
    gaps += [Gap(frame=300, time_s=30, duration_s=0.2, stream="depth", reason="")]
    analysis = analyze(door(gaps=gaps), settings)
    assert outcomes(audit([*ROWS, (30.1, "in"), (90, "in"), (95.5, "in"), (130, "out")], analysis)) == [12, 1, 0, 3, 0]
    result = audit("start,end,in,out\n0,60,5,2\n60,120,9,9", analysis)
    assert outcomes(result) == [6, 1, 1, 18, 0] and result.periods["counted"].isna().tolist() == [0, 0, 1, 1]


def test_only_the_tallied_time_is_judged(audit):
    assert outcomes(audit(ROWS[4:8])) == [4, 0, 0, 0, 8]
    assert outcomes(audit([(10, "start"), *ROWS[4:8], (90, "END")])) == [4, 0, 4, 0, 4]
    assert outcomes(audit(ROWS[1:-1])) == [10, 0, 2, 0, 0], "it spans nearly all of the run"


def test_a_break_and_a_direction_that_was_not_counted_are_left_out(audit, door, settings):
    rows = [(hour * 3600 + time_s, way) for hour in range(3) for time_s, way in ROWS]
    analysis = analyze(door(rows, 7400), settings)
    assert outcomes(audit(rows[:12] + rows[24:], analysis)) == [24, 0, 0, 0, 12]
    entries = tally([row for row in rows if row[1] == "in"], header="time,line,direction,count")
    assert outcomes(audit(entries, analysis)) == [21, 0, 0, 0, 0]
    assert outcomes(audit(entries + "\n8,door,out,0", analysis))[2] == 15


def test_the_crossings_tell_a_time_of_day_from_a_time_since_the_start(audit, door, settings):
    analysis = analyze(door(duration_s=40_000), settings)
    assert outcomes(audit(tally(ROWS, wall("%H:%M:%S")), analysis))[:3] == [12, 0, 0]
    with pytest.raises(UserError, match=r"audit\.clock=wall"):
        audit("time,direction\n09:00:08,in", analysis)
    assert audit("time,direction\n09:00:08,in", analysis, clock="wall").totals["matched"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "start,end,line,direction,count\n0,60,door,in,5\n60,120,door,in,2\n0,60,door,out,3\n60,120,door,out,2",
        "Date;From;To;In;Out\n02.03.2026;09:00;09:01;5;3\n;09:01;09:02;2;2\nTotal;;;7;5",
        "time,in,out\n2026-03-02 09:00,5,3\n2026-03-02 09:01,2,2",
    ],
)
def test_totals(audit, text):
    result = audit(text)
    assert outcomes(result) == [11, 1, 1, 0, 0] and result.periods["counted"].tolist() == [4, 3, 3, 2]


def test_several_runs_and_places(audit, door, site, settings):
    later = door([(30, "in")], name="later", start_time=START + pd.Timedelta(seconds=300))
    back = door(ROWS[:3], name="back", site=site.replace(name="back", lines={"gate": site.lines["door"]}))
    analysis = analyze([later, door(), back], settings)
    text = tally([*ROWS, (200, "in"), (330, "in"), (340, "in")]) + tally(ROWS[:3], header="", line="gate")
    result = audit(text, analysis)
    assert outcomes(result) == [16, 1, 0, 1, 0]
    assert result.disputed[["run", "run_time_s"]].to_numpy().tolist() == [["later", 40]]


def test_matching_makes_the_most_pairs_and_then_the_closest():
    assert match(np.array([0, 2.0]), np.array([1.9, 3.9]), 2).tolist() == [0, 1]
    assert match(np.array([0, 1, 9.0]), np.array([0.9]), 2).tolist() == [-1, 0, -1]
    random = np.random.default_rng(0)
    for _ in range(300):
        tallied_s, counted_s = (np.sort(random.uniform(0, 20, random.integers(15))).round(1) for _ in range(2))
        costs = (tallied_s[:, None] - counted_s) ** 2
        best = costs[linear_sum_assignment(np.where(costs < 4.001, costs, 1000))]
        partners = match(tallied_s, counted_s, 2)
        found, best = costs[partners >= 0, partners[partners >= 0]], best[best < 4.001]
        assert len(set(partners) - {-1}) == len(found) == len(best) and found.sum() == pytest.approx(best.sum())
    assert wilson_interval(20, 20) == pytest.approx((0.8389, 1), abs=1e-4)


@pytest.fixture(scope="module")
def tracked(shop, settings, cpu, tmp_path_factory):
    return Pipeline(shop, settings, backend=cpu).save(tmp_path_factory.mktemp("out") / "shop").path


def test_a_dispute_has_a_clip_in_depth_unless_colour_is_asked_for(cli, tracked, shop_copy, tmp_path):
    (tmp_path / "site.yaml").write_text("lines: {door: [[-3, 3], [3, 3]]}")
    (tmp_path / "tally.csv").write_text(tally([(4, "in")] * 5))

    def clips(*words):
        words += ("audit.max_clips=1", "audit.clip_s=1", "-o", tmp_path / "audit.html", "--overwrite")
        assert (
            cli("audit", tracked, "--site", tmp_path / "site.yaml", "--tally", tmp_path / "tally.csv", *words).code == 0
        )
        found = re.findall(r'video/mp4;base64,(.*?)"', (tmp_path / "audit.html").read_text())
        return [[frame.to_ndarray() for frame in av.open(BytesIO(b64decode(clip))).decode(video=0)] for clip in found]

    (depth,), (color,) = clips(), clips("audit.clips=color")
    assert len(depth) == len(color) == 6 and not np.array_equal(depth, color)
    for image in (shop_copy / "color").iterdir():
        image.write_bytes((shop_copy / "color" / "000000.jpg").read_bytes())
    assert np.array_equal(clips("--recording", shop_copy), [depth]), "no colour is in it"


def test_a_sweep_ranks_by_the_count_error(cli, shop, tracked, tmp_path):
    (tmp_path / "site.yaml").write_text("lines: {door: [[-3, 3], [3, 3]]}")
    crossings = analyze(tracked, site=tmp_path / "site.yaml").table("crossings")
    (tmp_path / "tally.csv").write_text(tally(crossings[["time_s", "direction"]].to_numpy()))
    words = [
        "track",
        shop,
        "-o",
        tmp_path,
        "-m",
        "--tally",
        tmp_path / "tally.csv",
        "hydra/launcher=basic",
        "backend=cpu",
    ]
    assert "has no lines" in cli(*words).err and not (tmp_path / "0").exists()
    assert cli(*words, "--site", tmp_path / "site.yaml", "tracker.min_score=99,0").code == 0
    ranking = pd.read_csv(tmp_path / "ranking.csv")
    assert ranking[["tracker.min_score", "count_error"]].to_numpy().tolist() == [[0, 0], [99, 1]]


def test_a_part_of_a_run_is_rendered_with_the_reports_counts(cli, tracked, tmp_path, monkeypatch):
    (tmp_path / "site.yaml").write_text("lines: {door: [[-3, 3], [3, 3]]}")
    ((_, ins, outs, *_),) = analyze(tracked, site=tmp_path / "site.yaml").table("counts").to_numpy()
    texts, text = [], Painter.text
    monkeypatch.setattr(Painter, "text", lambda *given, **more: texts.append(given[2]) or text(*given, **more))
    words = ["render", tracked, "-o", tmp_path / "part.mp4", "--site", tmp_path / "site.yaml", "render.height_px=240"]
    assert "ends at 6.0 s" in cli(*words, "render.start_s=7").err
    assert cli(*words, "render.start_s=5.8").code == 0
    assert ins + outs and texts.count(f"door   {ins} in   {outs} out") == 2, "on the plan, and in the view"
    assert "00:05.8" in texts and av.open(tmp_path / "part.mp4").streams.video[0].frames == 1


def test_many_runs_are_exported_as_one_table(cli, door, tmp_path):
    runs = [door(ROWS[:3]), door(ROWS[3:5], name="later", start_time=START + pd.Timedelta(hours=1))]
    assert cli("export", *runs, "-o", tmp_path / "all.parquet").code == 0
    query = (
        "SELECT run, count(DISTINCT place), count(*), min(track_id), max(track_id), min(local_time), epoch(min(time))"
    )
    assert duckdb.sql(f"{query} FROM '{tmp_path}/all.parquet' GROUP BY run ORDER BY 4").fetchall() == [
        ("shop", 1, 63, 1, 3, datetime(2026, 3, 2, 9, 0, 7), START.timestamp() + 7),
        ("later", 1, 42, 4, 5, datetime(2026, 3, 2, 10, 0, 21), START.timestamp() + 3621),
    ]
    gaps = pd.read_csv(tmp_path / "all.gaps.csv")
    assert gaps[["start", "duration_s"]].to_numpy().tolist() == [["2026-03-02T09:02:00.000+01:00", 3480]]
    assert "only Parquet takes several runs" in cli("export", *runs, "-o", tmp_path / "all.csv").err
    assert "into a run" in cli("export", *runs, "-o", runs[0] / "tracks.parquet", "--overwrite").err
    assert cli("export", door(start_time=None), "-o", tmp_path / "all.parquet", "--overwrite").code == 0
    assert pd.read_parquet(tmp_path / "all.parquet")["time"].isna().all() and not (tmp_path / "all.gaps.csv").exists()
