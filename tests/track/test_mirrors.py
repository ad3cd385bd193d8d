"""Made-up detections of people and their reflections. The camera is at the origin, and the mirror at y = 2."""

from dataclasses import replace

import pytest

from rgbdgpu import load_settings
from rgbdgpu.core.blocks import DetectionBlock
from rgbdgpu.track import link, make_tracker
from tests.track.test_blocks import restored
from tests.track.walkers import ROOM, Walker, film, ids_on, tracked

PATHS = {
    "past": [(0, -3, 1), (3, 0, 1), (6, 0, 1), (9, 3, 1)],
    "up to it": [(0, 1, 0.1), (1.6, 1, 1.7), (7, 1, 1.7), (9, 1, 0.1)],
    "at a slant": [(0, -2, 0.2), (3, 0.5, 1.6), (6, 0.5, 1.6), (9, 3, 0.4)],
}


def mirrored(walker):
    return replace(walker, path=[(time_s, x_m, 4 - y_m) for time_s, x_m, y_m in walker.path])


def later(walker, by_s):
    return replace(walker, path=[(time_s + by_s, *place_m) for time_s, *place_m in walker.path])


def count(walkers, *overrides, fps=10, color=True):
    duration_s = max(walker.path[-1][0] for walker in walkers) + 4
    return tracked(film(walkers, duration_s, fps, color, noise_m=0.02), *overrides).track_id.nunique()


@pytest.mark.parametrize("way", PATHS)
@pytest.mark.parametrize(("fps", "color"), [(1, True), (4, False), (30, True)])
def test_a_reflection_has_no_track(way, fps, color):
    shopper = Walker(PATHS[way])
    table = tracked(film([shopper, mirrored(shopper)], 12, fps, color, noise_m=0.02))
    assert table.frame.tolist() == list(range(9 * fps + 1))
    assert table.y_m.max() < 2


def test_a_reflection_is_never_present_and_a_saved_state_changes_nothing():
    shoppers = Walker(PATHS["past"]), later(Walker(PATHS["at a slant"], shirt=9), 10)
    found = replace(DetectionBlock.of(list(film([*shoppers, *map(mirrored, shoppers)], 20, 5))), visibility=ROOM)
    settings, frames = load_settings().tracker, []
    tracker = make_tracker(settings)
    for index in range(len(found)):
        frames += tracker.update(found.part(index, index + 1))
        assert all(person.y_m < 2 for person in tracker.present())
        tracker = restored(settings, tracker)
    assert [*frames, *tracker.finish()] == list(link(found, settings))
    assert {person.track_id for frame in frames for person in frame.people} == {1, 2}


def test_the_search_for_mirrors_can_be_turned_off():
    shopper = Walker(PATHS["past"])
    assert count([shopper, mirrored(shopper)], "tracker.find_mirrors=false") == 2


@pytest.mark.parametrize("apart_m", [0.5, 1.1])
def test_twins_who_walk_abreast_are_two(apart_m):
    twins = [Walker([(0, -3, y_m), (6, 3, y_m)]) for y_m in (2, 2 + apart_m)]
    assert count(twins) == 2


@pytest.mark.parametrize("unlike", [{"shirt": 9}, {"height_m": 1.65}])
def test_people_who_keep_in_step_far_apart_are_two_if_they_differ(unlike):
    shopper = Walker(PATHS["past"])
    assert count([shopper, replace(mirrored(shopper), **unlike)]) == 2


def test_no_mirror_stands_where_people_have_walked():
    crossers = [Walker([(0, x_m / 5, 0.5), (3, x_m / 5, 3.5)], shirt=x_m + 20) for x_m in range(-12, 13)]
    crossers = [later(walker, 0.5 * (turn * 7 % 25)) for turn, walker in enumerate(crossers)]
    twin = later(Walker(PATHS["past"]), 50)
    assert count([*crossers, twin, mirrored(twin)]) == count(crossers) + 2


@pytest.mark.parametrize("lag_s", [1.5, 3])
def test_who_only_seemed_a_reflection_gets_an_id_when_they_go_their_own_way(lag_s):
    shopper = Walker(PATHS["past"])
    twin = replace(shopper, path=[(0, -3, 3), (2, -1, 3), (8, -1, 3.5), (12, -3, 3.5)])
    assert ids_on(tracked(film([shopper, twin], 14), f"tracker.lag_s={lag_s}"), twin) == [2]


def test_a_mirror_that_is_known_explains_a_glimpse_and_somebody_out_of_view():
    shoppers = [later(Walker(PATHS["past"], shirt), 12 * shirt) for shirt in range(3)]
    seen = [*shoppers, *map(mirrored, shoppers)]
    standing = Walker([(40, 1, 1), (46, 1, 1)], shirt=9)
    assert count([*seen, standing, replace(mirrored(standing), hidden_s=(41, 50))]) == 4
    unseen = Walker([(40, -1, -4.5), (42, 1, -4.5)], shirt=9)
    assert count([*seen, mirrored(unseen)]) == 3
    assert count([mirrored(unseen)]) == 1
