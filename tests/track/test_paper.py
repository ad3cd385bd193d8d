import numpy as np
import pytest

from rgbdgpu import load_settings
from rgbdgpu.track.paper import similarity
from tests.track.walkers import Walker, film, ids_on, tracked


def standing(x_m, from_s, to_s, **more):
    return Walker([(from_s, x_m, 0), (to_s, x_m, 0)], **more)


def paper(walkers, duration_s, *overrides, **more):
    return tracked(film(walkers, duration_s, noise_m=0, **more), "tracker=paper", *overrides)


def test_similarity_is_the_printed_formula():
    a, b = np.array([0.64, 0.36]), np.array([0.36, 0.64])
    # Bhattacharyya sum 0.96: rho = exp(-30 * 0.04²). 50 cm apart: phi = exp(-0.5).
    assert similarity(a, b, 0.5, load_settings("tracker=paper").tracker) == pytest.approx((0.953134 + 0.606531) / 2)


def test_one_detection_is_a_track():
    assert paper([standing(0, 1, 1.01)], 2).frame.tolist() == [10]


@pytest.mark.parametrize(("jump_m", "tracks"), [(0.59, 1), (0.61, 2)])
def test_the_gate_is_sixty_centimetres(jump_m, tracks):
    assert paper([standing(0, 0, 1), standing(jump_m, 1.05, 1.15)], 2).track_id.nunique() == tracks


@pytest.mark.parametrize(("gap_s", "tracks"), [(9.8, 1), (10.2, 2)])
def test_a_track_lives_ten_seconds(gap_s, tracks):
    assert paper([standing(0, 0, 1), standing(0, 1 + gap_s, 13, shirt=20)], 13).track_id.nunique() == tracks


@pytest.mark.parametrize(
    ("overrides", "color", "by_colour"),
    [
        ((), True, True),
        (("tracker.histogram=color",), True, True),
        (("tracker.histogram=height",), True, False),
        ((), False, False),
    ],
)
def test_colour_outweighs_distance_within_the_gate(overrides, color, by_colour):
    red, red_later = standing(0, 0, 1), standing(0.4, 1.05, 1.15)
    table = paper(
        [red, red_later, standing(0.4, 0, 1, shirt=20), standing(0, 1.05, 1.15, shirt=20)], 2, *overrides, color=color
    )
    assert (ids_on(table, red) == ids_on(table, red_later)) == by_colour
