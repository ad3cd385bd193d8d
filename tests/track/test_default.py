from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbdgpu import load_settings
from rgbdgpu.track import link
from tests.track.walkers import Walker, errors_m, film, ids_on, tracked

ACROSS = [(0, -3, 0), (6, 3, 0)]


@pytest.mark.parametrize("fps", [1, 3, 10, 30])
def test_a_walker_is_reported_from_first_sighting_to_last_at_any_rate(fps):
    walker = Walker([(1, -2.5, 0), (6, 2.5, 0)])
    table = tracked(film([walker], 9, fps))
    assert table.track_id.unique().tolist() == [1]
    assert table.frame.tolist() == list(range(fps, 6 * fps + 1))
    assert errors_m(table, walker).mean() < 0.05


def test_smoothing_beats_the_detections():
    walker = Walker(ACROSS)
    raw = np.array([found.xy_m[0] - walker.place(found.time_s) for found in film([walker], 6, 30, noise_m=0.05)])
    assert errors_m(tracked(film([walker], 6, 30, noise_m=0.05)), walker).mean() < 0.45 * np.hypot(*raw.T).mean()


@pytest.mark.parametrize("fps", [4, 30])
def test_a_flicker_makes_no_track(fps):
    assert tracked(film([Walker([(1, 0, 0), (1.2, 0, 0)], score=0.9)], 4, fps)).empty


def test_near_misses_keep_who_has_walked_but_neither_start_nor_keep_what_never_moved():
    sitter, coat = Walker([(0, -1.5, 0), (1.5, 0, 0), (20, 0, 0)]), Walker([(0, 2, -2), (20, 2, -2)])
    lamp = Walker([(0, 2, 2), (20, 2, 2)], score=-0.2)
    fading = [
        replace(found, score=np.minimum(found.score, -0.2)) if found.time_s > 2 else found
        for found in film([sitter, coat, lamp], 20)
    ]
    table = tracked(fading)
    assert (errors_m(table, sitter) < 0.2).sum() == 200
    assert 2 < table[errors_m(table, coat) < 0.2].time_s.max() < 8
    assert table.track_id.nunique() == 2


@pytest.mark.parametrize("color", [True, False])
@pytest.mark.parametrize("fps", [3, 30])
def test_a_short_gap_is_filled_and_marked(color, fps):
    walker = Walker(ACROSS, hidden_s=(2, 3))
    table = tracked(film([walker], 6, fps, color))
    assert table.track_id.unique().tolist() == [1]
    assert table.frame.tolist() == list(range(6 * fps))
    assert table[~table.observed].frame.tolist() == list(range(2 * fps, 3 * fps))
    assert errors_m(table, walker).max() < 0.15


def test_a_long_gap_keeps_the_id_but_invents_no_positions():
    table = tracked(film([Walker([(0, -3, 0), (2, -1, 0), (10, 1, 0), (12, 3, 0)], hidden_s=(2, 10))], 12))
    assert table.track_id.unique().tolist() == [1]
    assert table.observed.all()


def test_max_gap_is_how_long_a_lost_track_lives():
    walker = Walker([(0, 0, 0), (12, 0, 0)], hidden_s=(2, 8))
    assert ids_on(tracked(film([walker], 12), "tracker.max_gap_s=7"), walker) == [1]
    assert ids_on(tracked(film([walker], 12), "tracker.max_gap_s=5"), walker) == [1, 2]


def test_colour_tells_who_is_who_after_they_turn_back_unseen():
    red = Walker([(0, -3, 0), (2.5, -0.5, 0), (4.5, -0.5, 0), (7, -3, 0)], shirt=0, hidden_s=(2, 5))
    blue = Walker([(0, 3, 0), (2.5, 0.5, 0), (4.5, 0.5, 0), (7, 3, 0)], shirt=30, hidden_s=(2, 5))
    table = tracked(film([red, blue], 7))
    assert sorted(ids_on(table, red) + ids_on(table, blue)) == [1, 2]


def test_a_stranger_who_steps_out_where_somebody_hid_gets_a_new_id():
    red, blue = Walker([(0, -2, 0), (2, 0, 0)], shirt=0), Walker([(4, 0, 0), (6, 2, 0)], shirt=30)
    table = tracked(film([red, blue], 7))
    assert (ids_on(table, red), ids_on(table, blue)) == ([1], [2])


@pytest.mark.parametrize("pause_s", [0.5, 1, 5])
def test_a_twin_who_enters_never_inherits_the_id_of_one_who_left(pause_s):
    leaver, twin = Walker([(0, 1, 0), (3, 3.95, 0)]), Walker([(3 + pause_s, 3.95, 0), (6 + pause_s, 1, 0)])
    table = tracked(film([leaver, twin], 12))
    assert (ids_on(table, leaver), ids_on(table, twin)) == ([1], [2])


@pytest.mark.parametrize(("color", "ids"), [(True, [1]), (False, [1, 2])])
def test_who_stands_at_the_edge_and_dips_out_keeps_their_id_if_colour_confirms_it(color, ids):
    walker = Walker([(0, 1, 0), (3, 3.9, 0), (5, 3.9, 0), (6, 4.05, 0), (9, 4.05, 0), (12, 1, 0)], hidden_s=(6, 9))
    assert ids_on(tracked(film([walker], 12, color=color, noise_m=0.01)), walker) == ids


