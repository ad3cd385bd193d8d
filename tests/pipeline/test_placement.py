"""RGB-D cameras place themselves. The rules are tried on heads that are detected once; the commands, on the files."""

import math
import re
import shutil
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from rgbdgpu import Pipeline, Run, UserError, analyze, evaluate, load_settings
from rgbdgpu.calibrate.rig.placement import RigPlacer, Stated
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import Site
from rgbdgpu.pipeline.front_end import Calibration
from rgbdgpu.pipeline.rig_placement import HeadSampler
from rgbdgpu.simulate.rig import DepthRigSimulation, write_rig
from rgbdgpu.simulate.studio import Studio
from rgbdgpu.sources import open_source

FPS, STARTS_S = 2.5, (1.3, 0.0, 2.8)
SCENE = ("rig=depth", "cameras=3", "seed=3", f"fps={FPS}", "duration_s=24", "people=12", "fixtures=4", "color=false")


@pytest.fixture(scope="module")
def filmed(tmp_path_factory, cpu):
    settings = load_settings(*(f"simulate.{own}" for own in (*SCENE, "sensor=time_of_flight"))).simulate
    simulation = DepthRigSimulation(settings, cpu, STARTS_S)
    write_rig(simulation, folder := tmp_path_factory.mktemp("placement") / "shop")
    return simulation, folder


@pytest.fixture(scope="module")
def true(filmed):
    return [Mount.from_matrix(view.world_from_camera) for view in filmed[0].views]


@pytest.fixture(scope="module")
def heads(filmed, true, cpu):
    """By the true clocks."""
    alone = [Calibration(mounts=(Mount(pose=own.pose),)) for own in true]
    return HeadSampler(open_source(filmed[1]), alone, load_settings(), cpu).heads([0], 1)


def placer(heads, mounts, is_held=False, **options):
    """A mount of None is not stated."""
    stated = [
        Stated(f"c{number}", mount or Mount(pose=own.pose), bool(mount), 0, 1 / FPS, is_held)
        for number, (own, mount) in enumerate(zip(heads, mounts, strict=True))
    ]
    return RigPlacer(stated, heads, **options)


def off(mount, x_m=0.0, turn_deg=0.0):
    return mount.replace(shift_m=(mount.shift_m[0] + x_m, mount.shift_m[1]), turn_deg=mount.turn_deg + turn_deg)


def assert_near(found, true, most_m=0.1, most_deg=1.5):
    assert math.dist(found.shift_m, true.shift_m) < most_m
    assert abs(math.remainder(found.turn_deg - true.turn_deg, 360)) < most_deg


def only(heads, chosen):
    return replace(heads, frame=heads.frame[chosen], place_m=heads.place_m[chosen], height_m=heads.height_m[chosen])


def test_without_any_pose_the_first_cameras_own_frame_is_the_world(heads, true):
    late = [heads[0], heads[1], replace(heads[2], frames_s=heads[2].frames_s + 7.7)]
    first, *rest = placer(late, [None] * 3).placements()
    assert first.mount == Mount(pose=true[0].pose)
    world_from_true = true[0].pose.world_from_camera @ np.linalg.inv(true[0].world_from_camera)
    for found, own in zip(rest, true[1:], strict=True):
        assert_near(found.mount, Mount.from_matrix(world_from_true @ own.world_from_camera))
    assert [own.offset_s for own in rest] == [0, pytest.approx(-7.7, abs=0.05)]


def test_exact_poses_are_kept_and_a_rough_one_is_corrected(heads, true):
    rig = placer(heads, [true[0], off(true[1], 0.5, 9), true[2]])
    first, rough, last = rig.placements()
    assert (first.mount, last.mount, rough.basis, rig.verdict()) == (true[0], true[2], "measured", None)
    assert_near(rough.mount, true[1])


@pytest.mark.parametrize(
    ("camera", "x_m", "options"),
    [(1, 2.0, {}), (0, 2.0, {}), (0, 0.7, {"is_drawn": True}), (2, 0.7, {"is_drawn": True, "is_held": True})],
)
def test_a_wrong_pose_is_refused_with_the_measured_one(heads, true, camera, x_m, options):
    """With a drawing, so is a first camera that would pull the others off it, and a calibrated one that has moved."""
    stated = [off(own, x_m) if number == camera else own for number, own in enumerate(true)]
    rig = placer(heads, stated, **options)
    assert [own.mount for own in rig.placements()] == stated
    reason = rig.verdict().contradiction
    assert reason.startswith(f"camera c{camera} disagrees")
    x_m, y_m, turn_deg = map(float, re.findall(r"\w+: (-?[\d.]+)", reason))
    assert_near(true[camera].replace(shift_m=(x_m, y_m), turn_deg=turn_deg), true[camera])
    mended = replace(rig, replaces_wrong=True)
    assert mended.verdict() is None
    assert_near(mended.placements()[camera].mount, true[camera])


