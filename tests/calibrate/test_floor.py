import csv
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbdgpu.calibrate.floor import fit
from rgbdgpu.calibrate.floor.cloud import room_and_movers
from rgbdgpu.calibrate.floor.fit import NoFloor
from rgbdgpu.calibrate.floor.picture import draw_floor
from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.sources import open_recording
from tests.calibrate.floor_scenes import LENS, box, find_floor, outcome, person, random_room, render, turned

POSE = Pose(height_m=2.5, down_deg=30, roll_deg=4)
SHOP = (-3.5, -2, 0), (3, 6, 3.2)
FURNITURE = [box(-1.5, 3.5, 1.6, 0.8, 0.75), box(1.6, 3, 0.6, 1.5, 1.5), box(0.3, 1.2, 0.6, 0.5, 0.9)]
HALL = (-30, -30, 0), (30, 30, 30)
CLIPS = {
    "lab-queue": Pose(height_m=2.37, down_deg=27.5, roll_deg=13.25),
    "lab-seated": Pose(height_m=2.37, down_deg=27.5, roll_deg=13.25),
    "five-people": Pose(height_m=1.29, down_deg=5),
    "overhead": Pose(height_m=3.34, down_deg=90),
    "empty-room": Pose(height_m=1.995, down_deg=5.2),
}


@pytest.fixture(scope="module")
def settings():
    return load_settings().calibrate


def contradiction(depths, lens, pose):
    return fit.contradiction(room_and_movers(depths, lens)[0], pose)


def busy(pose, room=SHOP, boxes=FURNITURE, count=4, frames=6, within=((-1, 0), (1, 4.5))):
    rng = np.random.default_rng(0)
    crowds = [[person(*place) for place in rng.uniform(*within, (count, 2))] for _ in range(frames)]
    return [render(pose, room, boxes, crowd, seed=seed) for seed, crowd in enumerate(crowds)]


@given(st.floats(2.4, 3.1), st.floats(15, 90), st.floats(-180, 180))
def test_the_floor_is_found_at_any_roll_and_pitch(settings, height_m, down_deg, roll_deg):
    pose = Pose(height_m=height_m, down_deg=down_deg, roll_deg=roll_deg)
    assert outcome(busy(pose), LENS, pose, settings, height_m=0.02, angle_deg=0.5) == "right"


def test_random_rooms_are_mostly_right_and_never_wrong(settings):
    outcomes = Counter(outcome(depths, LENS, pose, settings) for depths, pose in map(random_room, range(40)))
    assert outcomes["wrong"] == 0
    assert outcomes["right"] >= 30


def test_the_fit_reports_its_quality_and_repeats(settings):
    depths = [render(POSE, SHOP, FURNITURE)]
    found = find_floor(depths, LENS, settings)
    assert 0.001 < found.residual_m < 0.015
    assert found == find_floor(depths, LENS, settings)


@pytest.mark.parametrize("roll_deg", [0, 90, 180, -90])
def test_a_crowded_corridor(settings, roll_deg):
    pose = Pose(height_m=2.1, down_deg=12, roll_deg=roll_deg)
    depths = busy(pose, ((-1.1, -1, 0), (1.2, 15, 2.6)), [], 12, settings.frames, ((-0.8, 1.5), (0.9, 7)))
    assert outcome(depths, LENS, pose, settings) == "right"


def test_a_table_that_fills_most_of_the_view_does_not_win(settings):
    pose = Pose(height_m=3, down_deg=85)
    assert outcome([render(pose, HALL, [box(0, 0, 2, 3, 0.75)])], LENS, pose, settings) == "right"


def test_a_platform_with_a_glimpse_of_the_floor_does_not_win(settings):
    pose = Pose(height_m=3, down_deg=90)
    assert outcome([render(pose, HALL, [box(-0.3, 0, 3.2, 4, 0.6)])], LENS, pose, settings) != "wrong"


def test_reflections_in_a_glossy_floor_are_ignored(settings):
    depths = busy(POSE)
    for depth in depths:
        depth[50:70, 55:75] = 6000
    assert outcome(depths, LENS, POSE, settings) == "right"


@pytest.mark.parametrize(
    ("pose", "room", "boxes", "count"),
    [
        (Pose(height_m=1.6, down_deg=-30), SHOP, [], 0),
        (Pose(height_m=1.7, down_deg=0), ((-9, -1, 0), (9, 3, 4)), [], 3),
        (Pose(height_m=1.7, down_deg=5), ((-3, -1, 0), (3, 2.8, 3)), [box(0.9, 1.8, 1.4, 2, 0.6)], 0),
    ],
    ids=["ceiling", "people before a wall", "bed"],
)
def test_without_floor_in_view_it_refuses_and_accepts_the_pose_by_hand(settings, pose, room, boxes, count):
    depths = busy(pose, room, boxes, count, within=((-1.2, 1.5), (1.2, 2.7)))
    with pytest.raises(NoFloor, match=r"camera: \{height_m: .*down_deg: .*roll_deg: .*--site"):
        find_floor(depths, LENS, settings)
    assert contradiction(depths, LENS, pose) is None


