"""People as the ruler: what they contradict is refused by its name, and good footage never is."""

import json
import shutil
from functools import cache

import numpy as np
import pytest

from rgbdgpu import ArraySource, Pipeline, Run, UserError, load_settings, open_recording
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.compute import open_backend
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.simulate import Simulation
from tests.calibrate.walker_scenes import KINDS, is_near, mistyped, small

SETTINGS = load_settings()
LAB = Pose(height_m=2.37, down_deg=27.5, roll_deg=13.25)


@cache
def filmed(kind, seed):
    simulation = Simulation(small(KINDS[kind](seed)), open_backend("cpu"))
    return simulation.camera, [shot.frame.depth for shot in simulation], simulation.pose


def settle(source, stated=None):
    return Survey(source, SETTINGS.calibrate, SETTINGS.watch).settle(stated, "site.yaml")


@pytest.fixture(scope="module")
def arrays(shop):
    recording = open_recording(shop)
    return recording.camera, [frame.depth for frame in recording], read_site(shop / "true-site.yaml").camera


@pytest.mark.parametrize("kind", ["empty", "children", "tall", "runners", "dawdlers", "trolleys", "things"])
def test_unusual_footage_is_not_refused(kind):
    camera, depths, pose = filmed(kind, 3)
    survey = Survey(ArraySource(camera, depths), SETTINGS.calibrate, SETTINGS.watch)
    found, stated = (survey.settle(own, "site.yaml") for own in (None, pose))
    assert is_near(found.pose, pose)
    assert not found.verdict.contradiction
    assert not stated.verdict.contradiction
    if kind in ("empty", "things", "children", "runners"):
        assert found.verdict.state == "unverified"


@pytest.mark.parametrize("seed", [100, 589, 787, 1335], ids=["door", "table", "rows of goods", "upside down"])
def test_things_that_move_are_not_taken_for_people(seed, cpu):
    simulation = Simulation(KINDS["things"](seed), cpu)
    source = ArraySource(simulation.camera, [shot.frame.depth for shot in simulation])
    assert settle(source, simulation.pose).verdict.state == "unverified"


@pytest.mark.parametrize(
    ("focal_px", "cause"),
    [({"fx": 28.7}, "fx = 28.7 and fy = .* are far apart"), ({"fx": 58, "fy": 45}, "give a view 141° wide")],
)
def test_a_lens_that_no_camera_has_is_refused_with_nobody_in_view(cpu, focal_px, cause):
    camera, depths, _ = filmed("empty", 3)
    source = ArraySource(camera.replace(depth=camera.depth.replace(**focal_px)), depths[:3])
    with pytest.raises(UserError, match=cause):
        Pipeline(source, backend=cpu).info()


def test_a_wall_on_which_nobody_stands_is_not_offered_as_the_floor():
    camera, depths, _ = filmed("wall", 3012)
    with pytest.raises(UserError, match=r"\{height_m: \.\., .* from head to foot"):
        settle(ArraySource(camera, depths))


def test_a_slow_pace_contradicts_the_frame_rate_only_if_it_lasts(arrays):
    camera, depths, _ = arrays
    brief, lasting = (settle(ArraySource(mistyped(camera, fps=1 / 6), own)).verdict for own in (depths[-24:], depths))
    assert "move at 0.1" in brief.reason or "move at 0.2" in brief.reason
    assert (brief.state, lasting.state) == ("unverified", "contradicted")


@pytest.mark.parametrize(("kind", "seed"), [("wall", 0), ("wall", 1), ("low", 0), ("low", 2)])
def test_people_show_a_floor_that_the_planes_do_not(kind, seed):
    camera, depths, pose = filmed(kind, seed)
    found = settle(ArraySource(camera, depths))
    assert is_near(found.pose, pose)
    assert found.verdict.state == settle(ArraySource(camera, depths), pose).verdict.state == "verified"


def test_a_wall_does_not_win_when_somebody_passes_only_once_in_a_long_time():
    camera, depths, pose = filmed("wall", 0)
    empty = np.max(depths, axis=0)
    assert is_near(settle(ArraySource(camera, [empty] * 1030 + depths + [empty] * 900)).pose, pose)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"unit": 2}, "unit_m is probably 0.001, not 0.002"),
        ({"unit": 0.5}, "unit_m is probably 0.001, not 0.0005"),
        ({"unit": 1.25}, "unit_m is probably 0.001, not 0.00125"),
        ({"focal": 0.62}, r"the focal length \(fx, fy\) is about 5\d\d, not 356"),
        ({"focal": 1.6}, r"the focal length \(fx, fy\) is about [56]\d\d, not 920"),
        ({"fps": 10}, r"fps is about [5-9]\b.*, not 60"),
        ({"fps": 1 / 6}, r"fps is about [5-9]\b.*, not 1\b"),
    ],
)
@pytest.mark.parametrize("is_stated", [False, True])
def test_a_wrong_fact_is_refused_with_its_right_value(arrays, cpu, error, cause, is_stated):
    camera, depths, pose = arrays
    site = Site(camera=pose if is_stated else None)
    with pytest.raises(UserError, match=cause):
        Pipeline(ArraySource(mistyped(camera, **error), depths), site=site, backend=cpu).info()