def test_cameras_that_share_nobody_with_the_first_are_parked_together(heads, true):
    apart = [replace(heads[0], frames_s=heads[0].frames_s[-1] - heads[0].frames_s[::-1] + 100), *heads[1:]]
    rig = placer(apart, [true[0], None, None])
    first, one, other = rig.placements()
    assert [(own.is_placed, own.group) for own in (first, one, other)] == [(True, 0), (False, 1), (False, 1)]
    assert math.dist(one.mount.shift_m, other.mount.shift_m) == pytest.approx(
        math.dist(true[1].shift_m, true[2].shift_m), abs=0.1
    )
    reason = rig.verdict().contradiction
    assert "cameras c1, c2 cannot be placed" in reason
    assert "where the view of c1 or c2 overlaps that of c0" in reason

    hung = off(true[1], 20)
    rig = placer(apart, [true[0], hung, None])
    _, one, other = rig.placements()
    assert (one.mount, rig.verdict()) == (hung, None)
    assert_near(other.mount, off(true[2], 20))


def test_other_people_few_people_and_none_are_refused(heads):
    one, other = heads[:2]
    backwards = replace(only(other, slice(None, None, -1)), frame=other.frame.max() - other.frame[::-1])
    for second in (backwards, only(other, other.frame < 4), only(other, other.frame < 0)):
        assert "camera c1 cannot be placed" in placer([one, second], [None, None]).verdict().contradiction


def test_one_straight_path_is_refused_with_the_place_to_walk(heads, true):
    def pacing(own, mount):
        x_m = 4 * np.abs((own.frames_s / 7 + 0.2 * np.sin(own.frames_s / 3)) % 1 - 0.5)
        place_m = mount.from_world(np.column_stack([x_m, 0 * x_m])) @ (1, 1j)
        return replace(own, frame=np.arange(len(x_m)), place_m=place_m, height_m=np.full(len(x_m), 1.7))

    reason = placer([*map(pacing, heads[:2], true)], [None, None]).verdict().contradiction
    assert re.search(r"c0 and c1 seem to share keep to one straight path.* 3\.\d m in front of c0", reason)


def test_calibrate_saves_a_rig_that_tracks_from_another_folder(filmed, true, cli, tmp_path):
    first = f"{{x_m: {true[0].shift_m[0]:.2f}, y_m: {true[0].shift_m[1]:.2f}, heading_deg: {true[0].turn_deg:.1f}}}"
    rig, saved = filmed[1] / "mine.rig.yaml", tmp_path / "placed.yaml"
    rig.write_text(
        text := f"# Mine\ncameras:\n- {{recording: c0, pose: {first}}}\n- recording: c1  # till\n- recording: c2\n"
    )
    for name, message in (
        ("site.yaml", "not read as a rig"),
        ("c1/x.yaml", "into the recording"),
        ("rig.yaml", "exists"),
    ):
        assert message in cli("calibrate", rig, "-o", filmed[1] / name).err
    assert "±" in cli("calibrate", rig, "-o", saved).out
    assert rig.read_text() == text and "# Mine" in saved.read_text() and "# till" in saved.read_text()
    for camera, own, start_s in list(zip(read_yaml(saved)["cameras"], true, STARTS_S, strict=True))[1:]:
        x_m, y_m, heading_deg = camera["pose"].values()
        assert_near(own.replace(shift_m=(x_m, y_m), turn_deg=heading_deg), own)
        assert camera["offset_s"] == pytest.approx(start_s - STARTS_S[0], abs=0.05)
        assert 0.01 < camera["uncertainty"]["position_m"] < 0.2
    assert cli("track", saved, "-o", tmp_path / "out", "calibrate.refine=false").code == 0
    assert evaluate(Run(tmp_path / "out" / "placed"), filmed[1] / "truth.csv").tracks.mota > 0.9


def test_two_swapped_recordings_are_named_and_not_the_camera_that_is_right(tmp_path, cpu):
    """These two face each other askew, so that swapped they seem only roughly off."""
    scene = (*SCENE, "seed=5", "fps=1", "duration_s=20", "sensor=time_of_flight")
    write_rig(DepthRigSimulation(load_settings(*(f"simulate.{own}" for own in scene)).simulate, cpu), tmp_path)
    first, second, third = read_yaml(tmp_path / "rig.yaml")["cameras"]
    write_yaml(tmp_path / "rig.yaml", {"cameras": [first | {"recording": "c1"}, second | {"recording": "c0"}, third]})
    with pytest.raises(UserError, match="c1 needs that of c0, c0 needs that of c1"):
        Pipeline(tmp_path, backend=cpu).info()