@pytest.mark.parametrize("most", [1, 5000], ids=["blank", "noise"])
def test_depth_without_surfaces_is_refused(settings, most):
    depth = np.random.default_rng(0).integers(most, size=(LENS.height, LENS.width), dtype=np.uint16)
    with pytest.raises(NoFloor):
        find_floor([depth], LENS, settings)
    assert contradiction([np.zeros_like(depth)], LENS, POSE) is None


@pytest.mark.parametrize("unit_m", [0.0002, 0.00025, 0.004])
def test_a_wrong_depth_unit_is_named(settings, unit_m):
    with pytest.raises(NoFloor, match="unit_m"):
        find_floor(busy(POSE), LENS.replace(unit_m=unit_m), settings)


@pytest.mark.parametrize(
    ("change", "reason"), [({"min_share": 0.9}, "too little"), ({"max_residual_m": 1e-4}, "rough")]
)
def test_a_poor_fit_is_refused_with_its_guess(settings, change, reason):
    with pytest.raises(NoFloor, match=reason + r".*height_m: 2\.50, down_deg: 30\.\d, roll_deg: 4\.\d"):
        find_floor(busy(POSE), LENS, settings.replace(**change))


def test_an_empty_height_range_is_rejected(settings):
    with pytest.raises(UserError, match="min_height_m must be less"):
        settings.replace(min_height_m=3, max_height_m=2)


@pytest.mark.parametrize("change", [{"height_m": 1.7}, {"down_deg": 50}, {"roll_deg": 90}])
def test_a_pose_that_sinks_the_room_is_contradicted(change):
    assert "below the floor" in contradiction(busy(POSE), LENS, POSE.replace(**change))


def test_a_roughly_measured_pose_is_not_contradicted():
    assert contradiction(busy(POSE), LENS, POSE.replace(height_m=2.35, down_deg=33, roll_deg=0)) is None


@pytest.mark.parametrize("color", [None, np.full((LENS.height, LENS.width, 3), 128, np.uint8)], ids=["depth", "colour"])
def test_the_picture_marks_the_floor_and_the_axes(color):
    def seen_at(place_m, pose=POSE):
        picture = draw_floor(render(POSE, SHOP, FURNITURE), color, Camera(fps=1, depth=LENS), pose)
        u, v = LENS.project(transform(POSE.camera_from_world, np.array(place_m))) * picture.shape[1] / LENS.width
        return np.median(picture[round(v) - 1 : round(v) + 2, round(u) - 1 : round(u) + 2], axis=(0, 1))

    floor, desk, y_axis = (0.5, 3.6, 0), (-1.5, 3.5, 0.75), (0, 3.6, 0)
    assert seen_at(floor)[1] > seen_at(floor)[[0, 2]].max() + 40
    assert np.ptp(seen_at(desk)) < 10
    assert seen_at(y_axis)[0] > seen_at(y_axis)[2] + 150
    sunken = seen_at(floor, POSE.replace(height_m=1.9))
    assert sunken[1] < sunken[[0, 2]].min() - 40


def sample(folder, settings):
    recording = open_recording(folder)
    return [frame.depth for frame in recording.sample(settings.frames)], recording.camera.depth


@pytest.mark.parametrize("name", CLIPS)
def test_real_clips_however_the_camera_is_turned(shared, settings, name):
    depths, lens = sample(shared / "data/rgbd" / name, settings)
    assert [outcome(*turned(depths, lens, CLIPS[name], quarters), settings) for quarters in range(4)] == ["right"] * 4
    assert contradiction(depths, lens, CLIPS[name]) is None


def test_the_furniture_shop_is_right_or_refused(shared, settings):
    folder, upright = shared / "data/rgbd/furniture-shop", Counter()
    for row in csv.DictReader((folder / "floors.csv").read_text().splitlines()):
        depths, lens = sample(folder / row["view"], settings)
        if row["height_m"]:
            pose = Pose(height_m=row["height_m"], down_deg=row["down_deg"], roll_deg=row["roll_deg"])
            assert contradiction(depths, lens, pose) is None
            # The reference of view 10 is itself 2 to 4 degrees out of square with its wall and its bed.
            tolerances = {"angle_deg": 4.5 if row["view"] == "10" else 1.5}
        else:
            pose, tolerances = Pose(height_m=1.2, down_deg=6, roll_deg=9), {"height_m": 0.12, "angle_deg": 10}
        outcomes = [outcome(*turned(depths, lens, pose, quarters), settings, **tolerances) for quarters in range(4)]
        assert "wrong" not in outcomes, row["view"]
        upright[outcomes[0]] += 1
    assert upright["right"] >= 10
