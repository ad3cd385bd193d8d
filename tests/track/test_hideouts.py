"""Made-up detections, seen by made-up cameras past made-up shelves."""

from dataclasses import replace

import numpy as np
import pytest

from rgbdgpu import load_settings
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.sight import Sight
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.track import link
from tests.track.walkers import Walker, film

LENS = Lens(width=640, height=480, fx=320, fy=320, cx=319.5, cy=239.5)


def camera(x_m=0.0, down_deg=25, height_m=2.6):
    mount = Mount(pose=Pose(height_m=height_m, down_deg=down_deg), shift_m=(x_m, 0))
    return Viewpoint.at("", LENS, np.linalg.inv(mount.world_from_camera))


def shop(*shelves_m, height_m=2.2):
    """Shelves from x to x, with their fronts at y = 4, before a wall at y = 6."""
    open3d = pytest.importorskip("open3d")
    box = open3d.geometry.TriangleMesh.create_box
    mesh = box(20, 20, 0.01).translate((-10, -10, -0.01)) + box(20, 4, 3).translate((-10, 6, 0))
    for left_m, right_m in shelves_m:
        mesh += box(right_m - left_m, 0.4, height_m).translate((left_m, 4, 0))
    return Mesh(np.asarray(mesh.vertices), np.asarray(mesh.triangles))


def ids(walkers, sight, visible, color=True):
    """Each walker's, in order."""
    frames = film(walkers, max(walker.path[-1][0] for walker in walkers), color=color, noise_m=0.01)
    seen = (found.where(np.array([visible(*place_m) for place_m in found.xy_m], bool)) for found in frames)
    own = [{} for _ in walkers]
    for frame in link(seen, load_settings().tracker, sight.holds):
        for person in (person for person in frame.people if person.observed):
            apart_m = [
                np.hypot(*np.subtract(walker.place(frame.time_s), person[1:3])) if walker.shows(frame.time_s) else 9
                for walker in walkers
            ]
            own[np.argmin(apart_m)][person.track_id] = None
    return [list(found) for found in own]


def with_and_without(mesh, walkers, color=True):
    def visible(x_m, y_m):
        return not mesh.hides(camera().position_m, np.array([[x_m, y_m, 1.5]]))[0]

    return [ids(walkers, Sight([camera()], Site(), own, 8), visible, color) for own in (mesh, None)]


def test_a_shelf_hides_those_who_are_short_enough():
    sight = Sight([camera()], Site(), shop((-1, 1), height_m=1.4), 8)
    behind = sight.holds(np.array([0, 4.9]), 1.2)
    assert behind.closed
    assert sight.holds(np.array([0, 4.9]), 1.9) is sight.holds(np.array([0, 2.5]), 1.2) is True
    door = Site(entrances=[[(-0.5, 5.7), (0.5, 5.7), (0.5, 6), (-0.5, 6)]])
    assert not Sight([camera()], door, shop((-1, 1)), 8).holds(np.array([0, 4.9]), 1.7).closed


def test_who_goes_behind_a_shelf_is_expected_at_its_other_end_long_after():
    going = Walker([(0, -4, 5), (4, 0, 5)])
    coming = replace(going, path=[(24, 0, 5), (28, 4, 5)], height_m=1.6)
    assert with_and_without(shop((-2, 2)), [going, coming], color=False) == [[[1], [1]], [[1], [2]]]


def test_a_stranger_from_behind_the_same_shelf_is_still_new():
    walkers = [Walker([(0, -4, 5), (4, 0, 5)]), Walker([(8, 0, 5), (12, 4, 5)], shirt=30)]
    assert with_and_without(shop((-2, 2)), walkers)[0] == [[1], [2]]


def test_twins_behind_two_shelves_are_not_swapped():
    """The first comes out nearer to where the other vanished than to where they did themselves."""
    left = Walker([(0, -4.8, 5), (3, -2, 5), (14, -2, 5), (16, 0, 5), (18, 0, 3)])
    right = Walker([(0, 0, 2), (3, 0, 5), (5, 2, 5), (22, 2, 5), (25, 4.8, 5)])
    known, unknown = with_and_without(shop((-2.6, -0.7), (0.7, 2.6)), [left, right])
    assert sorted(known) == [[1], [2]]
    assert max(map(len, unknown)) == 2


def test_who_passes_a_shallow_doorway_has_left():
    walkers = [Walker([(0, 0, 2), (3.1, 0, 5.3)]), Walker([(6, 0, 5.3), (9, 0, 2)])]
    door = Site(entrances=[[(-0.5, 4.8), (0.5, 4.8), (0.5, 5), (-0.5, 5)]])
    assert ids(walkers, Sight([camera()], door, None, 8), lambda *_: True) == [[1], [2]]
    assert ids(walkers, Sight([camera()], Site(), None, 8), lambda *_: True) == [[1], [1]]


@pytest.mark.parametrize(("strip_m", "expected"), [(2, [1]), (6, [1, 2])])
def test_an_id_crosses_a_narrow_blind_strip_between_two_views(strip_m, expected):
    cameras = [camera(x_m, 90, 3.6) for x_m in (0, 4 + strip_m)]
    walker = Walker([(0, -1, 0), (3 + strip_m / 2, 2 + strip_m / 2, 0), (12, 2 + strip_m / 2, 0), (20, 5 + strip_m, 0)])
    assert ids([walker], Sight(cameras, Site(), None, 8), lambda x_m, _: not 2 < x_m < 2 + strip_m) == [expected]
