"""Scripted scenes whose pictures and truth are known."""

from dataclasses import replace

import numpy as np
import pytest

from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.simulate import Actor, Scene, Setup, Simulation
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.looks import random_look
from rgbdgpu.simulate.scene import device
from rgbdgpu.simulate.shop import Room, Shop
from rgbdgpu.simulate.solids import Finish, Pen
from rgbdgpu.simulate.stances import Stance

LEVEL = Pose(height_m=1.6, down_deg=0)
RED = Finish((0, 0, 0.9))
LOOK = replace(
    random_look(Dice(0)), stature_m=1.8, hairstyle="bald", headwear="none", load="none", slouch=0, neck_m=0, top=RED
)


def standing(x_m, y_m, look=LOOK, **stance):
    return Actor(look, (0, 4), [Stance(x_m, y_m, **stance)] * 2)


def screen(y_m, height_m, finish=RED):
    pen = Pen()
    pen.block((0, 0.01, 0), (1, 0.02, height_m), finish)
    return Fixture(pen.solids()).at(0, y_m)


def world_points(shot):
    depth_m = shot.frame.depth * shot.camera.depth.unit_m
    return transform(shot.pose.world_from_camera, (shot.camera.depth.rays() * depth_m[..., None])[depth_m > 0])


@pytest.fixture
def film(cpu):
    def make(*actors, fixtures=(), sensor="ideal", pose=LEVEL, wall_m=9.0, **setup):
        camera, model = device(sensor, fps=5)
        shop = Shop(Room(-8, 8, -8, wall_m, 6), fixtures)
        return Simulation(Scene(Setup(shop, camera, pose, model, **setup), actors, duration_s=4), cpu)

    return make


@pytest.mark.parametrize(("down_deg", "roll_deg"), [(25, 0), (25, 90), (25, 180), (90, 30)])
def test_depth_and_truth_agree_with_the_script_on_any_mount(film, down_deg, roll_deg):
    x_m, y_m = 0.3, 0.2 if down_deg == 90 else 3.0
    shot = film(standing(x_m, y_m), pose=Pose(height_m=3, down_deg=down_deg, roll_deg=roll_deg)).shot(0)
    (person,), points_m = shot.people, world_points(shot)
    assert (person.x_m, person.y_m, person.head_z_m, person.crown_m) == pytest.approx((x_m, y_m, 1.685, 1.8), abs=0.03)
    assert person.scored
    near_m = points_m[np.hypot(*(points_m[:, :2] - (x_m, y_m)).T) < 0.5]
    assert near_m[:, 2].max() == pytest.approx(person.crown_m, abs=0.01)
    assert points_m[:, 2].min() == pytest.approx(0, abs=0.002)


def test_a_head_and_shoulders_have_human_widths(film):
    points_m = world_points(film(standing(0, 2.5, heading=np.pi), wall_m=5).shot(0))
    body_m = points_m[(points_m[:, 1] < 3) & (points_m[:, 2] > 1)]
    head, neck, shoulders = (np.ptp(body_m[np.abs(body_m[:, 2] - z_m) < 0.005, 0]) for z_m in (1.72, 1.58, 1.4))
    assert 0.14 < head < 0.18
    assert neck < 1.2 * head
    assert 0.4 < shoulders < 0.56


def test_truth_is_given_in_the_frame_of_the_reported_pose(film):
    reported = Pose(height_m=1.7, down_deg=-2)
    shot = film(standing(0, 4), reported_pose=reported).shot(0)
    assert shot.pose == reported
    assert shot.people[0].crown_m == pytest.approx(1.8 + 0.1 + 4 * np.radians(2), abs=0.02)


@pytest.mark.parametrize(("height_m", "head", "body"), [(1.0, 1, 1), (1.58, 1, 0), (1.685, 0.5, 0), (2.0, 0, 0)])
def test_visibility_behind_a_screen(film, height_m, head, body):
    (person,) = film(standing(0, 3, heading=np.pi), fixtures=(screen(2.7, height_m),)).shot(0).people
    assert (person.head_visible, person.body_visible) == pytest.approx((head, body), abs=0.1)
    assert person.scored == (person.head_visible >= 0.5)


