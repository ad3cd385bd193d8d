import csv
import io
import re
import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from rgbdgpu import analyze
from rgbdgpu.core.gaps import Gap
from rgbdgpu.geometry.site import Site, save_site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate.cameras import ideal_camera

MORNING = datetime(2026, 6, 1, 9, tzinfo=UTC)
NAMES = [
    "<script>alert(1)</script>",
    '=HYPERLINK("x")',
    "a;@b",
    "レジ & قسم",
    '"><img src=x>',
    "{{ 6 * 7 }}",
    "w" * 200,
    "1-2",
    "007",
]


@pytest.fixture
def shopper(walk):
    return walk(1, (10, 0, 1), (12, 0, 3), (14, 2, 4), (30, 2, 4), (34, -2, 4), (40, -2, 4))


@pytest.fixture
def report(cli, tmp_path):
    """The command's outcome, and the page."""

    def make(*words):
        outcome = cli("report", *words, "-o", tmp_path / "report.html", "--overwrite")
        return outcome, (tmp_path / "report.html").read_text("utf-8") if outcome.code == 0 else None

    return make


def test_the_page_and_the_tables(report, run, shopper, tmp_path):
    gaps = (Gap(frame=5, time_s=60, duration_s=20, stream="depth", reason=f"{tmp_path}/5.png cannot be read"),)
    folder = run(shopper, gaps=gaps, pose_doubt=f"{tmp_path}/site.yaml is wrong")
    outcome, page = report(folder, "--tables", tmp_path / "tables")
    assert "line door: 1 in, 0 out" in outcome.out
    assert "at least" not in outcome.out
    crossings = pd.read_csv(tmp_path / "tables/crossings.csv")
    assert crossings.iloc[:, :4].to_dict("records") == [
        {"line": "door", "track_id": 1, "time_s": 11.1, "direction": "in"}
    ]
    assert all(words in page for words in ("from 60 s: not observed", "20 s of 1 min 40 s", "count from the start"))
    assert not re.search(r"<img|<image|<script|data:image|https?:", page)
    written = [page, *(file.read_text("utf-8") for file in (tmp_path / "tables").iterdir())]
    assert not any(tmp_path.name in text for text in written)


def test_times_are_written_as_each_place_has_them(report, run, walk, site, tmp_path):
    there_and_back = walk(1, (10, 0, 1), (12, 0, 3), (70, 0, 3), (72, 0, 1))
    start_time = datetime(2026, 10, 25, 0, 59, tzinfo=UTC)
    zones = [site.replace(time_zone=ZoneInfo(name)) for name in ("Europe/Berlin", "America/St_Johns")]
    tracks = there_and_back, there_and_back[:100]
    folders = [run(tracks[n], name=str(n), start_time=start_time, site=zones[n]) for n in (0, 1)]
    report(*folders, run(there_and_back[:100]), "--tables", tmp_path / "tables")
    assert pd.read_csv(tmp_path / "tables/crossings.csv", keep_default_na=False)["time"].tolist() == [
        "2026-10-25T02:59:11.100+02:00",
        "2026-10-25T02:00:11.000+01:00",
        "2026-10-24T22:29:11.100-02:30",
        "",
    ]


def test_a_real_run_without_zones_or_lines(cli, report, shop, tmp_path):
    assert cli("track", shop, "-o", tmp_path / "out", "source.start_time='2026-06-01T09:00+02:00'").code == 0
    outcome, page = report(tmp_path / "out/shop", "--tables", tmp_path / "tables")
    assert "no zones or lines; draw them" in outcome.out
    assert all(words in page for words in ("No zones or counting lines", "UTC+02:00", 'class="heat h1" d="M'))
    assert (tmp_path / "tables/crossings.csv").read_text("utf-8-sig").startswith("line,track_id,time_s,direction")


@pytest.mark.parametrize("days", [1, 3, 200])
def test_nobody_came(days, report, run, site):
    zone = site.replace(time_zone=ZoneInfo("America/Sao_Paulo"))
    folders = [run(name=str(day), start_time=MORNING + timedelta(day), site=zone) for day in (0, days - 1)]
    outcome, page = report(*folders)
    assert "0 people" in outcome.out
    assert {1: "By 5 s", 3: "By day", 200: "By month"}[days] in page
    assert not re.search(r"\bnan\b|<NA>|NaT", re.sub(r'"data:[^"]*"', "", page))


def test_dwell_is_a_lower_bound_if_every_visit_is_cut_off(report, run, walk):
    outcome, page = report(run(walk(1, (0, 2, 4), (8, 2, 4))))
    assert ("1 visit, at least 8.1 s on average" in outcome.out, "≥ 8.1 s" in page) == (True, True)


def test_nothing_was_observed(report, run):
    gaps = (Gap(frame=0, time_s=0, duration_s=100, stream="camera", kind="outage", reason="unplugged"),)
    outcome, page = report(run(gaps=gaps, site=Site(lines={"door": ((0, 1), (1, 1))})))
    assert "line door: unknown in, unknown out" in outcome.out
    assert "<dt>People seen</dt><dd>unknown</dd>" in page


