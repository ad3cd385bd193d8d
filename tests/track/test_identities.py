"""Who keeps which id: in made-up detections, and in the simulator's scenes with a real camera's faults of colour."""

from dataclasses import replace

import pytest

from rgbdgpu import Pipeline, evaluate, load_settings
from rgbdgpu.simulate import Simulation, write_recording
from tests.track.walkers import Walker, film, ids_on, tracked


@pytest.mark.parametrize(
    ("name", "changes", "people"),
    [("in_file", {"fps": 1}, 4), ("stranger", {"fps": 2}, 2), ("glimpse", {"fps": 8, "color": False}, 1)],
)
def test_everyone_in_a_scene_has_an_id_of_their_own(name, changes, people, tmp_path, cpu):
    folder = tmp_path / name
    write_recording(Simulation(load_settings().simulate.replace(scene=name, **changes), cpu), folder)
    run = Pipeline(folder, site=folder / "true-site.yaml", backend=cpu).save(tmp_path / "run")
    scores = evaluate(run, folder / "truth.csv").tracks
    assert (run.tracks()["track_id"].nunique(), scores.switches) == (people, 0)
    assert scores.idf1 >= 0.8


@pytest.mark.parametrize("fps", [1, 4, 30])
def test_a_clear_head_needs_only_one_frame(fps):
    clear, doubtful = (Walker([(1, 0, 0), (1.01, 0, 0)], score=score) for score in (2.0, 1.1))
    assert tracked(film([clear], 5, fps)).frame.tolist() == [fps]
    assert tracked(film([doubtful], 5, fps)).empty


class Lookalike(Walker):
    """Dressed partly as the walker with shirt 0."""

    @property
    def appearance(self):
        return 0.55 * Walker([]).appearance + 0.45 * super().appearance


@pytest.mark.parametrize("fps", [2, 30])
def test_an_owner_who_returns_gets_the_id_back_from_a_stranger(fps):
    owner = Walker([(0, -3, 0), (3, 0, 0), (8, 0, 0), (14, -3, -2)], hidden_s=(3, 8))
    stranger = Lookalike([(5, 0, 0), (14, 2, 3)], shirt=9)
    assert ids_on(tracked(film([replace(owner, hidden_s=(3, 99)), stranger], 14, fps)), stranger) == [1]
    table = tracked(film([owner, stranger], 14, fps))
    assert ids_on(table, owner) == [1]
    assert ids_on(table[table.time_s > 7], stranger) == [2]


@pytest.mark.parametrize("fps", [2, 4, 30])
def test_everyone_keeps_their_id_when_the_lights_go_out(fps):
    lit = [Walker([(0, -3, 0), (12, 3, 0)]), Walker([(0, -2, 2), (2, 0, 2), (12, 0, 2)], shirt=9, height_m=1.6)]
    black = Walker([], shirt=40).appearance
    frames = (replace(f, appearance=0 * f.appearance + black) if f.time_s > 5 else f for f in film(lit, 12, fps))
    table = tracked(frames)
    assert sorted(ids_on(table, lit[0]) + ids_on(table, lit[1])) == [1, 2]


def test_a_sprinter_who_stops_short_is_one_track():
    sprinter = Walker([(0, -3.5, 0), (1, -3, 0), (2, 2, 0), (5, 2, 0)])
    table = tracked(film([sprinter], 5, 20, color=False))
    assert (table.track_id.nunique(), len(table), table.observed.all()) == (1, 100, True)


def test_a_seated_row_stays_in_its_seats_at_one_frame_a_second():
    """One of them is missed just as somebody new is seen at the other end."""
    row = [Walker([(0, 0.8 * seat, 0), (12, 0.8 * seat, 0)]) for seat in range(3)]
    row[0].hidden_s, row[2].hidden_s = (6, 99), (0, 6)
    table = tracked(film(row, 12, 1, color=False))
    assert [len(ids_on(table, sitter)) for sitter in row] == [1, 1, 1]
