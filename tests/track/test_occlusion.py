"""Made-up detections, seen by made-up cameras past made-up shelves."""

from dataclasses import replace

import numpy as np
import pytest

from rgbdgpu import UserError, load_settings
from rgbdgpu.geometry.mesh import write_mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.visibility import Kind, VisibilityMap
from rgbdgpu.track import link
from tests.track.walkers import Walker, camera, film


@pytest.fixture
def shop(tmp_path):
    """A mesh file of shelves from x to x, with their fronts at y = 4, before a wall at y = 6."""
    box = pytest.importorskip("open3d").geometry.TriangleMesh.create_box

    def make(*shelves_m, height_m=2.2):
        mesh = box(20, 20, 0.01).translate((-10, -10, -0.01)) + box(20, 4, 3).translate((-10, 6, 0))
        for left_m, right_m in shelves_m:
            mesh += box(right_m - left_m, 0.4, height_m).translate((left_m, 4, 0))
        write_mesh(path := tmp_path / f"{height_m}.ply", np.asarray(mesh.vertices), np.asarray(mesh.triangles))
        return path

    return make


def seen_by(*views, **site):
    return VisibilityMap(views=views or [camera()], site=Site(**site), max_depth_m=8)


def ids(walkers, visibility, visible, color=True):
    """Each walker's, in order."""
    frames = film(walkers, max(walker.path[-1][0] for walker in walkers), color=color, noise_m=0.01)
    seen = (found.where(np.array([visible(*place_m) for place_m in found.xy_m], bool)) for found in frames)
    own = [{} for _ in walkers]
    for frame in link((replace(found, visibility=visibility) for found in seen), load_settings().tracker):
        for person in (person for person in frame.people if person.observed):
            apart_m = [
                np.hypot(*np.subtract(walker.place(frame.time_s), person[1:3])) if walker.shows(frame.time_s) else 9
                for walker in walkers
            ]
            own[np.argmin(apart_m)][person.track_id] = None
    return [list(found) for found in own]


def with_and_without(mesh, walkers, color=True):
    def visible(x_m, y_m):
        return not seen_by(mesh=mesh).mesh.hides(camera().position_m, np.array([[x_m, y_m, 1.5]]))[0]

    return [ids(walkers, seen_by(mesh=own), visible, color) for own in (mesh, None)]


def test_a_shelf_hides_those_who_are_short_enough(shop):
    low, behind_m = seen_by(mesh=shop((-1, 1), height_m=1.4)), np.array([0, 4.9])
    assert low.layer(1.2).at(behind_m).item()[:2] == (Kind.OCCLUDED, True)
    assert low.layer(1.9).at(behind_m)["kind"] == low.layer(1.2).at(np.array([0, 2.5]))["kind"] == Kind.VISIBLE
    with_door = seen_by(mesh=shop((-1, 1)), entrances=[[(-0.5, 5.7), (0.5, 5.7), (0.5, 6), (-0.5, 6)]])
    assert with_door.layer(1.7).at(behind_m).item()[:2] == (Kind.OCCLUDED, False)


def test_a_map_that_cannot_be_drawn_stops_the_tracker_with_its_reason(tmp_path):
    walkers = [Walker([(0, 0, 2), (2, 0, 4)]), Walker([(0, 2, 4), (5, 2, 5)])]
    with pytest.raises(UserError, match=r"gone\.ply: no such file"):
        ids(walkers, seen_by(mesh=tmp_path / "gone.ply"), lambda *_: True)


def test_who_goes_behind_a_shelf_is_expected_at_its_other_end_long_after(shop):
    going = Walker([(0, -4, 5), (4, 0, 5)])
    coming = replace(going, path=[(24, 0, 5), (28, 4, 5)], height_m=1.6)
    assert with_and_without(shop((-2, 2)), [going, coming], color=False) == [[[1], [1]], [[1], [2]]]


def test_a_stranger_from_behind_the_same_shelf_is_still_new(shop):
    walkers = [Walker([(0, -4, 5), (4, 0, 5)]), Walker([(8, 0, 5), (12, 4, 5)], shirt=30)]
    assert with_and_without(shop((-2, 2)), walkers)[0] == [[1], [2]]


def test_twins_behind_two_shelves_are_not_swapped(shop):
    """The first comes out nearer to where the other vanished than to where they did themselves."""
    left = Walker([(0, -4.8, 5), (3, -2, 5), (14, -2, 5), (16, 0, 5), (18, 0, 3)])
    right = Walker([(0, 0, 2), (3, 0, 5), (5, 2, 5), (22, 2, 5), (25, 4.8, 5)])
    known, unknown = with_and_without(shop((-2.6, -0.7), (0.7, 2.6)), [left, right])
    assert sorted(known) == [[1], [2]]
    assert max(map(len, unknown)) == 2


def test_who_passes_a_shallow_doorway_has_left():
    walkers = [Walker([(0, 0, 2), (3.1, 0, 5.3)]), Walker([(6, 0, 5.3), (9, 0, 2)])]
    door = [(-0.5, 4.8), (0.5, 4.8), (0.5, 5), (-0.5, 5)]
    assert ids(walkers, seen_by(entrances=[door]), lambda *_: True) == [[1], [2]]
    assert ids(walkers, seen_by(), lambda *_: True) == [[1], [1]]


@pytest.mark.parametrize(("strip_m", "expected"), [(2, [1]), (6, [1, 2])])
def test_an_id_crosses_a_narrow_blind_strip_between_two_views(strip_m, expected):
    cameras = [camera(x_m, 90, 3.6) for x_m in (0, 4 + strip_m)]
    walker = Walker([(0, -1, 0), (3 + strip_m / 2, 2 + strip_m / 2, 0), (12, 2 + strip_m / 2, 0), (20, 5 + strip_m, 0)])
    assert ids([walker], seen_by(*cameras), lambda x_m, _: not 2 < x_m < 2 + strip_m) == [expected]
