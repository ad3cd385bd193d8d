import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbdgpu import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import write_yaml
from rgbdgpu.geometry.mesh import Mesh, read_mesh, write_mesh
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.geometry.site import read_site
from rgbdgpu.scene.depth import DepthMap
from rgbdgpu.scene.drawn import model_of_mesh
from rgbdgpu.scene.files.matrices import read_intrinsics, read_poses
from rgbdgpu.scene.free_space import walled_in
from rgbdgpu.scene.ground import floor_of_scan
from rgbdgpu.sources.images import Size
from tests.scene.rooms import LENS, box, film, hollow, joined, looking, room, save_rgbd, walk

DOWN = np.array([0, 0, -1.0])
FREE_TABLE_SHELF_OUTSIDE = np.array([[-2, 0], [0, 1], [1.7, 1.4], [4, 0]])


@pytest.fixture(scope="module")
def chosen():
    return load_settings().scene


def test_a_mesh_in_mm_with_y_up_is_converted_only_once_that_is_stated(cli, tmp_path):
    vertices_m, triangles = room()
    write_mesh(tmp_path / "shop.obj", vertices_m[:, [0, 2, 1]] * (1000, 1000, -1000) + (0, 700, 0), triangles)
    words = "scene", tmp_path / "shop.obj", "-o", tmp_path / "model"

    assert "--up y" in cli(*words).err
    assert "--units mm" in cli(*words, "--up", "y").err
    assert cli(*words, "--up", "y", "--units", "mm").code == 0

    site = read_site(tmp_path / "model" / "site.yaml")
    assert site.covers(FREE_TABLE_SHELF_OUTSIDE).tolist() == [True, False, False, False]
    assert read_mesh(site.mesh).reach_m(np.array([[-2, 0, 1], [0, 1, 1.0]]), DOWN) == pytest.approx([1, 0.2], abs=1e-3)
    assert cv2.imread(str(tmp_path / "model" / "plan.png")).std() > 10


def test_a_camera_may_be_held_over_a_table_but_not_deep_in_furniture(chosen):
    plan = Mesh(*joined(room(), box((-2.8, -2.2, 0), (-0.8, -0.2, 1)))).plan
    path_m = np.array([[0, -1], [0, 1], [-1.8, -1.2], [np.nan, np.nan]])
    assert walled_in(plan, path_m, chosen.seat_m).tolist() == [False, False, True, False]


def test_nothing_is_replaced_unasked_and_what_was_drawn_is_kept(cli, tmp_path):
    shop = save_rgbd(tmp_path / "shop", film(walk(1)))
    write_mesh(tmp_path / "mesh.ply", *room())
    out = tmp_path / "model"
    words = "scene", tmp_path / "mesh.ply", "-o"
    assert cli(*words, out).code == 0
    with (out / "site.yaml").open("a") as file:
        file.write("lines: {door: [[0, 0], [1, 0]]}\n")

    assert "--overwrite" in cli(*words, out).err
    assert "over the input" in cli(*words, tmp_path, "--overwrite").err
    assert "into the recording" in cli(*words, shop / "model").err
    assert "no part of a model" in cli("scene", out / "mesh.ply", "-o", tmp_path, "--overwrite").err
    assert "kept lines" in cli(*words, out, "--overwrite").err
    assert list(read_site(out / "site.yaml").lines) == ["door"]
    for name in ("rig.yaml", "poses.txt"):
        (out / name).write_text("mine")
        assert f"{name} exists and is no part of a model" in cli(*words, out, "--overwrite").err
        (out / name).unlink()


@settings(max_examples=4)
@given(st.floats(-0.15, 0.15), st.floats(-3, 3), st.floats(-5000, 5000), st.booleans())
def test_a_tilted_mesh_stands_on_its_floor_and_not_under_the_slab(chosen, tilt, turn, shift_m, inside_out):
    vertices_m, triangles = joined(room(), box((-3, -2.5, -0.3), (3, 2.6, 0))) if not inside_out else room()
    turned = cv2.Rodrigues(np.array([tilt, 0, 0]))[0] @ cv2.Rodrigues(np.array([0, 0, turn]))[0]
    moved_m = vertices_m @ turned.T + shift_m

    model = model_of_mesh(moved_m, triangles[:, :: -1 if inside_out else 1], "m", "z", chosen)

    assert model.mesh.vertices_m[:, 2] == pytest.approx(vertices_m[:, 2], abs=0.005)
    places_m = transform(
        model.world_from_input, np.pad(FREE_TABLE_SHELF_OUTSIDE, ((0, 0), (0, 1))) @ turned.T + shift_m
    )
    assert model.site.covers(places_m[:, :2]).tolist() == [True, False, False, False]


def test_a_clerk_within_a_ring_of_counters_and_a_sitter_on_a_bench_still_count(chosen):
    sides = ((-2, -2), (2, -1.2)), ((-2, 1.2), (2, 2)), ((-2, -2), (-1.2, 2)), ((1.2, -2), (2, 2))
    counters = [box((*low, 0), (*high, 1)) for low, high in sides]
    shop = joined(hollow((-5, -4, 0), (5, 4, 3)), box((3, 0, 0), (4, 1, 0.45)), *counters)
    site = model_of_mesh(*shop, None, None, chosen).site
    assert site.covers(np.array([[0, 0], [3.5, 0.5], [-4, 0], [1.6, 0.1], [0.3, -1.6]])).tolist() == [1, 1, 1, 0, 0]


