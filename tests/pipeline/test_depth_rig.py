import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from rgbdgpu import Pipeline, UserError, evaluate, load_settings
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.core.frames import Detections
from rgbdgpu.detect.fusion import fused
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.simulate.cast import Cast
from rgbdgpu.simulate.rig import DepthRigSimulation, write_rig
from rgbdgpu.simulate.studio import Studio
from tests.pipeline.test_resume import OFTEN, Crash, assert_same, crash_at

SCENE = ("rig=depth", "seed=1", "duration_s=6", "fps=5", "people=5", "fixtures=3")


@pytest.fixture(scope="module")
def filmed(tmp_path_factory, cpu):
    simulation = DepthRigSimulation(load_settings(*(f"simulate.{own}" for own in SCENE)).simulate, cpu)
    write_rig(simulation, folder := tmp_path_factory.mktemp("rigs") / "rig")
    return simulation, folder


@pytest.fixture(scope="module")
def bare(tmp_path_factory, cpu):
    scene = (*SCENE, "fps=1", "duration_s=20", "fixtures=0", "color=false", "sensor=time_of_flight")
    simulation = DepthRigSimulation(load_settings(*(f"simulate.{own}" for own in scene)).simulate, cpu)
    write_rig(simulation, folder := tmp_path_factory.mktemp("rigs") / "bare")
    return folder, poses(folder)


@pytest.fixture
def rig(filmed, tmp_path):
    return shutil.copytree(filmed[1], tmp_path / "rig")


def restated(rig, *cameras):
    write_yaml(rig / "rig.yaml", {"cameras": [{"recording": f"c{n}"} | camera for n, camera in enumerate(cameras)]})
    return rig


def poses(rig):
    return [dict(camera["pose"]) for camera in read_yaml(rig / "rig.yaml")["cameras"]]


def test_two_cameras_give_one_track_a_person_however_their_poses_are_stated(filmed, rig, tmp_path, cpu):
    views, place = filmed[0].views, {key: poses(rig)[0][key] for key in ("x_m", "y_m", "heading_deg")}
    restated(rig, {"pose": place}, views[1].model_dump(mode="json", include={"rotation", "translation_m"}))
    run = Pipeline(rig, backend=cpu).save(tmp_path / "run")
    tracks = evaluate(run, rig / "truth.csv").tracks
    assert (tracks.switches, tracks.found_tracks) == (0, tracks.truth_tracks)
    assert tracks.mota > 0.9
    assert tracks.mean_error_m < 0.07
    assert (run.info.pose_doubt, run.info.gaps, run.info.frames) == (None, (), 30)
    for found, true in zip(run.info.views, views, strict=True):
        assert found.camera_from_world == pytest.approx(true.camera_from_world, abs=0.04)
    heads_m = run.tracks()[["x_m", "y_m", "height_m"]].to_numpy()
    assert np.mean(views[0].sees(heads_m) & views[1].sees(heads_m)) > 0.2


def restate(rig, cpu, *cameras, refine=False):
    """The verdict on the rig with these cameras. Without `refine`, it is that of the check alone."""
    settings = load_settings("calibrate.check=false", f"calibrate.refine={refine}")
    return Pipeline(restated(rig, *cameras), settings, backend=cpu).calibration.verdict


def test_a_pose_that_is_roughly_right_passes(bare, cpu):
    folder, (first, second) = bare
    rough = second | {"x_m": second["x_m"] + 0.15, "heading_deg": second["heading_deg"] + 2}
    verdict = restate(folder, cpu, {"pose": first}, {"pose": rough})
    assert not verdict.contradiction and "to compare" not in verdict.reason


@pytest.mark.parametrize(("key", "error", "refine"), [("y_m", -0.6, False), ("heading_deg", -180, True)])
def test_a_wrong_place_or_heading_is_refused_with_the_right_one(bare, cpu, key, error, refine):
    folder, (first, second) = bare
    restated(folder, {"pose": first}, {"pose": second | {key: second[key] + error}})
    with pytest.raises(UserError, match="camera c1 disagrees with c0") as refusal:
        Pipeline(folder, load_settings(f"calibrate.refine={refine}"), backend=cpu).info()
    told = {key: float(value) for key, value in re.findall(r"(\w+): (-?[\d.]+)", str(refusal.value))}
    assert math.dist((told["x_m"], told["y_m"]), (second["x_m"], second["y_m"])) < 0.25
    assert abs(math.remainder(told["heading_deg"] - second["heading_deg"], 360)) < 3


def test_a_wrong_clock_is_refused_with_the_right_one(bare, cpu):
    folder, (first, second) = bare
    verdict = restate(folder, cpu, {"pose": first}, {"pose": second, "offset_s": 2})
    assert "c1 shows the same people 2.0 s later: add -2.0 to its offset_s" in verdict.contradiction


def test_cameras_that_see_different_people_are_not_refused(bare, tmp_path, cpu):
    folder, (first, second) = shutil.copytree(bare[0], tmp_path / "rig"), bare[1]
    files = sorted((folder / "c1" / "depth").iterdir())
    for file, image in zip(files, [file.read_bytes() for file in files][::-1], strict=True):
        file.write_bytes(image)
    verdict = restate(folder, cpu, {"pose": first}, {"pose": second | {"x_m": 30}})
    assert verdict.state == "unverified" and "to compare c1 with the rest" in verdict.reason


