"""Each named case shows the difficulty that it is named for."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.geometry.site import read_site
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.simulate.cases import CASES
from rgbdgpu.simulate.view import FieldOfView

FPS = 4


@pytest.fixture(scope="module")
def film(simulate_settings, cpu):
    settings = simulate_settings(f"fps={FPS}")
    return lambda name, **changes: Simulation(settings.replace(scene=name, **changes), cpu)


def midway(simulation):
    return simulation.shot(len(simulation) // 2)


def emptied(simulation, cpu):
    """The same scene without its actors."""
    return Simulation(replace(simulation.scene, actors=()), cpu)


def points_near(shot, x_m, y_m, radius_m):
    depth_m = shot.frame.depth * shot.camera.depth.unit_m
    points_m = transform(shot.pose.world_from_camera, (shot.camera.depth.rays() * depth_m[..., None])[depth_m > 0])
    return points_m[np.linalg.norm(points_m[:, :2] - (x_m, y_m), axis=1) < radius_m]


def pixel(shot, person, z_m):
    point_m = transform(shot.pose.camera_from_world, np.array([(person.x_m, person.y_m, z_m)]))
    return np.rint(shot.camera.depth.project(point_m)[0]).astype(int)


def scored_frames(simulation):
    frames = {}
    for shot in simulation:
        for person in shot.people:
            if person.scored:
                frames.setdefault(person.track_id, []).append(shot.frame.index)
    return frames


def apart_m(one, other):
    return math.dist((one.x_m, one.y_m), (other.x_m, other.y_m))


def test_an_unknown_scene_is_refused_with_the_known_ones(film):
    with pytest.raises(UserError, match=r"scene=mirrors; choose one of shop, black_hair, .*upside_down"):
        film("mirrors")


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight"])
@pytest.mark.parametrize("name", CASES)
def test_people_come_from_outside_the_view_and_leave_it(film, name, sensor):
    simulation = film(name, sensor=sensor, seed=1)
    view = FieldOfView(simulation.camera.depth, simulation.pose)
    for actor in simulation.scene.actors:
        seen = view.sees_anyone_at(actor.path_m, 0.3)
        assert seen.all() if actor.look.mannequin else seen.any() and not seen[0] and not seen[-1]


def test_the_settings_apply(film):
    first, again, other = (midway(film("couple", seed=seed)) for seed in (0, 0, 1))
    assert np.array_equal(first.frame.depth, again.frame.depth)
    assert first.people[0].crown_m != other.people[0].crown_m
    shot = midway(film("couple", sensor="time_of_flight", color=False, fps=9))
    assert (shot.frame.depth.shape, shot.frame.load_color(), shot.camera.fps) == ((424, 512), None, 9)


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight"])
def test_black_hair_gives_no_depth(film, sensor):
    shot = midway(film("black_hair", sensor=sensor))
    (person,) = shot.people
    (u, v), (_, chest_v) = (pixel(shot, person, person.head_z_m - drop_m) for drop_m in (0, 0.4))
    assert person.scored
    assert not shot.frame.depth[v - 5 : v + 6, u - 5 : u + 6].any()
    assert shot.frame.depth[chest_v - 5 : chest_v + 6, u - 5 : u + 6].mean() > 2000


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight"])
def test_the_crown_is_outside_the_image_and_half_the_head_shows(film, sensor):
    shot = midway(film("cut_off_head", sensor=sensor))
    (person,) = shot.people
    assert pixel(shot, person, person.crown_m - 0.03)[1] < 0
    assert 0.5 <= person.head_visible < 0.85


def test_the_rack_is_taller_and_close_to_the_head(film, cpu):
    simulation = film("taller_rack")
    (person,) = midway(simulation).people
    rack_m = points_near(midway(emptied(simulation, cpu)), person.x_m, person.y_m, 0.25)
    assert rack_m[:, 2].max() > person.crown_m + 0.1


@pytest.mark.parametrize("name", ["low_ceiling", "lintel", "sign_and_lamp", "under_shelf"])
def test_something_shows_right_above_the_head(film, name):
    simulation = film(name)
    shot = simulation.shot(round(0.6 * len(simulation)))
    person = shot.people[0]
    above_m = points_near(shot, person.x_m, person.y_m, 0.2)[:, 2] - person.crown_m
    assert ((above_m > 0.1) & (above_m < 0.6)).any()


def test_a_dark_head_gives_no_depth(film):
    shot = midway(film("dark_head"))
    (person,) = shot.people
    assert person.scored
    u, v = pixel(shot, person, person.head_z_m)
    assert not shot.frame.depth[v - 5 : v + 6, u - 5 : u + 6].any()


def test_the_raised_hand_is_above_the_head(film):
    shot = midway(film("raised_arm"))
    (person,) = shot.people
    assert points_near(shot, person.x_m, person.y_m, 0.4)[:, 2].max() > person.crown_m + 0.2


@pytest.mark.parametrize(("name", "posture"), [("low_shelf", "bending"), ("sitting", "seated")])
def test_the_head_goes_down_and_comes_up_again(film, name, posture):
    seen = [person for shot in film(name) for person in shot.people if person.scored]
    lowest = min(seen, key=lambda person: person.head_z_m)
    assert lowest.posture == posture
    assert lowest.head_z_m < min(seen[0].head_z_m, seen[-1].head_z_m) - 0.3


def test_the_long_sit_is_ten_minutes_without_a_move(film):
    simulation = film("long_sit")
    (early,), (late,) = (simulation.shot(time_s * FPS).people for time_s in (6, 602))
    assert early == late
    assert early.posture == "seated"


def test_the_child_is_small_and_within_reach(film):
    child, adult = sorted(midway(film("child")).people, key=lambda person: person.crown_m)
    assert 1.08 < child.crown_m < 1.23 < 1.5 < adult.crown_m
    assert apart_m(child, adult) < 0.6


def test_the_couple_stay_close(film):
    assert max(apart_m(*shot.people) for shot in film("couple") if len(shot.people) == 2) < 0.5


def test_the_shelf_hides_one_person_for_three_seconds(film):
    (frames,) = scored_frames(film("behind_shelf")).values()
    assert np.diff(frames).max() / FPS == pytest.approx(3.2, abs=0.5)


def test_the_double_enters_a_second_later_at_the_same_place(film):
    simulation = film("look_alike")
    first, second = scored_frames(simulation).values()
    (leaver,), (double,) = ([p for p in simulation.shot(i).people if p.scored] for i in (first[-1], second[0]))
    assert 0.75 <= (second[0] - first[-1]) / FPS <= 1.5
    assert apart_m(leaver, double) < 0.35
    assert simulation.scene.actors[0].look == simulation.scene.actors[1].look


def test_darkness_leaves_no_colour(film):
    assert midway(film("darkness")).frame.load_color().max() < 15


@pytest.mark.parametrize(("name", "ahead_m"), [("trolley", 0.8), ("carried_box", 0.38)])
def test_the_load_shows_in_front_of_the_shopper(film, name, ahead_m):
    simulation = film(name)
    shot = midway(simulation)
    x_m, y_m, heading, *_ = simulation.scene.actors[0].stance(shot.frame.time_s)
    load_m = points_near(shot, x_m - ahead_m * math.sin(heading), y_m + ahead_m * math.cos(heading), 0.12)
    assert (load_m[:, 2] > 0.8).sum() > 100


def test_the_shopper_comes_close_to_the_mannequin(film):
    shopper, mannequin = sorted(midway(film("mannequin")).people, key=lambda person: person.mannequin)
    assert (shopper.scored, mannequin.scored, mannequin.mannequin) == (True, False, True)
    assert apart_m(shopper, mannequin) < 0.65


def test_the_rack_ends_up_elsewhere(film):
    simulation = film("moved_rack")
    racks_m = [points_near(simulation.shot(index), 0.4, 3.6, 1.0) for index in (0, len(simulation) - 1)]
    before_m, after_m = (points_m[points_m[:, 2] > 0.5, 0].mean() for points_m in racks_m)
    assert before_m < 0.1 < 0.7 < after_m


def test_the_reflection_is_filmed_but_excluded_and_not_in_the_truth(film, tmp_path):
    simulation = film("mirror", fps=1, color=False)
    shot = midway(simulation)
    (person,) = shot.people
    places_m = np.array([(person.x_m, person.y_m), (person.x_m, 8 - person.y_m)])
    assert points_near(shot, *places_m[1], 0.3)[:, 2].max() == pytest.approx(person.crown_m, abs=0.08)
    write_recording(simulation, tmp_path)
    site = read_site(tmp_path / "true-site.yaml")
    assert (site.covers(places_m).tolist(), site.camera) == ([True, False], simulation.pose)


@pytest.mark.parametrize(
    ("name", "angles"), [("overhead", (90, 0)), ("sideways", (30, 90)), ("upside_down", (30, 180))]
)
def test_a_case_fixes_its_mount(film, name, angles):
    pose = film(name, camera=Pose(height_m=2, down_deg=10)).pose
    assert (pose.down_deg, pose.roll_deg) == angles
