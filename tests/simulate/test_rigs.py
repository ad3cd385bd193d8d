"""Rigs: the files agree with the pictures, and the paper's scenes show what they are named for."""

import itertools
import math
import sys

import numpy as np
import pandas as pd
import pytest

from rgbdgpu.core.files import read_yaml
from rgbdgpu.geometry.mesh import read_mesh
from rgbdgpu.geometry.pose import Mount, Pose, transform
from rgbdgpu.geometry.site import inside, read_site
from rgbdgpu.simulate import ColorRigSimulation, DepthRigSimulation, Simulation, write_recording, write_rig
from rgbdgpu.simulate.body import draw_person
from rgbdgpu.simulate.raycast import Raycaster
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.sources import open_recording, open_source

FPS = 2


@pytest.fixture(scope="module")
def settings(simulate_settings):
    return simulate_settings(f"fps={FPS}", "duration_s=1")


@pytest.fixture(scope="module")
def three(settings, cpu):
    return ColorRigSimulation(settings.replace(scene="osawa_three"), cpu)


@pytest.fixture(scope="module")
def folder(three, tmp_path_factory):
    write_rig(three, folder := tmp_path_factory.mktemp("rig"))
    return folder


def silhouettes(simulation, cpu, camera):
    """Gives a function for an actor's pixels: alone, or behind the furniture."""
    view = simulation.views[camera]
    caster, fixed = Raycaster(view.lens, view.camera_from_world, np.zeros(3), cpu), simulation.shop.solids
    room = caster.cast(fixed)

    def pixels(actor, time_s, furnished=False):
        draw_person(pen := Pen(), actor.look, actor.stance(time_s))
        return caster.cast(pen.solids(), room if furnished else None, len(fixed)).ids >= len(fixed)

    return pixels


def test_the_folder_holds_the_cameras_and_pictures_of_the_simulation(three, folder):
    rig = open_source(folder)
    assert (len(rig), rig.fps) == (len(three), FPS)
    (frame,) = rig.sample(1)
    for read, true, image, filmed in zip(
        rig.views, three.views, frame.images, three.shot(frame.index).images, strict=True
    ):
        np.testing.assert_allclose(read.camera_from_world, true.camera_from_world, atol=1e-6)
        np.testing.assert_allclose(read.lens.coefficients, true.lens.coefficients)
        assert image.shape == (480, 640, 3)
        assert np.abs(image.astype(int) - filmed).mean() < 3
    site, true_site = read_site(folder / "site.yaml"), read_site(folder / "true-site.yaml")
    assert site.area and site.entrances and site.mesh is None
    assert true_site == site.replace(mesh=folder / "mesh.ply")


def test_three_people_come_one_by_one_through_the_entrance_and_all_leave(three, folder):
    truth = pd.read_csv(folder / "truth.csv").query("scored == 1")
    stays = truth.groupby("track_id")
    assert list(stays.groups) == [1, 2, 3]
    assert (stays.frame.min().diff()[1:] >= FPS).all()
    assert (stays.frame.max() - stays.frame.min() + 1 == stays.size()).all(), "hidden people are scored too"
    assert truth.frame.min() > 0 and truth.frame.max() < len(three) - 1 and 22 < len(three) / FPS < 28
    ends = pd.concat([stays.head(1), stays.tail(1)])
    assert inside(three.site.entrances[0], ends[["x_m", "y_m"]].to_numpy()).all()


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_shelf_hides_most_of_one_and_two_overlap_without_colliding(settings, cpu, seed):
    simulation = ColorRigSimulation(settings.replace(scene="osawa_three", seed=seed), cpu)
    first, _, third = actors = simulation.scene.actors
    behind_s = first.times_s[np.linalg.norm(first.path_m - (0.9, 4.55), axis=1).argmin()]
    for camera in (1, 0):
        pixels = silhouettes(simulation, cpu, camera)
        assert 0.03 < pixels(first, behind_s, furnished=True).sum() / pixels(first, behind_s).sum() < 0.4

    def apart_m(one, other, time_s):
        return math.dist(one.stance(time_s)[:2], other.stance(time_s)[:2])

    meeting_s = np.median([time_s for time_s in np.arange(8, 15, 0.02) if apart_m(first, third, time_s) < 0.56])
    far, near = pixels(first, meeting_s), pixels(third, meeting_s)
    assert (far & near).sum() / far.sum() > 2 / 3
    for one, other in itertools.combinations(actors, 2):
        together_s = np.arange(max(one.first_s, other.first_s), min(one.last_s, other.last_s), 0.1)
        assert min(apart_m(one, other, time_s) for time_s in together_s) > 0.5


def test_the_route_is_the_same_for_another_walker(settings, cpu):
    one, other = (ColorRigSimulation(settings.replace(scene="osawa_route", seed=n), cpu).scene for n in (0, 1))
    assert len(one.actors) == 1 and one.actors[0].look != other.actors[0].look and one.views != other.views
    np.testing.assert_array_equal(one.actors[0].path_m, other.actors[0].path_m)


def test_people_are_where_the_truth_projects_and_the_light_drifts_and_they_cast_shadows(three):
    empty, shot = three.shot(len(three) - 1), three.shot(10 * FPS)
    changes = []
    for view, before, image in zip(three.views, empty.images, shot.images, strict=True):
        ratio = (image + 1.0) / (before + 1.0)
        changes.append(np.median(ratio))
        ratio /= changes[-1]

        def around(*point_m, view=view, ratio=ratio):
            u, v = np.rint(view.pixels(np.array(point_m))).astype(int)
            return ratio[v - 2 : v + 3, u - 2 : u + 3].mean(axis=(0, 1))

        assert all(np.abs(around(p.x_m, p.y_m, p.head_z_m - 0.35) - 1).max() > 0.2 for p in shot.people)
        nearest = shot.people[0]
        assert around(nearest.x_m + 0.4, nearest.y_m + 0.6, 0) == pytest.approx([0.75] * 3, abs=0.12)
    assert min(abs(change - 1) for change in changes) > 0.02 and 0.002 < abs(changes[0] - changes[1]) < 0.1
    grain = three.shot(len(three) - 2).images[0].astype(float) - empty.images[0]
    assert 2 < grain.std() < 5


