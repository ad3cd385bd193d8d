import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pandas as pd
import pytest

from rgbdgpu import Pipeline, Run, analyze, load_settings, open_recording
from rgbdgpu.core.errors import UserError
from rgbdgpu.results.run import read_info
from rgbdgpu.results.store import CheckpointFile
from rgbdgpu.simulate import MkvWriter, Simulation
from tests.calibrate.walker_scenes import KINDS, is_near, mistyped, small

CUTS = {"2026-03-02_09-00-10": (0, 14), "2026-03-02_09-00-12": (14, 25), "2026-03-02_09-00-14": (25, 36)}
# It holds the file open, as a recorder does, until it is told to finish.
RECORDER = """
import sys
data = open(sys.argv[1], "rb").read()
with open(sys.argv[2], "wb", buffering=0) as file:
    file.write(data[: len(data) // 2])
    print(flush=True)
    sys.stdin.read()
    file.write(data[len(data) // 2 :])
"""


def add_part(shop, day, name, span):
    for images in ("depth", "color"):
        (day / name / images).mkdir(parents=True, exist_ok=True)
        for file in sorted((shop / images).iterdir())[slice(*span)]:
            (day / name / images / file.name).hardlink_to(file)
        os.utime(day / name / images, (1e9, 1e9))
    shutil.copy(shop / "camera.yaml", day / name)


@pytest.fixture
def day(shop, tmp_path):
    for name, span in CUTS.items():
        add_part(shop, tmp_path / "day", name, span)
    return tmp_path / "day"


@pytest.fixture(scope="module")
def uncut(shop, tmp_path_factory):
    return Pipeline(shop).save(tmp_path_factory.mktemp("uncut") / "shop")


@pytest.fixture(scope="module")
def kinect(cpu, tmp_path_factory):
    """A folder with whole.mkv, the same as 0.mkv to 2.mkv, and the true site. Gives it and the uncut run."""
    folder, start = tmp_path_factory.mktemp("kinect"), datetime(2026, 3, 2, 8, tzinfo=UTC)
    chosen = ("seed=1", "duration_s=5", "fps=6", "people=4", "sensor=azure_kinect")
    simulation = Simulation(load_settings(*(f"simulate.{own}" for own in chosen)).simulate, cpu)
    frames = [simulation.shot(index).frame for index in range(30)]
    images = [(frame.depth, cv2.imencode(".jpg", frame.load_color())[1].tobytes()) for frame in frames]
    for name, first, end in (("whole", 0, 30), (0, 0, 11), (1, 11, 20), (2, 20, 30)):
        tags = {"K4A_START_OFFSET_NS": str(10**15 + 1000 * round(1e6 * first / 6))}
        with MkvWriter(
            folder / f"{name}.mkv", simulation.camera, start + timedelta(seconds=first // 6), tags=tags
        ) as mkv:
            for index in range(first, end):
                mkv.write((round(1e6 * index / 6) - round(1e6 * first / 6)) / 1e6, *images[index])
    (folder / "pose.yaml").write_text(f"camera: {simulation.pose.model_dump()}")
    return folder, Pipeline(folder / "whole.mkv", site=folder / "pose.yaml").save(folder / "uncut")


def assert_same(path, uncut):
    run = Run(path)
    assert run.info.finished and len(run.tracks()) > 30 and not run.info.gaps
    pd.testing.assert_frame_equal(run.tracks(), uncut.tracks(), check_exact=True)
    pd.testing.assert_frame_equal(run.detections(), uncut.detections(), check_exact=True)


def test_a_series_has_the_floor_and_the_tracks_of_the_uncut_footage(cli, day, uncut, tmp_path):
    (site := tmp_path / "zone.yaml").write_text("time_zone: Asia/Tokyo")
    done = cli("track", day, "-o", tmp_path / "out", "--site", site)
    assert done.code == 0 and "3 recordings" in done.out and "this computer" not in done.out
    assert_same(tmp_path / "out/day", uncut)
    assert read_info(tmp_path / "out/day").start_time.isoformat() == "2026-03-02T09:00:10+09:00"
    assert "already tracked" in cli("track", day, "-o", tmp_path / "out", "--site", site).out


def test_an_interrupted_series_resumes(day, uncut, tmp_path):
    def interrupt(frame):
        if frame > 20:
            raise KeyboardInterrupt

    settings, frames = load_settings("checkpoint_s=1"), []
    with pytest.raises(KeyboardInterrupt):
        Pipeline(day, settings).save(tmp_path / "run", progress=interrupt)
    Pipeline(day, settings).save(tmp_path / "run", progress=frames.append)
    assert_same(tmp_path / "run", uncut)


def test_a_series_that_has_grown_carries_on(cli, shop, uncut, tmp_path):
    """First its last folder gains images, and then another folder comes."""
    day, site, (first, second, third) = tmp_path / "day", uncut.info.site, CUTS
    add_part(shop, day, first, CUTS[first])
    for name, span in ((second, (14, 20)), (second, (20, 25)), (third, CUTS[third])):
        add_part(shop, day, name, span)
        frames = []
        run = Pipeline(day, load_settings("checkpoint_s=1"), site).save(tmp_path / "run", progress=frames.append)
        assert run.info.finished and run.info.frames_read == span[1] and (span[0] == 14 or frames[0] >= span[0])
    assert_same(tmp_path / "run", uncut)
    shutil.rmtree(day / second)
    with pytest.raises(UserError, match="--overwrite"):
        Pipeline(day, site=site).save(tmp_path / "run")


def opens_empty(day, camera, depths):
    """The series after its first part, in which nobody moves, and after its second."""
    for name, images in zip(CUTS, ([np.max(depths, axis=0)] * round(2 * camera.fps), depths), strict=False):
        (day / name / "depth").mkdir(parents=True)
        (day / name / "camera.yaml").write_text(camera.model_dump_json(include={"depth", "fps"}))
        for index, depth in enumerate(images):
            cv2.imwrite(str(day / name / f"depth/{index:04}.png"), depth)
        os.utime(day / name / "depth", (1e9, 1e9))
        yield day


def test_a_series_that_opens_empty_is_refused_once_people_contradict_it(shop, tmp_path):
    recording = open_recording(shop)
    day = opens_empty(tmp_path / "day", mistyped(recording.camera, unit=1.25), [frame.depth for frame in recording])
    assert Pipeline(next(day)).save(tmp_path / "run").info.verdict.state == "unverified"
    with pytest.raises(UserError, match="unit_m is probably"):
        Pipeline(next(day)).save(tmp_path / "run")
    assert Run(tmp_path / "run").info.frames_read == 12


@pytest.mark.parametrize("kind", ["shop", "wall"])
def test_a_series_that_opens_empty_gets_the_floor_that_its_people_walk_on(cpu, tmp_path, kind):
    simulation = Simulation(small(KINDS[kind](0)), cpu)
    day = opens_empty(tmp_path / "day", simulation.camera, [shot.frame.depth for shot in simulation])
    first = Pipeline(next(day)).save(tmp_path / "run").info
    assert first.verdict.state == "unverified" and is_near(first.pose, simulation.pose) == (kind == "shop")
    grown = Pipeline(next(day)).save(tmp_path / "run").info
    assert grown.verdict.state == "verified" and is_near(grown.pose, simulation.pose) and grown.moving_tracks
    assert (grown.pose == first.pose) == (kind == "shop")


def test_a_finished_series_shows_its_room_only_to_whoever_has_the_footage(cli, shop, day, uncut, tmp_path):
    last, run = max(CUTS), tmp_path / "out/day"
    (day / last).rename(tmp_path / last)
    assert cli("track", day, "-o", run.parent).code == 0
    assert not any(b"depth_mm" in file.read_bytes() for file in run.iterdir())
    assert b"depth_mm" in CheckpointFile(run, next(iter(open_recording(shop))).depth.tobytes()).read()
    (tmp_path / last).rename(day / last)
    shutil.copytree(run, tmp_path / "without/day", ignore=shutil.ignore_patterns("checkpoint.*"))
    assert "carried on" in cli("track", day, "-o", run.parent).out
    assert "carried on" not in cli("track", day, "-o", tmp_path / "without").out
    assert_same(tmp_path / "without/day", uncut)


def test_a_part_that_is_being_written_waits_for_the_next_time(cli, kinect, tmp_path):
    (folder, uncut), day, out = kinect, tmp_path / "day", tmp_path / "out"
    day.mkdir()
    for name in ("0.mkv", "1.mkv"):
        shutil.copy(folder / name, day)
    words, pipes = ("-o", out, "--site", folder / "pose.yaml"), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RECORDER, folder / "2.mkv", day / "2.mkv"], **pipes) as recorder:
        recorder.stdout.readline()
        assert "not yet whole: 2.mkv" in cli("track", day, *words).out
        assert "still being written" in cli("track", day / "2.mkv", *words).out
        assert not read_info(out / "day").finished and not read_info(out / "2").finished
    assert cli("track", day, *words).code == cli("track", day / "2.mkv", *words).code == 0
    assert_same(out / "day", uncut)
    assert Run(out / "2").info.finished and Run(out / "2").info.frames_read == 10