def test_a_rig_of_series_is_placed_and_tracked_again_when_they_grow(filmed, true, tmp_path, cpu):
    def add(part, first, end):
        for name in ("c0", "c1"):
            (folder := tmp_path / "rig" / name / part / "depth").mkdir(parents=True)
            shutil.copy(filmed[1] / name / "camera.yaml", folder.parent)
            for file in sorted((filmed[1] / name / "depth").iterdir())[first:end]:
                shutil.copy(file, folder)

    add("2026-03-02_09-00-00", 0, 25)
    add("2026-03-02_09-00-10", 25, 50)
    write_yaml(tmp_path / "rig" / "rig.yaml", {"cameras": [{"recording": "c0"}, {"recording": "c1"}]})
    site = Site(time_zone="Asia/Tokyo")
    assert Pipeline(tmp_path / "rig", site=site, backend=cpu).save(tmp_path / "run").info.frames_read < 55
    add("2026-03-02_09-01-00", 50, 55)
    info = Pipeline(tmp_path / "rig", site=site, backend=cpu).save(tmp_path / "run").info
    assert info.placements[1].offset_s == pytest.approx(-1.3, abs=0.05)
    assert info.start_time.isoformat(timespec="seconds") == "2026-03-02T08:59:58+09:00"
    assert info.duration_s == pytest.approx(63.3, abs=0.5)


def lone_camera(filmed, folder, cpu, site, turn_deg=0, **place):
    """A rig of the first camera alone, with no pose, and one frame of the empty shop."""
    setup = filmed[0].setups[0]
    place = setup.place._replace(**{"heading_deg": setup.place.heading_deg + turn_deg} | place)
    (folder / "c0" / "depth").mkdir(parents=True, exist_ok=True)
    shutil.copy(filmed[1] / "c0" / "camera.yaml", folder / "c0")
    cv2.imwrite(str(folder / "c0/depth/0.png"), Studio(replace(setup, place=place), cpu).shoot([], 0).frame.depth)
    write_yaml(folder / "rig.yaml", {"cameras": [{"recording": "c0"}]})
    return Pipeline(folder, site=site, backend=cpu)


def test_a_sites_outline_keeps_the_drawing_in_place_when_the_first_camera_has_turned(filmed, tmp_path, cpu):
    rig = partial(lone_camera, filmed, tmp_path, cpu)
    site = Site(outline=rig(None).calibration.first_outline)
    assert rig(site, 12).calibration.mounts[0].turn_deg == pytest.approx(12, abs=0.5)
    with pytest.raises(UserError, match="does not show the room that the site's outline remembers"):
        rig(site, x_m=3, y_m=-1, heading_deg=-70).save(tmp_path.with_name("elsewhere"))


def test_a_report_refuses_a_typed_drawing_that_has_turned_with_the_first_camera(filmed, tmp_path, cpu):
    def tracked(day, site, turn_deg):
        pipeline = lone_camera(filmed, tmp_path / day, cpu, site, turn_deg)
        return pipeline.save(tmp_path / "out" / day, overwrite=True)

    typed = Site(lines={"door": [(-1, 3), (1, 3)]})
    monday, tuesday, friday = (tracked(*own) for own in (("mon", typed, 0), ("tue", typed, 0.3), ("fri", typed, 12)))
    assert len(analyze([monday, tuesday]).places) == 1
    with pytest.raises(UserError, match=r"first camera moved between .*mon and .*fri"):
        analyze([monday, tuesday, friday])
    saved = typed.replace(outline=monday.info.first_outline)
    with pytest.raises(UserError, match=r"first camera moved between the saving of its site and .*fri"):
        analyze(friday, site=saved)
    assert analyze([tracked("mon", saved, 0), tracked("fri", saved, 12)]).places


def test_two_real_kinects_place_themselves(shared, tmp_path, cpu):
    """Their published pose is good to about 0.3 m."""
    real = shared / "data" / "rgbd" / "two-kinects"
    write_yaml(tmp_path / "rig.yaml", {"cameras": [{"recording": str(real / name)} for name in ("c0", "c1")]})
    second, published = Pipeline(tmp_path, backend=cpu).calibration.placements[1], read_yaml(real / "rig.yaml")
    x_m, y_m, heading_deg = published["cameras"][1]["pose"].values()
    assert_near(second.mount, second.mount.replace(shift_m=(x_m, y_m), turn_deg=heading_deg), 0.3, 5)
    assert second.offset_s == 0
