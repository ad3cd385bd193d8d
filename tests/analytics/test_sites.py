"""Which site a report counts with."""

import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from rgbdgpu import UserError, analyze, load_settings
from rgbdgpu.analytics.report import report_page
from rgbdgpu.geometry.site import Site, save_site
from rgbdgpu.simulate.cameras import azure_kinect_camera

MORNING = datetime(2026, 6, 1, 9, tzinfo=UTC)
FLIPPED = {"door": ((1, 2), (-1, 2))}
RIGHT = ((0.8, 0), (4, 0), (4, 8), (0.8, 8))


def counts(*runs, **options):
    return analyze(runs, **options).table("counts")[["line", "in", "out"]].values.tolist()


@pytest.fixture
def file(tmp_path, site):
    save_site(tmp_path / "site.yaml", site)
    return tmp_path / "site.yaml"


@pytest.fixture
def comer(walk):
    return walk(1, (10, 0, 1), (12, 0, 3))


@pytest.fixture
def live(run, comer):
    def make(day, **facts):
        usual = {"name": f"out/day {day}", "start_time": MORNING + timedelta(day), "live": True, "input": "kinect:1"}
        return run(comer, **usual | facts)

    return make


def test_the_site_file_counts_as_it_is_now(cli, run, comer, site, file, tmp_path):
    folder = run(comer, site_file=str(file), start_time=MORNING)
    save_site(file, site.replace(lines=FLIPPED, zones={}, time_zone=ZoneInfo("Asia/Tokyo")))
    outcome = cli("report", folder, "-o", tmp_path / "report.html")
    assert (outcome.err, "zone left" in outcome.out) == ("", False)
    assert all(words in outcome.out for words in ("door: 0 in, 1 out", "Asia/Tokyo", f"site: {file}, as it is now"))
    assert "site.yaml, as it is now" in (tmp_path / "report.html").read_text("utf-8")
    assert counts(folder, settings=load_settings("analytics.site_as_tracked=true")) == [["door", 1, 0]]


def test_a_site_file_that_is_gone_damaged_or_another_cameras(run, comer, site, file):
    folder = run(comer, site_file=str(file))
    save_site(file, site.replace(lines=FLIPPED, camera=site.camera.replace(down_deg=45)))
    assert (counts(folder), "another camera" in analyze(folder).warnings[0]) == ([["door", 1, 0]], True)
    file.write_text("lines: {till: [[2, 2], [3, 3]]}")
    with pytest.raises(UserError, match="may now describe another camera"):
        analyze(folder)
    assert counts(folder, site=file) == [["till", 0, 0]]
    file.write_text("lines: {door: [[1, 2]]}")
    with pytest.raises(UserError, match=r"(?s)two ends.*site_as_tracked"):
        analyze(folder)
    file.unlink()
    assert (counts(folder), "moved or deleted" in report_page(analyze(folder))) == ([["door", 1, 0]], True)


def test_a_file_without_a_pose_that_two_cameras_used(run, comer, site, file):
    other = site.replace(lines=FLIPPED, camera=site.camera.replace(down_deg=45))
    runs = run(comer, name="a", site_file=str(file)), run(comer[1:], name="b", site=other, site_file=str(file))
    save_site(file, other.replace(camera=None))
    assert counts(*runs) == [["door", 1, 0], ["door", 0, 1]]
    save_site(file, other.replace(camera=None, zones={}))
    with pytest.raises(UserError, match="may now describe another camera"):
        analyze(runs)


def test_a_line_drawn_in_a_later_live_run_counts_in_all(live, site, tmp_path):
    out, bare = tmp_path / "out", Site(camera=site.camera)
    live(0, site=bare)
    live(1, site_file=str(out / "site.yaml"))
    assert counts(out) == [["door", 2, 0]]
    save_site(out / "site.yaml", site.replace(lines=FLIPPED))
    assert counts(out) == [["door", 0, 2]]
    assert counts(out / "day 0") == [["door", 0, 1]]
    assert counts(shutil.move(out, tmp_path / "moved")) == [["door", 0, 2]]


def test_two_live_cameras_stay_apart(live, site):
    assert len(analyze([live(0), live(1, input="kinect:2", site=site.replace(lines=FLIPPED))]).places) == 2


@pytest.mark.parametrize("given", [True, False])
def test_an_exclusion_is_applied_to_the_tracks(given, run, walk, site, file):
    reflection = walk(1, (10, 2, 3.5), (20, 2, 4.5))
    there_and_back = walk(2, (10, 0, 1), (12, 0, 4), (14, 2, 4), (20, 2, 4), (24, -2, 4), (30, -2, 4))
    dipping = walk(3, (40, 0, 4), (41, 0.9, 4), (42, 0, 4))
    hidden = pd.concat([walk(4, (50, 0, 4), (51, 0, 5)), walk(4, (60, 0, 5), (61, 0, 6))])
    folder = run(reflection, there_and_back, dipping, hidden, site_file=None if given else str(file))
    save_site(file, site.replace(exclusions=(RIGHT,)))
    analysis = analyze(folder, site=file if given else None)
    (place,) = analysis.places
    assert place.people["track_id"].tolist() == [2, 1_000_000_002, 3, 4]
    assert (place.dwell["visits"].tolist(), len(place.flows), analysis.warnings) == ([1, 0], 0, [])
    assert place.heat["x_m"].max() < 1


def test_nobody_crosses_a_line_outside_the_area(run, comer, site):
    assert counts(run(comer), site=site.replace(area=((-3, 2.4), (3, 2.4), (3, 6), (-3, 6)))) == [["door", 0, 0]]


def test_what_only_tracking_can_apply_is_refused(run, comer, site):
    behind = ((-1, -9), (1, -9), (1, -7), (-1, -7))
    folder = run(comer, site=site.replace(exclusions=(RIGHT, behind)), camera=azure_kinect_camera(10))
    with pytest.raises(UserError, match="covers floor that was not tracked"):
        analyze(folder, site=site.replace(exclusions=()))
    with pytest.raises(UserError, match="other entrances"):
        analyze(folder, site=site.replace(exclusions=(RIGHT,), entrances=(RIGHT,)))
    assert counts(folder, site=site.replace(exclusions=(RIGHT,))) == [["door", 1, 0]]
    assert counts(folder, site=Site(lines=FLIPPED)) == [["door", 0, 1]]


def test_a_line_on_floor_that_a_live_run_did_not_track_is_unknown_there(cli, live, site, tmp_path):
    fenced = site.replace(exclusions=(RIGHT,))
    first, second = live(0, site=fenced), live(1)
    analysis = analyze([first, second])
    assert analysis.table("line_days")["in"].tolist() == [pd.NA, 1]
    assert analysis.table("days")["people"].tolist() == [1, 1]
    assert "“door” lies on that floor, so it is not observed in 1 run" in report_page(analysis)
    save_site(tmp_path / "out/site.yaml", site)
    outcome = cli("report", first, "-o", tmp_path / "report.html")
    assert all(words in outcome.out for words in ("door: unknown in", "right: not observed", "left: 0 visits"))
