import errno
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
import pytest

from rgbdgpu import Pipeline, Run, UserError, load_settings, open_recording
from rgbdgpu.detect import Detector
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.pipeline import pipeline
from rgbdgpu.results.evaluation import evaluate
from rgbdgpu.simulate import Simulation
from rgbdgpu.simulate.scene import random_scene

OFTEN = "checkpoint_s=0", "tracker.lag_s=1", "block_frames=2"


class Crash(Exception):
    pass


def crash_at(last):
    def progress(frame):
        if frame >= last:
            raise Crash

    return progress


def assert_same(run, other):
    assert len(run.tracks()) > 50
    pd.testing.assert_frame_equal(run.tracks(), other.tracks(), check_exact=True)
    pd.testing.assert_frame_equal(run.detections(), other.detections(), check_exact=True)
    assert run.info == other.info
    assert sorted(path.name for path in other.path.iterdir()) == ["detections.parquet", "run.json", "tracks.parquet"]


@pytest.fixture
def damaged(shop_copy):
    for name in ("depth/000004.png", "depth/000020.png", "depth/000021.png", "color/000012.jpg", "depth/000035.png"):
        (shop_copy / name).write_bytes(b"damaged")
    return shop_copy


@pytest.mark.parametrize("overrides", [OFTEN, ("checkpoint_s=0", "tracker=paper", "block_frames=1")])
@pytest.mark.parametrize("cached", [False, True])
def test_a_run_that_crashed_twice_equals_an_unbroken_one(damaged, tmp_path, cpu, overrides, cached):
    unbroken = Pipeline(damaged, load_settings(overrides[1]), backend=cpu).save(tmp_path / "unbroken")
    assert [(gap.frame, gap.events) for gap in unbroken.info.gaps] == [(4, 1), (12, 1), (20, 2), (35, 1)]

    def save(progress):
        cache = tmp_path / "cache" if cached else None
        return Pipeline(damaged, load_settings(*overrides), backend=cpu, cache=cache).save(
            tmp_path / "run", False, progress
        )

    for frame in (6, 19):
        with pytest.raises(Crash):
            save(crash_at(frame))
        so_far = Run(tmp_path / "run")
        assert frame - 3 <= so_far.info.frames <= frame + 1
        assert so_far.info.duration_s == pytest.approx(so_far.info.frames / 6)
        assert so_far.tracks()["frame"].max() == so_far.info.frames - 1
        pd.testing.assert_frame_equal(so_far.detections(), unbroken.detections().query(f"frame < {so_far.info.frames}"))
        with pytest.raises(UserError, match="did not finish"):
            evaluate(so_far, damaged / "truth.csv")
    redone = []
    assert_same(unbroken, save(redone.append))
    assert 10 < redone[0] <= 21


def test_kill_9_loses_nothing(shop, tmp_path, cli):
    suicide = (
        "import os, sys, rgbdgpu;"
        "pipeline = rgbdgpu.Pipeline(sys.argv[1], rgbdgpu.load_settings(*sys.argv[3:]));"
        "pipeline.save(sys.argv[2], progress=lambda frame: frame > 15 and os.kill(os.getpid(), 9))"
    )
    killed = subprocess.run([sys.executable, "-c", suicide, shop, tmp_path / "shop", *OFTEN], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert cli("track", shop, "-o", tmp_path, *OFTEN).code == 0
    assert_same(Pipeline(shop, load_settings(OFTEN[1])).save(tmp_path / "unbroken"), Run(tmp_path / "shop"))


@pytest.mark.parametrize("from_the_end", [1, 2, 3, 4, 5, 6, 25])
def test_a_disk_that_fills_at_any_write_loses_nothing(shop, tmp_path, cpu, from_the_end):
    def save(name, fsync):
        with patch("os.fsync", side_effect=fsync) as calls:
            return Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / name), calls.call_count

    unbroken, writes = save("unbroken", None)
    with pytest.raises(OSError, match="No space"):
        save("run", [None] * (writes - from_the_end) + [OSError(errno.ENOSPC, "No space left on device")])
    assert_same(unbroken, save("run", None)[0])


def test_an_unfinished_run_is_not_mixed_with_other_settings(shop, tmp_path, cpu):
    with pytest.raises(Crash):
        Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run", progress=crash_at(10))
    other = Pipeline(shop, load_settings("tracker=paper"), backend=cpu)
    with pytest.raises(UserError, match="an unfinished run with other settings"):
        other.save(tmp_path / "run")
    assert_same(other.save(tmp_path / "alone"), other.save(tmp_path / "run", overwrite=True))


@pytest.mark.parametrize(("block_frames", "threads"), [(1, 1), (5, 3), (64, 2)])
def test_a_run_depends_on_neither_block_size_nor_threads(damaged, tmp_path, cpu, block_frames, threads):
    settings = load_settings("backend=cpu", f"block_frames={block_frames}", f"threads={threads}")
    assert_same(
        Pipeline(damaged, backend=cpu).save(tmp_path / "usual"), Pipeline(damaged, settings).save(tmp_path / "run")
    )


