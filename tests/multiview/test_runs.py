"""Colour rigs through the command line and the pipeline."""

import json

import pandas as pd
import pytest

from rgbdgpu import Pipeline, Run, evaluate, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.simulate.rig import ColorRigSimulation, write_rig


@pytest.fixture(scope="module")
def three(tmp_path_factory, cpu):
    folder = tmp_path_factory.mktemp("rigs") / "three"
    write_rig(ColorRigSimulation(load_settings("simulate.scene=osawa_three", "simulate.fps=6").simulate, cpu), folder)
    return folder


@pytest.fixture(scope="module")
def plain(three, tmp_path_factory):
    return Pipeline(three).save(tmp_path_factory.mktemp("out") / "three")


def test_three_people_keep_their_ids_and_the_mesh_finds_them_behind_the_shelf(cli, three, plain, tmp_path):
    code, out, _ = cli("track", three, "-o", tmp_path, "--site", three / "true-site.yaml")
    assert code == 0 and "2 cameras" in out and "3 moving, 0 static" in out
    meshed, bare = (evaluate(run, three / "truth.csv").tracks for run in (Run(tmp_path / "three"), plain))
    assert meshed.switches == 0 and meshed.mota > 0.95 and meshed.mean_error_m < 0.09
    assert bare.mota > 0.75 and meshed.misses < bare.misses


def test_a_tracker_setting_that_is_given_takes_effect_and_is_recorded(three, plain, tmp_path):
    run = Pipeline(three, load_settings("tracker.position_noise_m=0.4")).save(tmp_path / "run")
    assert [own.info.config["tracker"]["position_noise_m"] for own in (plain, run)] == [0.125, 0.4]
    assert not run.tracks()["x_m"].equals(plain.tracks()["x_m"])
    assert run.info.visibility == Pipeline(three).front_end.visibility(None, ())


def test_a_run_that_is_broken_off_carries_on_to_the_same_tables(three, plain, tmp_path):
    def stop(frame):
        if frame > 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Pipeline(three, load_settings("checkpoint_s=0.2", "threads=1")).save(tmp_path / "run", progress=stop)
    frames = []
    resumed = Pipeline(three).save(tmp_path / "run", progress=frames.append)
    assert frames[0] > 0
    pd.testing.assert_frame_equal(resumed.tracks(), plain.tracks(), check_exact=True)
    pd.testing.assert_frame_equal(resumed.detections(), plain.detections(), check_exact=True)


def test_a_sweep_s_job_equals_the_job_alone(cli, three, plain, tmp_path):
    code, out, _ = cli("track", three, "-o", tmp_path, "-m", "tracker.max_gap_s=1,30")
    assert code == 0 and "hota" in out.lower()
    (job,) = [
        p.parent for p in tmp_path.glob("*/*/run.json") if json.loads(p.read_text())["config"] == plain.info.config
    ]
    pd.testing.assert_frame_equal(Run(job).tracks(), plain.tracks(), check_exact=True)


def swapped(rig):
    first, second = rig["cameras"]
    first["frames"], second["frames"] = second["frames"], first["frames"]


def late(rig):
    rig["cameras"][1]["offset_s"] = 1.5


def hurried(rig):
    rig["fps"] = 30


def in_other_unit(rig):
    for camera in rig["cameras"]:
        camera["translation_m"] = [10 * at for at in camera["translation_m"]]


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (swapped, "c1 needs that of c0, c0 needs that of c1"),
        (late, r"c1 shows the same people 1\.[357] s later"),
        (hurried, r"fps is not 30, but roughly [56]\.\d"),
        (in_other_unit, r"camera c0 hangs 26.3 m high .* makes people 1[6-8]\.\d m tall; correct its unit"),
    ],
)
def test_a_rig_that_its_people_contradict_is_refused_with_the_cause(three, plain, tmp_path, fault, told):
    rig = read_yaml(three / "rig.yaml")
    rig["cameras"] = [camera | {"frames": str(three / camera["frames"])} for camera in rig["cameras"]]
    fault(rig)
    write_yaml(tmp_path / "rig.yaml", rig)
    with pytest.raises(UserError, match=told):
        Pipeline(tmp_path).info()
    assert plain.info.verdict.state == "verified"


def test_a_depth_camera_s_site_is_refused(cli, three, shop, tmp_path):
    code, _, errors = cli("track", three, "-o", tmp_path, "--site", shop / "true-site.yaml")
    assert code == 1 and "drawn for one depth camera" in errors


def test_terrace(cli, shared, tmp_path):
    terrace = shared / "data" / "multiview" / "terrace"
    assert cli("track", terrace, "-o", tmp_path).code == 0
    tracks = evaluate(Run(tmp_path / "terrace"), terrace / "truth.csv").tracks
    assert tracks.mota >= 0.93 and tracks.idf1 >= 0.9 and Run(tmp_path / "terrace").info.verdict.state == "verified"


def test_terrace_with_its_calibrations_shifted_is_refused(cli, shared, tmp_path):
    terrace = shared / "data" / "multiview" / "terrace"
    cameras = [{"frames": f"{terrace}/c{n}", "calibration": f"{terrace}/c{(n + 1) % 4}.xml"} for n in range(4)]
    write_yaml(tmp_path / "rig" / "rig.yaml", {"times": str(terrace / "times.txt"), "cameras": cameras})
    code, _, errors = cli("track", tmp_path / "rig", "-o", tmp_path / "out")
    assert code == 1 and "c0 needs that of c3, c1 needs that of c0, c2 needs that of c1, c3 needs that of c2" in errors
