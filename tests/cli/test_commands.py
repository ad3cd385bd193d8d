import io
import json
import os
import shutil
import subprocess
import sys
from unittest.mock import patch

import av
import cv2
import hydra
import pandas as pd
import pytest

import rgbdgpu
from rgbdgpu.geometry.site import read_site


def test_track_writes_the_documented_run(cli, shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = sorted(shop.rglob("*"))
    outcome = cli("track", shop, "backend=cpu", "-o", "out", "tracker.max_gap_s=5")
    assert (outcome.code, outcome.err) == (0, "")
    assert "backend: cpu" in outcome.out
    assert sorted(shop.rglob("*")) == before
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    tracks, detections = (pd.read_parquet(f"out/shop/{name}.parquet") for name in ("tracks", "detections"))
    assert list(tracks) == ["frame", "time_s", "track_id", "x_m", "y_m", "height_m", "observed", "static"]
    assert list(detections) == ["frame", "x_m", "y_m", "height_m", "score"]
    assert detections.score.min() < 0 < detections.score.max()
    assert (tracks.groupby("track_id").static.nunique() == 1).all()
    info = json.loads((tmp_path / "out/shop/run.json").read_text())
    facts = [info[key] for key in ("format_version", "input", "backend", "frames_read", "gaps", "finished")]
    assert facts == [1, str(shop), "cpu", 36, [], True]
    assert info["config"]["tracker"]["max_gap_s"] == 5
    figures = json.loads(cli("evaluate", "out/shop", "--truth", shop / "truth.csv", "--json").out)
    assert figures["tracks"]["mota"] > 0.9


def test_the_python_loop_gives_the_rows_of_the_run(shop, tmp_path):
    pipeline = rgbdgpu.Pipeline(shop)
    rows = [(frame.frame, person.track_id, person.x_m) for frame in pipeline for person in frame.people]
    saved = pipeline.save(tmp_path).tracks()[["frame", "track_id", "x_m"]]
    pd.testing.assert_frame_equal(pd.DataFrame(rows, columns=saved.columns), saved, check_dtype=False, atol=1e-5)


def test_settings_load_inside_another_hydra_app(tmp_path):
    (tmp_path / "own.yaml").write_text("shop: north\n")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert rgbdgpu.load_settings("tracker=paper").tracker.gate_m == 0.6
        assert hydra.compose("own").shop == "north"


def test_an_earlier_run_is_skipped_or_kept_unless_overwritten(cli, shop_copy, tmp_path):
    command, table = ("track", shop_copy, "-o", tmp_path / "out"), tmp_path / "out/shop/tracks.parquet"
    cli(*command)
    written = table.stat().st_mtime_ns
    assert "already tracked" in cli(*command).out
    assert "with other settings" in cli(*command, "tracker=paper").err
    shutil.copy(shop_copy / "depth/000000.png", shop_copy / "depth/000001.png")
    assert "the recording, the site or the model changed" in cli(*command).err
    assert table.stat().st_mtime_ns == written
    assert cli(*command, "--overwrite").code == 0
    assert table.stat().st_mtime_ns != written


def test_a_recording_without_colour_or_people_is_tracked(cli, tmp_path):
    empty = "simulate.people=0", "simulate.color=false", "simulate.duration_s=0.4"
    assert cli("simulate", "-o", tmp_path / "a=b (1), ü", *empty).code == 0
    assert "0 moving" in cli("track", tmp_path / "a=b (1), ü", "-o", tmp_path / "out").out
    assert cli("export", tmp_path / "out" / "a=b (1), ü", "-o", tmp_path / "tracks.csv").code == 0
    assert "track_id" in pd.read_csv(tmp_path / "tracks.csv")


def test_calibrate_makes_the_site_that_track_then_uses(cli, shop_copy, tmp_path):
    (shop_copy / "site.yaml").write_text("area: [[-9, 0], [9, 0], [9, 3], [-9, 3]]\n")
    outcome = cli("calibrate", shop_copy, "-o", shop_copy / "site.yaml", "--picture", tmp_path / "check.png")
    assert all(word in outcome.out for word in ("height 2.", "down", "roll", "residual"))
    pose = read_site(shop_copy / "site.yaml").camera
    assert (pose.height_m, pose.down_deg) == (pytest.approx(2.6, abs=0.06), pytest.approx(30, abs=1.5))
    assert cv2.imread(str(tmp_path / "check.png")).std() > 20
    assert "from the site" in cli("track", shop_copy, "-o", tmp_path / "out").out
    assert 1 < rgbdgpu.Run(tmp_path / "out/shop").detections().y_m.max() <= 3


def test_demo_ends_with_a_video_and_a_report_and_can_run_again(cli, tmp_path):
    with patch("rgbdgpu.simulate.recording.write_yaml", side_effect=KeyboardInterrupt):
        assert cli("demo", "-o", tmp_path, "simulate.duration_s=2", "simulate.fps=5").code == 130
    (mine := tmp_path / "shop" / "depth" / "notes.txt").write_text("mine")
    assert "is not an empty folder" in cli("demo", "-o", tmp_path, "simulate.duration_s=2", "simulate.fps=5").err
    mine.unlink()
    for _ in range(2):
        outcome = cli("demo", "-o", tmp_path, "simulate.duration_s=2", "simulate.fps=5")
        assert (outcome.code, "MOTA" in outcome.out) == (0, True)
    with av.open(tmp_path / "demo.mp4") as video:
        assert len(list(video.decode(video=0))) == 10
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(words in page for words in ("<dt>Visitors", "<bdi>checkout", "<bdi>shelves", "09:00:00 to 09:00:02"))


def test_demo_replaces_no_report_but_its_own(cli, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "report.html exists" in cli("demo", "-o", tmp_path).err
    assert (tmp_path / "report.html").read_text() == "mine"


def test_bench_times_every_stage(cli, shop, monkeypatch):
    for name, value in {"_FRAMES": 4, "_ROUNDS": 1, "_CROWD_FRAMES": 30, "_HOG_FRAMES": 1}.items():
        monkeypatch.setattr(f"rgbdgpu.bench.{name}", value)
    outcome = cli("bench", shop)
    assert all(
        row in outcome.out for row in ("shape_histogram", "track ten people", "as fast as HOG", "decoding alone")
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["track", "{tmp}/gone", "-o", "{tmp}/out"], "gone: no such"),
        (["track", "{shop}", "-o", "{shop}/out"], "into the recording"),
        (["track", "{shop}", "-o", "{shop}/.."], "into the recording"),
        (["track", "{shop}", "-o", "{shop}/../../../../../../../../dev/null/out"], "Not a directory"),
        (["track", "{shop}", "-o", "{tmp}/out", "--site", "{tmp}/gone.yaml"], "gone.yaml: no such file"),
        (
            ["track", "{shop}", "-o", "{tmp}/out", "--model", "{tmp}/a (1), ${{b}}'.json"],
            "a (1), ${b}'.json: no such file",
        ),
        (["track", "{shop}", "-o", "{tmp}/out", "tracker.max_gap=3"], "did you mean tracker.max_gap_s?"),
        (
            ["track", "{shop}", "-o", "{tmp}/out", "tracker.max_gap_s=long"],
            "tracker.max_gap_s: Input should be a valid number",
        ),
        (["track", "{shop}", "-o", "{tmp}/out", "tracker.max_gap_s=-1"], "greater than or equal to 0"),
        (["track", "{shop}", "-o", "{tmp}/out", "tracker.max_gap_s=1,2"], "-m"),
        (["track", "{shop}", "-o", "{tmp}/out", "tracker=papers"], "choose default or paper"),
        (["track", "{shop}", "-o", "{tmp}/out", "backend=gpu"], "'auto', 'cuda' or 'cpu'"),
        (["track", "{shop}", "-o", "{tmp}/out", "backend=cpu", "classifier=cuml"], "needs the CUDA backend"),
        (["track", "{shop}", "-o", "{tmp}/out", "--sight", "x"], "unknown option --sight"),
        (["track", "-o", "{tmp}/out"], "RECORDING is missing"),
        (["calibrate", "{shop}", "-o", "{shop}/camera.yaml"], "into the recording"),
        (["evaluate", "{tmp}", "--truth", "{shop}/truth.csv"], "not a run"),
        (["track", "{shop}/depth", "-o", "{tmp}/out"], "give that folder"),
        (["track", "{shop}", "-o", "{tmp}/out", "tracker.min_score", "=", "1"], "with no spaces"),
        (["calibrate", "{shop}", "-o", "{tmp}/a.png", "--picture", "{tmp}/a.png"], "end the name with .yaml"),
        (["simulate", "-o", "{shop}"], "not an empty folder"),
        (["train", "-o", "{shop}/../shop"], "into the recording"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_nothing(cli, shop, tmp_path, words, cause):
    outcome = cli(*(word.format(tmp=tmp_path, shop=shop) for word in words))
    assert outcome.code != 0
    assert cause in outcome.err
    assert len(outcome.err.splitlines()) <= 3
    assert not list(tmp_path.glob("*/*"))


def test_no_output_replaces_a_file_unasked_or_a_recording_at_all(cli, shop, tmp_path):
    run, mkv = tmp_path / "out/shop", tmp_path / "shop.mkv"
    cli("track", shop, "-o", run.parent)
    cli("simulate", "-o", mkv, "simulate.duration_s=0.1", "simulate.people=0")
    for name, command in {
        "mine.csv": ("export", run, "-o"),
        "mine.png": ("evaluate", run, "--truth", shop / "truth.csv", "--curve"),
        "mine.jpg": ("calibrate", shop, "-o", tmp_path / "site.yaml", "--picture"),
        "mine.mp4": ("render", run, "-o"),
        "mine.json": ("train", "-o"),
    }.items():
        (tmp_path / name).write_text("mine")
        assert "--overwrite" in cli(*command, tmp_path / name).err
        assert (tmp_path / name).read_text() == "mine"
        assert "is a recording" in cli(*command, mkv, "--overwrite").err
    assert len(rgbdgpu.open_recording(mkv)) == 2


def test_the_site_file_is_named(cli, shop_copy, tmp_path):
    one_polygon = "exclusions: [[-9, 4], [9, 4], [9, 9], [-9, 9]]"
    (shop_copy / "Site.yml").write_text(f"camera: {{height_m: 2.6, down_deg: 29}}\n{one_polygon}")
    outcome = cli("track", shop_copy, "-o", tmp_path / "out")
    assert "Site.yml" in outcome.out
    assert rgbdgpu.Run(tmp_path / "out/shop").detections().y_m.max() < 4


@pytest.mark.parametrize("name", ["azure-kinect.mkv", "realsense.bag"])
def test_a_near_wall_is_no_floor(cli, shared, tmp_path, name):
    assert "cannot find the floor" in cli("calibrate", shared / "data/formats" / name, "-o", tmp_path / "site.yaml").err


def test_a_pose_that_the_depth_contradicts_is_refused(cli, shop, tmp_path):
    (tmp_path / "site.yaml").write_text("camera: {height_m: 1.2, down_deg: 30}")
    assert "footage shows" in cli("track", shop, "-o", tmp_path / "out", "--site", tmp_path / "site.yaml").err


@pytest.mark.parametrize(
    ("environment", "setting", "cause"),
    [
        ({"PATH": "", "CXX": ""}, "backend=cpu", "needs a C++ compiler"),
        ({"CXX": "false"}, "backend=cpu", "compiler false failed"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "backend=cuda", "use backend=cpu"),
    ],
)
def test_a_missing_processor_is_explained(shop, tmp_path, environment, setting, cause):
    command = [sys.executable, "-m", "rgbdgpu", "track", shop, "-o", tmp_path, setting]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_a_terminal_that_knows_only_ascii_gets_escapes(cli, shop, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert cli("track", shop, "-o", tmp_path).code == 0
    assert rb"\xb0, roll" in terminal.buffer.getvalue()