def test_a_last_file_that_was_cut_off_and_is_completed_carries_on(kinect, tmp_path):
    (folder, uncut), day = kinect, tmp_path / "day"
    day.mkdir()
    for name in ("0.mkv", "1.mkv"):
        shutil.copy(folder / name, day)
    os.truncate(day / "1.mkv", 4_000_000)
    os.utime(day / "1.mkv", (1e9, 1e9))
    run = Pipeline(day, site=folder / "pose.yaml").save(tmp_path / "run")
    assert run.info.finished and [gap.kind for gap in run.info.gaps] == ["ended"]
    for name in ("1.mkv", "2.mkv"):
        shutil.copy(folder / name, day)
    Pipeline(day, site=folder / "pose.yaml").save(tmp_path / "run")
    assert_same(tmp_path / "run", uncut)


def test_parts_tracked_one_by_one_are_joined_by_the_report(cli, day, uncut, tmp_path):
    refused = cli("track", *sorted(day.iterdir()), "-o", day / "runs", "source.start_time=2026-03-02T09:00:00Z")
    assert refused.code == 1 and "source.start_time" in refused.err and "series" in refused.err
    runs = [Pipeline(part).save(day / "runs" / part.name) for part in sorted(day.iterdir())]
    visitors = len(analyze(uncut).table("people"))
    assert sum(run.info.moving_tracks for run in runs) > visitors
    assert len(analyze(runs).table("people")) == visitors


def test_other_commands_take_a_series_and_write_only_its_site_into_it(cli, shop, day, tmp_path):
    out = tmp_path / "out"
    assert cli("calibrate", day, "-o", day / "site.yaml").code == 0
    assert "this computer's time zone" in cli("track", day, "-o", out).out
    assert cli("render", out / "day", "-o", tmp_path / "day.mp4").code == 0
    for words in (("track", day), ("render", out / "day"), ("live", "--replay", day), ("calibrate", day)):
        assert "written into the recording" in cli(*words, "-o", day / "x.yaml").err
    shutil.copy(shop / "truth.csv", day)
    swept = cli("track", day, "-o", tmp_path / "sweep", "-m", "tracker.lag_s=2,3", "batch.workers=1")
    assert swept.code == 0 and f"truth: {day}/truth.csv" in swept.out
    assert len(list(day.iterdir())) == 5