@pytest.mark.parametrize("change", [{"height_m": 3.2}, {"height_m": 2.2}, {"down_deg": 20}, {"roll_deg": 180}])
def test_a_wrong_pose_is_refused_with_the_measured_one(arrays, change):
    camera, depths, pose = arrays
    verdict = settle(ArraySource(camera, depths), pose.replace(**change)).verdict
    assert "footage shows {height_m: 2.6" in verdict.contradiction
    assert is_near(verdict.measured, pose)


def test_a_pose_by_tape_and_eye_passes(arrays):
    camera, depths, pose = arrays
    assert settle(ArraySource(camera, depths), pose.replace(height_m=2.5, down_deg=32)).verdict.state == "verified"


def test_a_stated_height_tells_a_unit_that_makes_adults_look_like_children(arrays):
    camera, depths, pose = arrays
    source = ArraySource(mistyped(camera, unit=0.8), depths)
    assert "unit_m is probably 0.001, not 0.0008" in settle(source, pose).verdict.contradiction
    assert settle(source).verdict.state == "unverified"


def test_a_refusal_writes_nothing_and_an_override_is_recorded(cli, shop, tmp_path):
    wrong = ("track", shop, "-o", tmp_path, "source.depth_unit_m=0.002")
    code, _, errors = cli(*wrong)
    assert code == 1
    assert "unit_m is probably 0.001" in errors
    assert not list(tmp_path.rglob("*.parquet")) + list(tmp_path.rglob("run.json"))
    assert "CONTRADICTED" in cli(*wrong, "calibrate.check=false").out
    info = json.loads((tmp_path / "shop/run.json").read_text())
    assert (info["verdict"]["state"], info["config"]["calibrate"]["check"]) == ("contradicted", False)


def test_footage_with_nobody_walking_is_tracked_and_said_to_be_unverified(cli, shop_copy, shop, tmp_path):
    still = shop_copy.rename(tmp_path / "still")
    for image in sorted(still.glob("depth/*"))[1:]:
        shutil.copyfile(still / "depth/000000.png", image)
    assert cli("track", still, shop, "-o", tmp_path / "out", "batch.workers=1").code == 0
    assert [Run(tmp_path / "out" / name).info.verdict.state for name in ("still", "shop")] == ["unverified", "verified"]
    assert (tmp_path / "out/summary.csv").read_text("utf-8-sig").count("unverified: too few people") == 1
    assert "unverified" in cli("track", still, "-o", tmp_path / "out").out


@pytest.mark.parametrize("name", ["hall", "cafe", "gym", "two-kinects/c0", "two-kinects/c1"])
def test_real_floors_that_are_barely_seen(shared, name):
    folder = shared / "data/rgbd" / name
    survey = Survey(open_recording(folder), SETTINGS.calibrate, SETTINGS.watch)
    found, stated = (survey.settle(own, "site.yaml") for own in (None, read_site(folder / "fitted-site.yaml").camera))
    assert is_near(found.pose, stated.pose)
    assert not found.verdict.contradiction
    assert not stated.verdict.contradiction


@pytest.mark.parametrize(
    ("error", "pose", "cause"),
    [
        ({}, LAB, None),
        ({"unit": 1.25}, None, "unit_m is probably 0.001"),
        ({"unit": 0.5}, None, "unit_m is probably 0.001"),
        ({"focal": 0.62}, None, r"(fx, fy) is about 5"),
        ({"fps": 7.5}, None, "fps is about"),
        ({}, LAB.replace(height_m=3), "shows {height_m: 2.3"),
    ],
)
def test_real_people_as_the_ruler(shared, error, pose, cause):
    recording = open_recording(shared / "data/rgbd/lab-queue")
    recording.camera = mistyped(recording.camera, **error)
    verdict = settle(ArraySource(recording.camera, [frame.depth for frame in recording]), pose).verdict
    assert cause in verdict.contradiction if cause else verdict.state == "verified"