def test_the_image_edge_cuts_a_head_and_people_beyond_it_are_not_listed(film):
    cut, beyond = standing(3 * 322 / 575, 3, heading=np.pi), standing(-3, 3)
    (person,) = film(cut, beyond).shot(0).people
    assert person.head_visible == pytest.approx(0.5, abs=0.15)


def test_mannequins_and_distant_people_are_listed_but_not_scored(film):
    people = film(standing(-1, 4, replace(LOOK, mannequin=True)), standing(1, 7.5)).shot(0).people
    assert [(p.mannequin, p.scored, p.head_visible > 0.8) for p in people] == [
        (True, False, True),
        (False, False, True),
    ]


def test_sitting_down_lowers_the_head(film):
    simulation = film(Actor(LOOK, (0, 2, 4), [Stance(0, 4), Stance(0, 4, sit=1), Stance(0, 4, sit=1)]))
    (before,), (after,) = simulation.shot(0).people, simulation.shot(15).people
    assert (before.posture, after.posture) == ("standing", "seated")
    assert after.crown_m == pytest.approx(0.45 + 0.52 * 1.8, abs=0.03)


def test_each_stay_in_view_is_a_track_of_its_own(film):
    out_and_back = Actor(LOOK, (0, 2, 4), [Stance(0, 3), Stance(4, 3), Stance(0, 3)])
    simulation = film(out_and_back)
    assert [[p.track_id for p in simulation.shot(index).people] for index in (0, 2, 10, 19)] == [[1], [1], [], [2]]


@pytest.mark.parametrize("times_s", [(0,), (1, 1), (2, 1)])
def test_an_actor_needs_rising_times(times_s):
    with pytest.raises(ValueError, match="rising times"):
        Actor(LOOK, times_s, [Stance()] * len(times_s))


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight"])
def test_colour_lies_where_the_camera_file_says_and_darkness_spoils_only_colour(film, sensor):
    lit, dark = (film(fixtures=(screen(1.5, 3),), sensor=sensor, light=light).shot(0) for light in (1, 0))
    lens = lit.camera.color_lens
    blue, _, red = lit.frame.load_color()[round(lens.cy)].astype(int).T
    edges = lens.project(transform(lens.color_from_depth, np.array([(-0.5, 0, 1.5), (0.5, 0, 1.5)])))[:, 0]
    assert np.flatnonzero(red > blue + 80)[[0, -1]] == pytest.approx(edges, abs=1.5)
    assert dark.frame.load_color().max() < 15
    np.testing.assert_array_equal(lit.frame.depth, dark.frame.depth)


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight"])
def test_noise_is_unbiased_and_grows_with_range(film, sensor):
    near, far = (film(sensor=sensor, wall_m=m).shot(0).frame.depth[150:280, 150:400] / 1000 - m for m in (2, 5))
    assert max(abs(near.mean()), abs(far.mean())) < 0.03
    assert 0.001 < near.std() < far.std() / 1.5 < 0.05


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight"])
def test_black_things_return_no_depth(film, sensor):
    shot = film(fixtures=(screen(3, 3, RED._replace(infrared=0.002)),), sensor=sensor, wall_m=4).shot(0)
    centre = round(shot.camera.depth.cx)
    assert not shot.frame.depth[150:280, centre - 40 : centre + 40].any()
    assert shot.frame.depth[150:280, centre + 110 : centre + 140].all()


def test_structured_light_steps_in_disparity_and_casts_a_shadow_on_one_side(film):
    depth = film(fixtures=(screen(1.5, 3),), sensor="structured_light", wall_m=4).shot(0).frame.depth[100:400]
    eighths = 8 * 575 * 75 / depth[depth > 3000]
    assert np.abs(eighths - np.rint(eighths)).max() < 0.02
    left, right = ((half == 0).sum(axis=1).mean() for half in (depth[:, :320], depth[:, 320:600]))
    assert left == pytest.approx(575 * 0.075 * (1 / 1.5 - 1 / 4), abs=3)
    assert right < 1


def test_time_of_flight_leaves_flying_pixels_and_holes_on_edges(film):
    depth = film(fixtures=(screen(2, 3),), sensor="time_of_flight", wall_m=4).shot(0).frame.depth[150:280, 100:400]
    assert ((depth > 2200) & (depth < 3800)).sum() > 20
    assert (depth == 0).sum() > 20
