import numpy as np
import pandas as pd
import pedpy
import pytest

from rgbdgpu import Pipeline, load_settings
from rgbdgpu.geometry.pose import transform


@pytest.fixture(scope="module")
def run(shop, tmp_path_factory, cpu):
    settings = load_settings("source.start_time='2026-03-01T09:00:00+01:00'")
    return Pipeline(shop, settings, backend=cpu).save(tmp_path_factory.mktemp("run"))


def test_csv_holds_the_tracks_and_the_wall_clock(cli, run, tmp_path):
    assert cli("export", run.path, "-o", tmp_path / "tracks.csv").code == 0
    table = pd.read_csv(tmp_path / "tracks.csv")
    pd.testing.assert_frame_equal(table.drop(columns="time"), run.tracks(), check_dtype=False, atol=6e-4)
    assert table[table.frame == 9].time.iloc[0] == "2026-03-01T09:00:01.500+01:00"
    assert "--overwrite" in cli("export", run.path, "-o", tmp_path / "tracks.csv").err
    assert "end the name with .csv" in cli("export", run.path, "-o", run.path / "run.json", "--overwrite").err


def test_pedpy_loads_its_format(cli, run, tmp_path):
    cli("export", run.path, "-o", tmp_path / "tracks.txt", "--format", "pedpy", "--moving-only")
    loaded, moving = pedpy.load_trajectory(trajectory_file=tmp_path / "tracks.txt"), run.tracks().query("not static")
    assert loaded.frame_rate == 6
    assert len(moving) > 50
    found = loaded.data[["id", "frame", "x", "y"]].sort_values(["frame", "id"])
    np.testing.assert_allclose(found, moving[["track_id", "frame", "x_m", "y_m"]], atol=6e-4)


def test_motchallenge_counts_from_one_and_its_boxes_hold_the_heads(cli, run, tmp_path):
    cli("export", run.path, "-o", tmp_path / "tracks.txt", "--format", "mot")
    frame, track_id, left, top, width, height, _, x_m, y_m, _ = np.loadtxt(tmp_path / "tracks.txt", delimiter=",").T
    tracks, lens = run.tracks(), run.info.camera.color_lens
    np.testing.assert_allclose(
        np.c_[frame - 1, track_id, x_m, y_m], tracks[["frame", "track_id", "x_m", "y_m"]], atol=6e-4
    )
    heads_m = np.c_[x_m, y_m, tracks.height_m - 0.11]
    u, v = lens.project(transform(lens.color_from_depth @ run.info.pose.camera_from_world, heads_m)).T
    shown = (u > 1) & (u < 638) & (v > 1) & (v < 478)
    assert ((left - 1 < u) & (u < left + width) & (top - 1 < v) & (v < top + height))[shown].all()
    assert 1.5 < np.median(height / width) < 4


def test_unobserved_time_is_exported_too(cli, run, shop_copy, tmp_path):
    for index in (10, 11, 12):
        (shop_copy / f"depth/{index:06}.png").write_bytes(b"")
    assert "0.5 s" in cli("track", shop_copy, "-o", tmp_path / "out").out
    assert "tracks.gaps.csv" in cli("export", tmp_path / "out/shop", "-o", tmp_path / "tracks.csv").out
    assert pd.read_csv(tmp_path / "tracks.gaps.csv")[["frame", "duration_s"]].to_numpy().tolist() == [[10, 0.5]]
    cli("export", run.path, "-o", tmp_path / "tracks.csv", "--overwrite")
    assert not (tmp_path / "tracks.gaps.csv").exists()
