import numpy as np
import pytest

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.raycast import FAR_M, Raycaster, pack, tile_bounds
from rgbdgpu.simulate.solids import Finish, Pen
from rgbdgpu.simulate.view import ray_table
from tests.reference.raycast import raycast

GREY = Finish((0.5, 0.5, 0.5))
LENS = Lens(width=101, height=75, fx=100, fy=100, cx=50, cy=37)
DISTORTED = LENS.replace(fx=70, fy=70, distortion=(0.09, -0.27, 0.002, -0.001, 0.095))


def jumble(seed, nearest_m=-0.5):
    """Solids of every shape and attitude, in the camera frame."""
    dice, pen = Dice(seed), Pen()
    for _ in range(20):
        for draw in (Pen.box, Pen.ball, Pen.rod):
            at = pen.at(dice.within(1.5), dice.within(1), dice(nearest_m, 6), *(dice.within(3) for _ in range(3)))
            size = [dice(0.02, 0.5) for _ in range(3)]
            draw(at, (0, 0, 0), size, *[(dice(0.02, 0.3), dice(0.02, 0.3))] * (draw is Pen.rod), GREY)
    return pen.solids()


def blank(lens, *frames):
    shape = (*frames, lens.height, lens.width)
    return np.full(shape, FAR_M, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)


def cast(pen, backend):
    return Raycaster(LENS, np.eye(4), np.zeros(3), backend).cast(pen.solids(), first_id=1)


@pytest.mark.parametrize("lens", [LENS, DISTORTED])
@pytest.mark.parametrize("seed", range(3))
def test_kernel_equals_its_twin(cpu, lens, seed):
    lamp, solids = np.float32([0.5, -2, 0.25]), jumble(seed)
    picture = Raycaster(lens, np.eye(4), lamp, cpu).cast(solids)
    expected = raycast(ray_table(lens), pack(solids, lens)[0], lamp, *blank(lens))
    assert len(np.unique(picture.ids)) > 5
    for image, twin in zip(picture, expected, strict=True):
        np.testing.assert_array_equal(image, twin)


def test_frames_of_a_batch_are_drawn_apart(cpu):
    packed = [[array[:40] for array in pack(jumble(seed, nearest_m=2), LENS)] for seed in range(2)]
    solids, bounds = map(np.stack, zip(*packed, strict=True))
    depth_m, ids, facing = blank(LENS, 2)
    arrays = {"rays": ray_table(LENS), "tiles": tile_bounds(LENS), "solids": solids, "bounds": bounds}
    numbers = {"width": LENS.width, "height": LENS.height, "count": 40, "lamp_x": 0, "lamp_y": 0, "lamp_z": 0}
    cpu.lane().launch("raycast", 2, 1, depth_m=depth_m, ids=ids, facing=facing, **arrays, **numbers)
    for frame in range(2):
        expected = raycast(ray_table(LENS), solids[frame], np.zeros(3, np.float32), *blank(LENS))
        for image, twin in zip((depth_m, ids, facing), expected, strict=True):
            np.testing.assert_array_equal(image[frame], twin)


def test_drawing_over_a_picture_equals_drawing_all_at_once_and_leaves_it_unchanged(cpu):
    caster, solids = Raycaster(LENS, np.eye(4), np.zeros(3), cpu), jumble(0, nearest_m=2)
    first = caster.cast(solids[:30])
    np.testing.assert_array_equal(caster.cast(solids[30:], first, 30), caster.cast(solids))
    np.testing.assert_array_equal(first, caster.cast(solids[:30]))


def test_a_ball_is_hit_on_its_near_side_and_fills_its_outline(cpu):
    pen = Pen()
    pen.ball((0, 0, 2), (0.5, 0.5, 0.5), GREY)
    picture = cast(pen, cpu)
    hit = picture.ids == 1
    points_m = (LENS.rays() * picture.depth_m[..., None])[hit]
    np.testing.assert_allclose(np.linalg.norm(points_m - (0, 0, 2), axis=1), 0.5, atol=1e-5)
    assert hit.sum() == pytest.approx(np.pi * (100 * np.tan(np.arcsin(0.25))) ** 2, rel=0.02)
    assert (picture.depth_m[37, 50], picture.facing[37, 50]) == pytest.approx((1.5, 1))


def test_a_floor_that_reaches_behind_the_camera_is_seen_at_the_right_depth_and_angle(cpu):
    pen = Pen()
    pen.box((0, 1.5, 0), (40, 0.5, 40), GREY)
    picture, rays = cast(pen, cpu), LENS.rays()[45:]
    np.testing.assert_allclose(picture.depth_m[45:], 1 / rays[..., 1], rtol=1e-5)
    np.testing.assert_allclose(picture.facing[45:], rays[..., 1] / np.linalg.norm(rays, axis=2), rtol=1e-4)
    assert not picture.ids[:38].any()


def test_a_cone_shows_its_small_cap_and_then_its_side(cpu):
    pen = Pen()
    pen.rod((0, 0, 2), (0, 0, 3), (0.1, 0.9), GREY)
    picture = cast(pen, cpu)
    assert (picture.depth_m[37, 52], picture.facing[37, 50]) == pytest.approx((2, 1))
    assert picture.depth_m[37, 70] == pytest.approx(2.5)  # Where 0.2 z = 0.1 + 0.8 (z - 2).
    assert picture.facing[37, 70] == pytest.approx((0.8 - 0.2) / np.hypot(1, 0.8) / np.hypot(1, 0.2), rel=1e-4)
    assert picture.depth_m[37, 82] == FAR_M