def test_a_crowd_is_repeatable_and_the_same_for_any_number_of_cameras(settings, cpu):
    crowd = settings.replace(rig="color", people=30)
    two, eight = (ColorRigSimulation(crowd.replace(cameras=n), cpu).shot(1) for n in (2, 8))
    assert len(eight.images) == 8 and sum(person.scored for person in eight.people) == 30
    assert np.array_equal(two.images[1], eight.images[1])


def test_the_mesh_is_what_the_cameras_see(three, folder, cpu):
    view, mesh = three.views[1], read_mesh(folder / "mesh.ply")
    exact = Raycaster(view.lens, view.camera_from_world, np.zeros(3), cpu).cast(three.shop.solids)
    error_m = mesh.reach_m(view.position_m, view.rays()) - exact.depth_m * np.linalg.norm(view.lens.rays(), axis=-1)
    ceiling = exact.ids == 1
    assert (np.abs(error_m[~ceiling]) < 0.02).mean() > 0.995
    assert np.isinf(error_m[ceiling]).mean() > 0.99
    assert mesh.blocks(np.array([(0.9, 3.9), (0.9, 2), (-1.6, 6)])).tolist() == [True, False, False]


def test_depth_cameras_see_the_true_heads_from_their_stated_poses(settings, cpu, tmp_path):
    write_rig(DepthRigSimulation(settings.replace(cameras=3, people=8, sensor="ideal", color=False), cpu), tmp_path)
    truth = pd.read_csv(tmp_path / "truth.csv").query("frame == 0 and scored == 1")
    heads_m, sightings = truth[["x_m", "y_m", "head_z_m"]].to_numpy(), 0
    for camera in read_yaml(tmp_path / "rig.yaml")["cameras"]:
        recording, pose = open_recording(tmp_path / camera["recording"]), dict(camera["pose"])
        place = {"turn_deg": pose.pop("heading_deg"), "shift_m": (pose.pop("x_m"), pose.pop("y_m"))}
        depth_m = next(iter(recording)).depth[::2, ::2, None] / 1000
        points_m = transform(
            Mount(pose=Pose(**pose), **place).world_from_camera, recording.camera.depth.rays()[::2, ::2] * depth_m
        )
        sightings += np.array([np.linalg.norm(points_m - head_m, axis=-1).min() < 0.14 for head_m in heads_m])
    assert len(truth) >= 5 and truth.track_id.is_unique
    assert sightings.min() >= 1 and sightings.max() >= 2


def test_the_long_shelf_hides_someone_until_another_enters(settings, cpu, tmp_path):
    simulation = Simulation(settings.replace(scene="long_shelf", color=False, sensor="ideal"), cpu)
    write_recording(simulation, tmp_path, mesh=True)
    shown = pd.read_csv(tmp_path / "truth.csv").query("scored == 1")
    first, second = (shown[shown.track_id == track_id].reset_index() for track_id in (1, 2))
    back = first.frame.diff().idxmax()
    assert first.frame.diff().max() / FPS > 5 and first.x_m[back - 1] < -1.3 and first.x_m[back] > 1.3
    assert abs(second.frame[0] - first.frame[back]) <= FPS and second.x_m[0] < -1.3
    mesh = read_mesh(read_site(tmp_path / "true-site.yaml").mesh)
    assert mesh.hides(np.array([0, 0, 2.6]), np.array([(0, 4.9, 1.6), (0, 3, 1.6)])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("setting", "has_mesh"), [("rig=color", True), ("rig=depth", True), ("mesh=true", True), ("rig=none", False)]
)
def test_the_command_needs_no_open3d_and_never_overwrites(cli, tmp_path, monkeypatch, setting, has_mesh):
    monkeypatch.setitem(sys.modules, "open3d", None)
    words = "simulate", "-o", tmp_path, f"simulate.{setting}", "simulate.duration_s=0.05", "simulate.people=0"
    assert cli(*words).code == 0
    assert (tmp_path / "mesh.ply").exists() == has_mesh
    assert "exists and is not an empty folder" in cli(*words).err


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("rig", "rig=color scene=mirror", "choose one of shop, osawa_three, osawa_route"),
        ("rig", "rig=depth scene=osawa_three", "it films only 'shop'"),
        ("rig", "rig=depth camera.down_deg=-50", "no heads are seen"),
        ("rig", "rig=color cameras=9", "simulate.cameras"),
        ("rig.mkv", "scene=osawa_route", "a rig is a folder"),
    ],
)
def test_what_cannot_be_filmed_is_refused(cli, tmp_path, name, changes, message):
    assert message in cli("simulate", "-o", tmp_path / name, *(f"simulate.{word}" for word in changes.split())).err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("words", [("bench",), ("train", "-o", "model.json")])
def test_commands_for_one_camera_refuse_a_rig(cli, folder, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    assert f"this is a rig, and '{words[0]}' takes one RGB-D camera; " in cli(*words, folder).err
    assert not any(tmp_path.iterdir())


def test_calibrate_tells_how_colour_cameras_are_located(cli, folder, tmp_path):
    assert f"--cameras {folder}" in cli("calibrate", folder, "-o", tmp_path / "placed.rig.yaml").err
