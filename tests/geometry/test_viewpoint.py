import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.viewpoint import Viewpoint
from tests.sources.rigs import LENS, looking


def view_from(eye_m, distortion):
    rotation, translation_m = looking(eye_m)
    lens = Lens(**LENS, distortion=distortion)
    return Viewpoint(name="c", lens=lens, rotation=rotation.tolist(), translation_m=translation_m.tolist())


@given(
    eye_m=st.tuples(st.floats(1, 30), st.floats(-30, 30), st.floats(1, 9)),
    k1=st.floats(-0.2, 0.2),
    shrink=st.sampled_from([1, 2, 4]),
)
def test_each_pixels_ray_leads_back_to_it(eye_m, k1, shrink):
    view = view_from(eye_m, (k1, 0, 0, 0)).shrunk(shrink)
    pixels = np.stack(np.meshgrid(np.arange(view.lens.width), np.arange(view.lens.height)), axis=-1)
    assert view.position_m == pytest.approx(eye_m)
    assert np.abs(view.pixels(eye_m + 5 * view.rays()) - pixels).max() < 0.01


def test_points_behind_the_camera_or_where_the_lens_model_folds_back_are_not_seen():
    view = view_from((0, -4, 1e-3), (-0.2, 0, 0, 0))
    folded_m = np.array([4 * 5**0.5, 0, 0])
    assert view.lens.project(np.array([5**0.5, 0, 1])) == pytest.approx((LENS["cx"], LENS["cy"]))
    assert view.sees(np.array([(0, 0, 0), (0, -8, 0), folded_m, (3, 0, 0)])).tolist() == [True, False, False, False]