def test_rigs_are_told_apart_by_their_cameras(report, run, walk, site):
    def rig(name, day, down_deg):
        pose = site.camera.replace(down_deg=down_deg)
        views = (Viewpoint.at("one", ideal_camera(10).depth, pose.camera_from_world),)
        drawn = site.replace(camera=None, lines={**site.lines, "behind": ((-1, -2), (1, -2))})
        facts = {"views": views, "site": drawn, "start_time": MORNING + timedelta(day)}
        return run(walk(1, (10, 0, 1), (12, 0, 3)), name=name, **facts)

    outcome, page = report(rig("monday", 0, 30), rig("tuesday", 1, 30), rig("other", 2, 20))
    assert re.findall(r"(?m)^(.*): (\d) pe", outcome.out) == [("monday to tuesday", "2"), ("other", "1")]
    assert ("“behind” lies outside the tracked view" in page, "“door” lies" in page) == (True, False)


def test_a_folder_of_runs_stands_for_its_runs(report, run, walk, tmp_path):
    out = tmp_path / "out"
    for start_s in (10, 20):
        run(walk(1, (start_s, 0, 1), (start_s + 2, 0, 3)), name=f"out/from {start_s}")
    (out / "site.yaml").touch()
    (out / "tables").mkdir()
    assert analyze(out).table("counts")["in"].tolist() == [2]
    outcome, _ = report(*out.iterdir())
    assert "line door: 2 in" in outcome.out
    assert outcome.err == f"warning: {out / 'tables'} is left out: it is not a run\n"
    assert "no such folder" in report(out / "from 10", out / "from 30")[0].err
    assert f"did you mean {out / 'from 10'}?" in report(out / "from 10/tracks.parquet")[0].err
    (out / "from 20/run.json").unlink()
    assert "from 20: not a run" in report(out)[0].err


def test_a_site_of_another_camera_is_refused(report, run, shopper, site, tmp_path):
    steeper = site.replace(camera=site.camera.replace(down_deg=45))
    save_site(tmp_path / "steeper.yaml", steeper)
    save_site(tmp_path / "no pose.yaml", site.replace(camera=None))
    folders = run(shopper), run(name="other", site=steeper)
    assert "in the wrong place" in report(folders[0], "--site", tmp_path / "steeper.yaml")[0].err
    assert "only one camera" in report(*folders, "--site", tmp_path / "no pose.yaml")[0].err


def test_nothing_is_replaced_unasked(cli, run, tmp_path):
    folder, mine = run(), tmp_path / "tables/dwell.csv"
    mine.parent.mkdir()
    mine.write_text("mine")
    outcome = cli("report", folder, "-o", tmp_path / "report.html", "--tables", mine.parent)
    assert (outcome.code, "dwell.csv exists" in outcome.err, mine.read_text()) == (1, True, "mine")
    assert not (tmp_path / "report.html").exists()
    assert "is a file" in cli("report", folder, "-o", tmp_path / "report.html", "--tables", mine).err
    assert ".html" in cli("report", folder, "-o", folder / "run.json", "--overwrite").err


def test_large_tables_are_zipped_or_left_to_the_folder(report, run, shopper, monkeypatch):
    monkeypatch.setattr("rgbdgpu.analytics.report.downloads._ZIP_OVER_BYTES", 500)
    assert 'download="heat.csv.zip"' in report(run(shopper))[1]
    monkeypatch.setattr("rgbdgpu.analytics.report.downloads._BUDGET_BYTES", 500)
    page = report(run(shopper))[1]
    assert ("too large for this page" in page, 'download="counts.csv"' in page) == (True, True)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_names_stay_text_in_a_browser_and_in_downloads(report, run, shopper, site, tmp_path):
    named = site.replace(zones=dict.fromkeys(NAMES, site.zones["right"]), lines={NAMES[0]: site.lines["door"]})
    report(run(shopper, site=named, name="=1+1 <b>"), run(name="other"), "--tables", tmp_path / "tables")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("#place-1 .floor").first.locator(".label.zone").all_text_contents() == NAMES
        assert page.locator("script, img, h1 b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert len(requests) == 1
        with page.expect_download() as download:
            page.locator("a[download='dwell.csv']").first.click()
        text = download.value.path().read_text("utf-8-sig")
    assert all(file.read_bytes().startswith(b"\xef\xbb\xbf") for file in (tmp_path / "tables").iterdir())
    expected = [NAMES[0], f"'{NAMES[1]}", "a;'@b", *NAMES[3:-2], "'1-2", "'007"]
    assert [row["zone"] for row in csv.DictReader(io.StringIO(text))] == expected
    assert pd.read_csv(tmp_path / "tables/crossings.csv")["run"].tolist() == ["'=1+1 <b>"]