def test_appearance_is_frozen_while_people_overlap():
    """Side by side for long, each one's histogram is mostly the other's. Then both vanish, and part."""
    red = Walker([(0, -2, 0), (2, -0.2, 0), (30, -0.2, 0), (32, 0, 1), (35, 0, 3)], shirt=0, hidden_s=(30, 32))
    blue = Walker([(0, 2, 0), (2, 0.2, 0), (30, 0.2, 0), (32, 0, -1), (35, 0, -3)], shirt=30, hidden_s=(30, 32))
    mixed = [
        replace(found, appearance=0.3 * found.appearance + 0.7 * found.appearance[::-1])
        if 2 <= found.time_s < 30
        else found
        for found in film([red, blue], 35, noise_m=0.01)
    ]
    table = tracked(mixed)
    assert sorted(ids_on(table, red) + ids_on(table, blue)) == [1, 2]


@pytest.mark.parametrize("frames_a_look", [1, 6])
def test_new_colours_are_learnt_in_the_same_time_however_seldom_they_are_seen(frames_a_look):
    """Somebody takes off a coat, and is hidden ten seconds later. Then two people step out, one in such a coat."""
    before, after = Walker([(0, -3, 0), (10, -1, 0)]), Walker([(10.01, -1, 0), (20, 0, 0)], shirt=9)
    same, other = Walker([(23, 0, 0.6), (26, 0, 3)], shirt=9), Walker([(23, 0, -0.6), (26, 0, -3)])
    frames = film([before, after, same, other], 26, 30)
    table = tracked(replace(found, appearance=None) if found.frame % frames_a_look else found for found in frames)
    assert [ids_on(table, walker) for walker in (before, after, same, other)] == [[1], [1], [1], [2]]


def test_dropped_frames_change_nothing_but_the_rows():
    walkers = [Walker(ACROSS), Walker([(0, 3, 0.6), (6, -3, 0.6)])]
    kept = [found for found in film(walkers, 6, 30, color=False) if not 70 <= found.frame < 95 and found.frame % 7 < 4]
    table = tracked(kept)
    assert sorted(ids_on(table, walkers[0]) + ids_on(table, walkers[1])) == [1, 2]
    assert len(table) == 2 * len(kept)


def test_only_who_never_moves_is_static():
    table = tracked(film([Walker(ACROSS), Walker([(0, 2, 2), (6, 2, 2)], shirt=9)], 6))
    assert table[table.y_m > 1].static.all()
    assert not table[table.y_m < 1].static.any()


def test_the_lag_is_fixed():
    """What is reported does not wait for, or depend on, frames more than twice the lag later."""
    taken = []
    source = (taken.append(found) or found for found in film([Walker([(0, -3, 0), (60, 3, 0)])], 60))
    settings = load_settings("tracker.lag_s=2").tracker
    early = list(islice(link(source, settings), 100))
    assert len(taken) <= 100 + 41
    assert [frame.people for frame in early] == [frame.people for frame in link(taken, settings)][:100]


@given(
    seed=st.integers(0, 10**6),
    count=st.integers(0, 8),
    fps=st.sampled_from([3, 12]),
    overrides=st.sampled_from([(), ("tracker=paper",), ("tracker.lag_s=0",), ("tracker.max_gap_s=0",)]),
)
def test_any_crowd_gives_sound_tables(seed, count, fps, overrides):
    rng = np.random.default_rng(seed)
    walkers = [
        Walker(
            [(time_s, *rng.uniform(-4, 4, 2)) for time_s in np.sort(rng.uniform(0, 12, 3))],
            shirt=rng.integers(3),
            score=rng.uniform(-0.5, 2),
            hidden_s=np.sort(rng.uniform(0, 12, 2)),
        )
        for _ in range(count)
    ]
    detections = list(film(walkers, 10, fps, color=seed % 2, seed=seed))
    frames = list(link(detections, load_settings(*overrides).tracker))
    assert [frame.frame for frame in frames] == [found.frame for found in detections]
    for frame, found in zip(frames, detections, strict=True):
        ids = [person.track_id for person in frame.people]
        assert len(set(ids)) == len(ids)
        assert sum(person.observed for person in frame.people) <= len(found)
        for person in frame.people:
            apart_m = np.linalg.norm(found.xy_m - (person.x_m, person.y_m), axis=1)
            assert not person.observed or apart_m.min() < 0.6


@pytest.mark.parametrize("frames_a_look", [1, 2, 3])
def test_tracks_that_took_each_other_s_person_are_cut_and_put_right(frames_a_look):
    """Two people meet and turn back, while their colours are hidden; motion alone says that they passed."""
    pair = [Walker([(0, 3 * side, 0), (3, 0, 0), (6, 3 * side, 0)], shirt) for shirt, side in enumerate((-1, 1))]
    frames = [
        replace(found, appearance=None) if 2.4 < found.time_s < 3.8 or found.frame % frames_a_look else found
        for found in film(pair, 6)
    ]

    def ids_at_both_ends(*overrides):
        table = tracked(frames, "tracker.appearance_weight=40", "tracker.appearance_neutral=0.68", *overrides)
        return [ids_on(table[(table.time_s - 3).abs() > 1], walker) for walker in pair]

    assert sorted(ids_at_both_ends("tracker.misfit_gain_s=2")) == [[1], [2]]
    assert sorted(ids_at_both_ends("tracker.misfit_gain_s=null")) == [[1, 2], [2, 1]]