def test_two_real_kinects_pass_unless_they_are_mixed_up(shared, tmp_path, cpu):
    real = shared / "data" / "rgbd" / "two-kinects"
    first, second = (
        {"recording": str(real / name), "pose": place | read_yaml(real / name / "fitted-site.yaml")["camera"]}
        for name, place in zip(("c0", "c1"), poses(real), strict=True)
    )
    assert not restate(tmp_path, cpu, first, second).contradiction
    for camera, place in zip((first, second), poses(real)[::-1], strict=True):
        camera["pose"] |= place
    assert (
        "c0 needs that of c1, c1 needs that of c0" in restate(tmp_path, cpu, first, second, refine=True).contradiction
    )


def test_a_camera_without_a_floor_is_told_to_state_its_pose_in_the_rig(bare, tmp_path, cpu):
    folder = restated(shutil.copytree(bare[0], tmp_path / "rig"), {}, {})
    for file in (folder / "c1/depth").iterdir():
        cv2.imwrite(str(file), np.full_like(cv2.imread(str(file), cv2.IMREAD_UNCHANGED), 2000))
    with pytest.raises(UserError, match=r"camera c1: cannot find the floor: .*`pose: \{x_m: .*height_m.* rig's file"):
        Pipeline(folder, backend=cpu).info()


def test_a_site_of_another_place_is_refused(rig, cpu):
    with pytest.raises(UserError, match="drawn for one depth camera"):
        Pipeline(rig, site=Site(camera=Pose(height_m=2.6, down_deg=30)), backend=cpu)
    with pytest.raises(UserError, match="no camera can see a head"):
        Pipeline(rig, site=Site(area=[(20, 0), (25, 0), (25, 5)]), backend=cpu).info()


def test_a_run_with_a_knock_and_damage_resumes_exactly(filmed, rig, tmp_path, cpu):
    simulation = filmed[0]
    knocked = Studio(replace(simulation.setups[1], pose=Pose(height_m=2.6, down_deg=36, roll_deg=4)), cpu)
    cast = Cast(simulation.actors, lambda xy_m: np.ones(len(xy_m), bool))
    for index in range(14, 30):
        frame = knocked.shoot(cast.at(index / 5), index).frame
        cv2.imwrite(str(rig / f"c1/depth/{index:06}.png"), frame.depth)
        cv2.imwrite(str(rig / f"c1/color/{index:06}.jpg"), frame.load_color())
    for name in ("c0/depth/000004.png", "c0/depth/000020.png", "c1/depth/000020.png", "c0/color/000009.jpg"):
        (rig / name).write_bytes(b"damaged")
    run = Pipeline(rig, load_settings(OFTEN[1]), backend=cpu).save(tmp_path / "unbroken")
    assert [(move.view, move.frame) for move in run.info.moves] == [(1, 14)]
    assert run.info.pose_doubt is None
    assert [(gap.stream, gap.frame) for gap in run.info.gaps] == [("view", 4), ("color", 9), ("camera", 21)]
    assert evaluate(run, rig / "truth.csv").tracks.mean_error_m < 0.08
    pipeline = Pipeline(rig, load_settings(*OFTEN), backend=cpu)
    for frame in (3, 16):
        with pytest.raises(Crash):
            pipeline.save(tmp_path / "run", progress=crash_at(frame))
    assert_same(run, pipeline.save(tmp_path / "run"))


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"pose": {"x_m": 0, "y_m": 0, "heading_deg": 0, "height_m": 2}}, "both height_m and down_deg"),
        ({"pose": {"x_m": 0, "y_m": 0, "heading_deg": 0, "height_m": 260, "down_deg": 30}}, "camera c1: height_m"),
        ({"rotation": np.eye(3).tolist(), "translation_m": [0, 0, 3]}, "camera c1: the pose puts it at z = -3"),
        ({"pose": {"x_m": 0, "y_m": 0, "heading_deg": 0}, "recording": "c0"}, "the same 'recording'"),
        ({"pose": {"x_m": 0, "y_m": 0, "heading_deg": 0}, "offset_s": 60}, "after those before it have ended"),
    ],
)
def test_a_wrong_rig_is_refused(rig, cpu, camera, message):
    with pytest.raises(UserError, match=message):
        Pipeline(restated(rig, {"pose": poses(rig)[0]}, camera), backend=cpu)


def test_open3d_loads_only_for_a_mesh(rig):
    check = "import sys, rgbdgpu; next(iter(rgbdgpu.Pipeline(sys.argv[1]))); sys.exit('open3d' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check, rig], check=False).returncode == 0


def seen(*heads, shade=None):
    """Each head is (x_m, y_m, score)."""
    rows, looks = np.reshape(heads, (-1, 3)), np.zeros((len(heads), 5, 48), np.float32)
    looks[:, 0, shade or 0] = 1
    return Detections(0, 0, rows[:, :2], np.full(len(rows), 1.7), rows[:, 2], None if shade is None else looks)


def test_fusion_keeps_neighbours_apart_and_trusts_the_nearer_camera():
    near = seen((0, 0, 1.0), (0.35, 0, 1.2), (0.05, 0.25, -0.5), shade=3), np.array([0, -2, 2.6])
    far = seen((0.35, 0.2, 1.0), (0, 0.2, 1.5), (3, 3, 0.5)), np.array([0, 7, 2.6])
    found = fused([near, far], 7, 0.7, 0)
    assert found.score.tolist() == [1.5, 1.2, 0.5, -0.5]
    assert found.xy_m == pytest.approx(np.array([(0, 0), (0.35, 0), (3, 3), (0.05, 0.25)]), abs=0.02)
    assert found.appearance[:, 0, 3] == pytest.approx([1, 1, 0, 1])
    assert len(fused([(seen(), near[1]), (seen(), far[1])], 7, 0.7, 0)) == 0