def test_furniture_without_a_floor_leaves_the_area_open(chosen):
    site = model_of_mesh(*box((0, 0, 0.4), (3, 2, 1.4)), None, None, chosen).site
    assert site.area is None and site.covers(np.array([[1, 1], [9, 9]])).tolist() == [False, True]


def depth_maps(poses):
    return [DepthMap(depth / np.float32(1000), LENS, pose) for (_, depth), pose in zip(film(poses), poses, strict=True)]


@pytest.mark.parametrize("target", [(0, 2.6, 1.5), (0, 2.6, 2.7), (0, 1.1, 0.8)], ids=["wall", "ceiling", "table"])
def test_the_floor_is_not_the_largest_plane(target):
    poses = [looking((x, 0.4, 1.5), target) for x in np.linspace(-0.3, 0.3, 5)] + [walk()[0]]
    floor = floor_of_scan(depth_maps(poses))
    assert floor.normal[2] > 0.9999 and abs(floor.distance_m) < 0.01


def test_a_scan_with_no_floor_in_view_is_refused():
    with pytest.raises(UserError, match="cannot find the floor"):
        floor_of_scan(depth_maps([looking((x - 1, x * x, 1.6), (x - 1, 2.6, 2)) for x in np.linspace(-1, 1, 5)]))


def test_a_fixed_camera_gives_its_room_without_the_people_in_its_own_frame(cli, tmp_path):
    pose = Pose(height_m=2.4, down_deg=35)
    true_from_own = np.eye(4)
    true_from_own[1, 3] = -2
    frames = film([true_from_own @ pose.world_from_camera] * 6)
    for _, depth in frames[1:5]:
        depth[90:150, 60:85] = 1800
    recording = save_rgbd(tmp_path / "camera", frames, color=False)
    (recording / "site.yaml").write_text("lines: {door: [[0, 2], [1, 2]]}\n")

    assert cli("scene", recording, "-o", tmp_path / "model").code == 0

    site = read_site(tmp_path / "model" / "site.yaml")
    mesh = read_mesh(site.mesh)
    assert site.camera.height_m == pytest.approx(2.4, abs=0.02) and list(site.lines) == ["door"]
    assert mesh.reach_m(np.array([[0, 3, 1.0], [-1, 2.5, 1]]), DOWN) == pytest.approx([0.2, 1], abs=0.03)
    assert not mesh.hides(np.array([0, 0, 2.4]), transform(pose.world_from_camera, LENS.rays()[120, 72] * 2.2))
    assert site.covers(np.array([[0, 3], [0, 3.9], [0, 1]])).tolist() == [False, True, True]  # on, behind, before
    tracked = cli("track", recording, "--site", tmp_path / "model" / "site.yaml", "-o", tmp_path / "runs")
    assert tracked.code == 0


def test_a_depth_rig_gives_one_model_in_its_frame(cli, tmp_path):
    cameras = []
    for name, eye in (("a", (0, -2, 2.4)), ("b", (-2.6, 2.3, 2.4))):
        pose = looking(eye, (0, 0.8, 0))
        save_rgbd(tmp_path / "rig" / name, film([pose] * 2), color=False)
        turn, shift = np.linalg.inv(pose)[:3, :3].tolist(), np.linalg.inv(pose)[:3, 3].tolist()
        cameras.append({"recording": name, "rotation": turn, "translation_m": shift})
    write_yaml(tmp_path / "rig" / "rig.yaml", {"cameras": cameras})

    done = cli("scene", tmp_path / "rig", "-o", tmp_path / "model")

    assert done.code == 0, done.err
    mesh, inwards = read_mesh(tmp_path / "model" / "mesh.ply"), np.array([[0, 1.0, 0], [1, 0, 0]])
    assert mesh.reach_m(np.array([[0, 0, 0.4], [-1, 1, 0.4]]), inwards) == pytest.approx([0.6, 0.4], abs=0.03)


@pytest.mark.parametrize("columns", [4, 12, 16])
@pytest.mark.parametrize("separator", [" ", ",", ", ", ";", "\t"])
def test_poses_as_people_save_them(tmp_path, columns, separator):
    poses = walk(3)
    poses[1] = np.nan
    rows = (poses[:, :3] if columns == 12 else poses).reshape(-1, columns).tolist()
    lines = ["\ufeffPoses of 3 frames", "", *(separator.join(map(str, row)) for row in rows), "", "# end"]
    (tmp_path / "poses.txt").write_text("\r\n".join(lines), "utf-8")
    assert read_poses(tmp_path / "poses.txt", 3) == pytest.approx(poses, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("190,5 0 119,5\n0 190,5 89,5\n0 0 1", "with a point"),
        ("190 0 0\n0 190 0\n119 89 1", "check its order"),
        ("760 0 478\n0 760 358\n0 0 1", "far from the middle"),
        ("190 0 119\n0 fy 89\n0 0 1", "line 2"),
        ("190 0 n/a\n0 190 89\n0 0 1", "line 1"),
        ("", "no line of numbers"),
    ],
)
def test_a_lens_that_is_in_doubt_is_refused(tmp_path, text, told):
    (tmp_path / "K.txt").write_text(text)
    with pytest.raises(UserError, match=told):
        read_intrinsics(tmp_path / "K.txt", Size(240, 180))


def test_without_open3d_the_extra_that_scene_needs_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    assert "scripts/setup scene" in cli("scene", tmp_path / "scan", "-o", tmp_path / "model").err