def test_a_run_is_never_resumed_by_other_code(shop, tmp_path, cpu, monkeypatch):
    with pytest.raises(Crash):
        Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run", progress=crash_at(10))
    kernels = shutil.copytree(pipeline.KERNEL_DIR, tmp_path / "kernels")
    (kernels / "hohd.cu").write_text("// changed")
    monkeypatch.setattr(pipeline, "KERNEL_DIR", kernels)
    monkeypatch.setattr(pipeline, "algorithm_version", pipeline.algorithm_version.__wrapped__)
    with pytest.raises(UserError, match="an unfinished run made by another version of rgbdgpu"):
        Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run")


def test_a_run_whose_rows_were_lost_is_not_resumed(shop, tmp_path, cpu):
    with pytest.raises(Crash):
        Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run", progress=crash_at(25))
    shutil.rmtree(tmp_path / "run" / "tracks.parquet")
    with pytest.raises(UserError, match=r"tracks.parquet: damaged.*--overwrite"):
        Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run")


def test_a_run_in_many_parts_resumes_exactly(shop, tmp_path, cpu, monkeypatch):
    unbroken = Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "unbroken")
    monkeypatch.setattr("rgbdgpu.results.parts._ROWS_A_PART", 10)
    with pytest.raises(Crash):
        Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run", progress=crash_at(25))
    assert len(list((tmp_path / "run" / "tracks.parquet").iterdir())) > 3
    assert not pd.read_parquet(tmp_path / "run" / "tracks.parquet").duplicated(["frame", "track_id"]).any()
    assert_same(unbroken, Pipeline(shop, load_settings(*OFTEN), backend=cpu).save(tmp_path / "run"))


def test_only_what_rgbdgpu_wrote_is_deleted(shop, tmp_path, cpu):
    own = [tmp_path / "run" / name for name in ("unfinished/notes.txt", ".1.my.notes", "unfinished/.2024.old.txt")]
    own[0].parent.mkdir(parents=True)
    for path in own:
        path.write_text("mine")
    with pytest.raises(Crash):
        Pipeline(shop, backend=cpu).save(tmp_path / "run", progress=crash_at(0))
    for _ in range(2):
        assert Pipeline(shop, backend=cpu).save(tmp_path / "run", overwrite=True).info.finished
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert sorted(path.name for path in own[0].parent.iterdir()) == [".2024.old.txt", "notes.txt"]


def test_two_processes_cannot_write_one_run(shop, tmp_path, cpu):
    def intrude(frame):
        Pipeline(shop, backend=cpu).save(tmp_path)

    with pytest.raises(UserError, match="being written by another process"):
        Pipeline(shop, backend=cpu).save(tmp_path, progress=intrude)


def test_other_tracker_settings_reuse_detections_and_equal_a_run_alone(shop, tmp_path, cpu):
    Pipeline(shop, backend=cpu, cache=tmp_path / "cache").save(tmp_path / "first")
    settings = load_settings("tracker=paper")
    with patch.object(Detector, "submit", side_effect=AssertionError):
        reused = Pipeline(shop, settings, backend=cpu, cache=tmp_path / "cache").save(tmp_path / "second")
        with pytest.raises(AssertionError):
            list(Pipeline(shop, load_settings("detector.room.bonus=0"), backend=cpu, cache=tmp_path / "cache"))
    assert_same(Pipeline(shop, settings, backend=cpu).save(tmp_path / "alone"), reused)


@pytest.fixture
def knocked(shop_copy, cpu):
    """From frame 14 on, the camera points 6° lower and is rolled by 4°."""
    scene = random_scene(
        load_settings("simulate.seed=1", "simulate.duration_s=6", "simulate.fps=6", "simulate.people=4").simulate
    )
    after = Simulation(
        replace(scene, setup=replace(scene.setup, pose=Pose(height_m=2.6, down_deg=36, roll_deg=4))), cpu
    )
    for index in range(14, len(after)):
        frame = after.shot(index).frame
        cv2.imwrite(str(shop_copy / f"depth/{index:06}.png"), frame.depth)
        cv2.imwrite(str(shop_copy / f"color/{index:06}.jpg"), frame.load_color())
    return shop_copy


def test_positions_stay_right_after_a_knock_and_a_crash(knocked, tmp_path, cpu, cli):
    often = Pipeline(knocked, load_settings(*OFTEN), backend=cpu)
    run = Pipeline(knocked, load_settings(OFTEN[1], "block_frames=9"), backend=cpu).save(tmp_path / "unbroken")
    assert [move.frame for move in run.info.moves] == [14]
    assert run.info.pose.down_deg == pytest.approx(30, abs=1)
    assert evaluate(run, knocked / "truth.csv").tracks.mean_error_m < 0.08
    with pytest.raises(Crash):
        often.save(tmp_path / "run", progress=crash_at(16))
    assert_same(run, often.save(tmp_path / "run"))
    assert cli("render", run.path, "-o", tmp_path / "video.mp4").code == 0


def test_a_camera_that_cannot_be_located_gives_unobserved_time(shop_copy, tmp_path, cli):
    far_wall = np.full_like(next(iter(open_recording(shop_copy))).depth, 7900)
    for index in range(20, 36):
        cv2.imwrite(str(shop_copy / f"depth/{index:06}.png"), far_wall)
    outcome = cli("track", shop_copy, "-o", tmp_path / "out", "--site", shop_copy / "true-site.yaml")
    run = Run(tmp_path / "out" / "shop")
    assert "the camera has moved" in outcome.out
    assert [(gap.stream, gap.last_frame) for gap in run.info.gaps] == [("camera", 35)]
    assert run.info.frames_read == run.info.gaps[0].frame == 20
