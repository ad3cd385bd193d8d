from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import ordered_map
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import read_site
from rgbdgpu.simulate import Simulation, training_shot, training_shots, write_recording
from rgbdgpu.simulate.view import FieldOfView
from rgbdgpu.sources import open_recording

DURATION_S = 100


@pytest.fixture(scope="module")
def busy(cpu, simulate_settings):
    return Simulation(simulate_settings("people=8", f"duration_s={DURATION_S}"), cpu)


@pytest.fixture(scope="module")
def stills(cpu):
    return list(training_shots(1, 60, cpu))


@pytest.fixture
def brief(cpu, simulate_settings):
    return lambda *overrides: Simulation(simulate_settings("duration_s=1", "fps=3", *overrides), cpu)


def test_shoppers_keep_apart_and_off_the_furniture_and_never_jump(busy):
    actors, shop = busy.scene.actors, busy.scene.setup.shop
    for time_s in np.arange(0, DURATION_S, 0.5):
        places_m = [actor.stance(time_s)[:2] for actor in actors if actor.first_s <= time_s <= actor.last_s]
        assert 4 <= len(places_m) <= 8
        assert pdist(places_m).min() > 0.45
    seats_m = np.array([seat[:2] for seat in shop.seats])
    for actor in actors:
        assert np.linalg.norm(np.diff(actor.path_m, axis=0), axis=1).max() <= 0.151
        by_a_seat = np.linalg.norm(actor.path_m[:, None] - seats_m, axis=2).min(axis=1) < 0.7
        assert (by_a_seat | (shop.clearance_m(actor.path_m) > 0.25)).all()


def test_shoppers_come_and_go_out_of_view_and_do_things_in_it(busy):
    actors, view = busy.scene.actors, FieldOfView(busy.camera.depth, busy.pose)
    arrivals_m = [actor.path_m[0] for actor in actors if actor.first_s > 0]
    departures_m = [actor.path_m[-1] for actor in actors if actor.last_s < DURATION_S]
    assert min(len(arrivals_m), len(departures_m)) >= 8
    assert not view.sees_anyone_at(np.array(arrivals_m + departures_m), 0.25).any()
    postures = {actor.stance(time_s).posture for actor in actors for time_s in actor.times_s[::5]}
    assert postures >= {"standing", "bending", "seated"}


def test_nobody_gets_stuck_in_a_throng(cpu, simulate_settings):
    for actor in Simulation(simulate_settings("people=15", "duration_s=90", "seed=1"), cpu).scene.actors:
        stretches = (actor.path_m[start : start + 330] for start in range(0, len(actor.path_m) - 330, 50))
        assert all(np.ptp(path_m, axis=0).max() > 0.3 for path_m in stretches)


def test_a_shot_depends_only_on_the_seed_and_the_index(brief):
    in_order, alone, other = list(brief())[2], brief().shot(2), brief("seed=1").shot(2)
    np.testing.assert_array_equal(in_order.frame.depth, alone.frame.depth)
    np.testing.assert_array_equal(in_order.frame.load_color(), alone.frame.load_color())
    assert in_order.people == alone.people != other.people
    with pytest.raises(IndexError):
        brief().shot(3)


def test_mannequins_stand_still(brief):
    first, _, last = (shot.people for shot in brief("people=0", "mannequins=2"))
    assert [person.mannequin for person in first] == [True, True]
    assert first == last


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight", "ideal"])
def test_a_written_folder_reads_back_as_the_simulation(brief, tmp_path, sensor):
    simulation, ticks = brief(f"sensor={sensor}"), []
    write_recording(simulation, tmp_path, lambda: ticks.append(1))
    recording, truth = open_recording(tmp_path), pd.read_csv(tmp_path / "truth.csv")
    assert (recording.camera, recording.site_file, len(ticks)) == (simulation.camera, None, 3)
    assert read_site(tmp_path / "true-site.yaml").camera == simulation.pose
    assert list(truth) == ["frame", "track_id", "x_m", "y_m", "head_z_m", "posture", "scored"]
    for frame, shot in zip(recording, simulation, strict=True):
        np.testing.assert_array_equal(frame.depth, shot.frame.depth)
        assert np.abs(frame.load_color().astype(int) - shot.frame.load_color()).mean() < 3
        expected = sorted((p.track_id, p.x_m, p.y_m, p.head_z_m, p.scored) for p in shot.people)
        rows = truth[truth.frame == frame.index].drop(columns=["frame", "posture"])
        np.testing.assert_allclose(rows, expected, atol=0.001)


def test_an_empty_shop_without_colour(brief, tmp_path):
    write_recording(brief("people=0", "fixtures=0", "color=false"), tmp_path / "new" / "shop")
    assert (tmp_path / "new/shop/truth.csv").read_text().splitlines()[1:] == ["0,,,,,,", "1,,,,,,", "2,,,,,,"]
    assert not (tmp_path / "new/shop/color").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("", "not an empty"), ("file", "not an empty"), ("file/a", "cannot write")]
)
def test_nothing_is_overwritten(brief, tmp_path, name, message):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(UserError, match=message):
        write_recording(brief(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_interrupted_folder_does_not_open(brief, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_recording(brief(), tmp_path, interrupt)
    with pytest.raises(UserError, match=r"camera\.yaml is missing"):
        open_recording(tmp_path)


@pytest.mark.parametrize("override", ["people=-1", "fps=0", "sensor=lidar", "camera.down_deg=100"])
def test_a_bad_setting_is_named(simulate_settings, override):
    with pytest.raises(UserError, match=override.partition("=")[0]):
        simulate_settings(override)


def test_stills_are_varied(stills):
    people = [person for shot in stills for person in shot.people if person.scored]
    postures, downs_deg = Counter(person.posture for person in people), [shot.pose.down_deg for shot in stills]
    assert 0.1 < postures["seated"] / len(people) < 0.35
    assert len(people) > 2 * len(stills)
    assert len({shot.camera for shot in stills}) >= 4
    assert min(downs_deg) < 15 < 75 < max(downs_deg)


def test_stills_show_a_head_where_their_truth_has_one(stills):
    gaps_m = []
    for shot in stills:
        for person in (person for person in shot.people if person.head_visible > 0.9):
            head_m = transform(shot.pose.camera_from_world, np.array([person.x_m, person.y_m, person.head_z_m]))
            u, v = np.rint(shot.camera.depth.project(head_m)).astype(int)
            if depth := shot.frame.depth[v, u]:
                gaps_m.append(head_m[2] - depth * shot.camera.depth.unit_m)
    assert len(gaps_m) > 50
    assert 0.02 < np.percentile(gaps_m, 5) < np.percentile(gaps_m, 95) < 0.2


def test_stills_can_be_taken_in_any_order_on_threads(cpu, stills):
    indices = [7, 6, 0, 8, 1, 59]
    for index, shot in zip(indices, ordered_map(lambda i: training_shot(1, i, cpu), indices, 3), strict=True):
        np.testing.assert_array_equal(shot.frame.depth, stills[index].frame.depth)
        assert shot.people == stills[index].people
