"""What released versions stored still opens, whole. The folders beside this file are simulated, and never remade."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rgbdgpu import Run, analyze, evaluate
from rgbdgpu.geometry.site import read_site

STORED = Path(__file__).with_name("eb8136e")
TRACK_ROWS = {"camera": 1187, "live": 1187, "depth-rig": 216, "color-rig": 147, "live-killed": 751}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def assert_holds(now, then):
    """A later version may know more, but drops and changes nothing."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


def assert_tables_as_stored(run):
    for name, table in (("tracks", run.tracks()), ("detections", run.detections())):
        then = pd.read_parquet(STORED / run.path.name / f"{name}.parquet")
        if name == "tracks":  # Of a run that was cut off, only a track's last row knows whether it ever moved.
            then["static"] = then.groupby("track_id")["static"].transform("last")
        pd.testing.assert_frame_equal(table[then.columns], then, check_exact=True)
    assert len(run.tracks()) == TRACK_ROWS[run.path.name]


@pytest.mark.parametrize("name", TRACK_ROWS)
def test_a_run_opens_whole(stored, name):
    run = Run(stored / name)
    assert_tables_as_stored(run)
    assert_holds(run.info.model_dump(mode="json"), json.loads((STORED / name / "run.json").read_text()))


@pytest.mark.parametrize("name", TRACK_ROWS)
def test_a_run_is_reported_and_exported_and_stays_as_it_was(cli, stored, name, tmp_path):
    run, info = stored / name, Run(stored / name).info
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    assert cli("report", run, "-o", tmp_path / "report.html", "--tables", tmp_path / "tables").code == 0
    assert len(pd.read_csv(tmp_path / "tables" / "people.csv")) == info.moving_tracks
    for kind in ("csv", "mot", "pedpy"):
        assert cli("export", run, "-o", tmp_path / f"{kind}.txt", "--format", kind).code == 0
        rows = [line for line in (tmp_path / f"{kind}.txt").read_text().splitlines() if line[0].isdigit()]
        assert len(rows) == TRACK_ROWS[name]
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_the_next_live_command_finishes_the_killed_run(cli, stored, shop):
    done = cli("live", "-o", stored, "--replay", shop, "source.fps=60", "page.enabled=false", "calibrate.check=false")
    assert done.code == 0
    run = Run(stored / "live-killed")
    assert run.info.finished and (run.info.frames_read, run.info.duration_s, run.info.moving_tracks) == (195, 13, 5)
    assert {path.name for path in run.path.iterdir()} == {"detections.parquet", "run.json", "tracks.parquet"}
    assert_tables_as_stored(run)


def test_the_site_opens_whole_and_counts_as_it_did(stored):
    site = read_site(stored / "site.yaml")
    assert (site.camera.height_m, site.camera.down_deg, str(site.time_zone)) == (2.6, 30, "Europe/Lisbon")
    assert (site.zones, site.lines) == ((then := Run(stored / "camera").info.site).zones, then.lines)
    analysis = analyze(stored / "camera", site=stored / "site.yaml")
    assert analysis.table("counts")[["line", "in", "out"]].to_numpy().tolist() == [["entrance", 1, 2]]
    dwell_s = analysis.table("dwell").set_index("zone")["total_s"].to_dict()
    assert dwell_s == pytest.approx({"counter": 3.267, "till": 12.2, "shelves": 25.133}, abs=1e-3)


def test_the_model_tracks(cli, stored, shop, tmp_path):
    assert cli("track", shop, "-o", tmp_path, "--model", stored / "model.json").code == 0
    run = Run(tmp_path / "shop")
    assert run.info.config["detector"]["model"] == str(stored / "model.json")
    assert evaluate(run, shop / "truth.csv").tracks.mota > 0.9
