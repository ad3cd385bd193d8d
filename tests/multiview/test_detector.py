"""The detector on drawn images, in which light, shadows and what stands still are under control."""

import cv2
import numpy as np
import pytest

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.multiview.detector import MultiviewDetector, initial_state
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.simulate.solids import placement


@pytest.fixture(scope="module")
def film(views):
    """Gives each view's image of people at some places, on a tiled floor."""
    rng = np.random.default_rng(0)
    rooms = [cv2.resize(rng.uniform(110, 170, (8, 10, 3)), (160, 120), interpolation=cv2.INTER_NEAREST) for _ in views]
    rays = [view.rays() for view in views]

    def images(*places_m, light=1.0, shadow=1.0):
        for view, room, ray in zip(views, rooms, rays, strict=True):
            image, axes_m = room.copy(), np.array([0.24, 0.24, 0.87])
            image[40:100, 30:130] *= shadow
            for place_m in places_m:
                eye, way = (view.position_m - (*place_m, 0.87)) / axes_m, ray / axes_m
                image[(way @ eye) ** 2 > (way**2).sum(axis=-1) * (eye @ eye - 1)] = (40, 50, 120)
            yield (image * light + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)

    return lambda *places_m, **conditions: list(images(*places_m, **conditions))


@pytest.fixture
def watch(layout, settings, cpu):
    def watch(samples, frames, step_s=0.2):
        detector = MultiviewDetector(layout, settings, cpu.lane(), initial_state(layout, samples))
        return [detector.detect(index, index * step_s, images) for index, images in enumerate(frames)]

    return watch


def people(result):
    return result.detections.xy_m[result.detections.score > 0]


def test_no_empty_scene_is_needed(watch, film):
    places_m = np.random.default_rng(1).uniform(-1.5, 1.5, (16, 3, 2))
    *_, last = watch([film(*three) for three in places_m], [film((1, 0), (-1, 0.5))] * 3)
    np.testing.assert_allclose(sorted(people(last).tolist()), [(-1, 0.5), (1, 0)], atol=0.08)


def test_somebody_who_stands_still_stays_while_the_light_drifts(watch, film):
    """For four minutes, six times as long as it takes to absorb a thing."""
    tints = np.linspace((1, 1, 1), (0.5, 0.6, 0.7), 160)
    found = watch([film()], (film((0.5, 0.5), light=tint) for tint in tints), step_s=1.5)
    for result in found[1:]:
        np.testing.assert_allclose(people(result), [(0.5, 0.5)], atol=0.12)


@pytest.mark.parametrize("change", [{"light": 0.55}, {"light": 1.45}, {"shadow": 0.8}])
def test_a_sudden_change_of_light_is_nobody(watch, film, change):
    assert [len(people(result)) for result in watch([film()], [film(), *[film(**change)] * 5])] == [0] * 6


def test_the_ghost_of_somebody_in_the_first_background_fades_in_seconds(watch, film):
    counts = [len(people(result)) for result in watch([film((0, 0))], [film()] * 20)]
    assert max(counts[:4]) == 1 and not any(counts[10:])


def test_a_view_that_is_knocked_or_dark_is_left_out_until_it_is_back(watch, film):
    whole = film((0, 1))
    knocked = [np.roll(whole[0], 5, axis=1), *whole[1:]]
    found = watch([film()], [whole, whole, knocked, [knocked[0], whole[1] // 40, whole[2]], [None, *whole[1:]], whole])
    assert [result.lost_views for result in found] == [[], [], [0], [0, 1], [], []]
    assert found[3].detections is None
    for result in found[2], found[4], found[5]:
        np.testing.assert_allclose(people(result), [(0, 1)], atol=0.1)


def test_a_camera_that_starts_black_joins_once_it_sees(watch, film):
    def capped(images):
        return [images[0] * 0 + 16, *images[1:]]

    found = watch([capped(film())], [capped(film((0, 1))), capped(film()), film(), film((1, 0)), film((1, 0))])
    assert [result.lost_views for result in found] == [[0], [0], [], [], []]
    np.testing.assert_allclose([people(found[0]), people(found[-1])], [[(0, 1)], [(1, 0)]], atol=0.1)


def test_the_first_background_is_from_before_a_knock(watch, film):
    knocked = [np.roll(image, 5, axis=1) for image in film()]
    assert [s.lost_views for s in watch([film()] * 3 + [knocked] * 9, [film(), knocked])] == [[], [0, 1, 2]]


def test_people_outside_the_area_are_explained_but_not_reported(watch, film):
    *_, last = watch([film()], [film((0, 0), (-2.5, 0.5))] * 3)
    np.testing.assert_allclose(people(last), [(0, 0)], atol=0.08)


def test_an_area_that_no_two_cameras_see_is_refused(views):
    with pytest.raises(UserError, match=r"no two cameras see a person .* on the site's area"):
        Layout(views, Site(area=((50, 50), (55, 50), (55, 55))), None, 45)


def test_map_coordinates_are_refused(views):
    moved = [Viewpoint.at(view.name, view.lens, view.camera_from_world @ placement(-5e5, -4e6)) for view in views]
    with pytest.raises(UserError, match="4000 km from the origin"):
        Layout(moved, Site(), None, 45)
