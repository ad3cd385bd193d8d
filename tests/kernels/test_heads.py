"""Crowns, histograms and the choice among heads, on scenes with known answers."""

from dataclasses import replace

import numpy as np
import pytest

from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import ColorLens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate.solids import Pen
from tests.kernels.optics import BLUE, CAMERA, GREEN, HUE_BINS, LENS, LEVEL, OVERHEAD, RED, Bench, film


def board(range_m, width_m=0.3, height_m=1.7):
    pen = Pen()
    pen.block((0, range_m + 0.005, 0), (width_m, 0.01, height_m), RED)
    return pen


@pytest.mark.parametrize("radius_m, tops_mm", [(0.13, [1800, 1500]), (0.4, [1800])])
def test_a_lower_crown_is_hidden_only_within_the_radius(cpu, radius_m, tops_mm):
    pen = Pen()
    for x_m, top_m in ((-0.1, 1.8), (0.25, 1.5)):
        pen.limb((x_m, 0.2, 0), (x_m, 0.2, top_m - 0.09), (0.09, 0.09), RED)
    settings = f"detector.crowns.radius_m={radius_m}", "detector.crowns.headroom_m=4"
    heads = Bench(film(pen, OVERHEAD, cpu), OVERHEAD, cpu, *settings).heads()
    assert heads["top_mm"] == pytest.approx(tops_mm, abs=1)
    assert heads["x_mm"] == pytest.approx([-100, 250][: len(heads)], abs=10)
    assert heads["y_mm"] == pytest.approx(200, abs=10)


@pytest.mark.parametrize(
    "detector, gap_m, tops_mm",
    [("default", 0.15, [1850, 1500, 1150]), ("default", 0.08, [1710]), ("paper", 0.15, [1850])],
)
def test_a_column_holds_a_crown_under_each_gap_that_gives_headroom(cpu, detector, gap_m, tops_mm):
    pen = Pen()
    for level in range(3):
        pen.block((0, 2, 0.95 + level * (0.2 + gap_m)), (0.1, 0.01, 0.2), RED)
    heads = Bench(film(pen, LEVEL, cpu), LEVEL, cpu, detector=detector).heads()
    assert heads["top_mm"] == pytest.approx(tops_mm, abs=8)


def test_a_low_ceiling_hides_no_head_and_is_none_itself(cpu):
    pen = Pen()
    pen.block((0, 3, 2.05), (9, 9, 0.1), RED)
    pen.ball((0, 3, 1.8), (0.09, 0.09, 0.09), RED)
    assert Bench(film(pen, LEVEL, cpu), LEVEL, cpu).heads()["top_mm"] == pytest.approx([1890], abs=10)


def test_a_head_seen_from_the_side_is_placed_at_its_middle_and_a_speck_is_dropped(cpu):
    pen, pose = Pen(), Pose(height_m=2.7, down_deg=20)
    pen.ball((1, 3, 1.6), (0.09, 0.09, 0.09), RED)
    pen.ball((-0.5, 3, 1.6), (0.025, 0.025, 0.025), RED)
    frame = film(pen, pose, cpu)
    (head,) = Bench(frame, pose, cpu).heads()
    assert (head["x_mm"], head["y_mm"], head["top_mm"]) == pytest.approx((1000, 3000, 1690), abs=15)
    sight = np.array([1 / np.sqrt(10), 3 / np.sqrt(10), np.sin(np.arctan2(2.7 - 1.69, np.sqrt(10)))])
    assert (head["away_x"], head["away_y"], head["steepness"]) == pytest.approx(sight, abs=0.01)
    assert len(Bench(frame, pose, cpu, "detector.crowns.min_area_cm2=0").heads()) == 2


def test_the_hohd_of_a_step_has_the_two_levels_in_proportion(cpu):
    pen = Pen()
    pen.block((-0.5, 0, 0), (1, 1, 1.7), RED)
    pen.block((0.5, 0, 0), (1, 1, 1.5), RED)
    hohd = Bench(film(pen, OVERHEAD, cpu), OVERHEAD, cpu).histogram("hohd", -20, 20, 1700)
    # Of the 121 cells of 4 cm within 25 cm, the head's own column has 13. Bins are 3 cm deep.
    expected = np.zeros(15)
    expected[[0, 200 // 30]] = (54 + 13) / 121, 54 / 121
    np.testing.assert_allclose(hohd, expected, rtol=1e-6)


def test_the_jhch_of_a_two_colour_post_through_a_colour_camera_that_stands_apart(cpu):
    pen = Pen()
    pen.box((0, 5, 1), (5, 0.1, 3), GREEN)
    pen.block((0, 2, 0), (0.1, 0.01, 1.62), BLUE)
    pen.block((0, 2, 1.62), (0.1, 0.01, 0.08), RED)
    cos, sin = np.cos(0.1), np.sin(0.1)
    color = ColorLens(
        width=900, height=700, fx=800, fy=810, cx=440, cy=360, distortion=(0.2, -0.1, 0.002, 0.001),
        rotation_from_depth=((cos, 0, sin), (0, 1, 0), (-sin, 0, cos)), translation_from_depth_m=(0.2, 0.05, 0),
    )  # fmt: skip
    camera = CAMERA.replace(color=color)
    bench = Bench(film(pen, LEVEL, cpu, camera), LEVEL, cpu, detector="paper", camera=camera)
    expected = np.zeros((5, 11))
    expected[:2, HUE_BINS[RED]] = expected[2:, HUE_BINS[BLUE]] = 0.2
    np.testing.assert_allclose(bench.histogram("head_jhch", 0, 2000, 1700), expected.ravel(), atol=0.02)


def body_at_3_m(frame, cpu, *settings):
    bench = Bench(frame, LEVEL, cpu, *(f"detector.appearance.{setting}" for setting in settings))
    bench.put_head(0, 3000, 2000)
    heads = bench.workspace.suppress_non_maxima(bench.crowns, np.zeros((1, 512), np.float32))
    return bench.workspace.add_appearance(bench.pei, heads)[0].appearance[0]


@pytest.mark.parametrize("alpha_per_m", [0, 0.2, 2])
def test_a_body_s_layers_weigh_the_exponential_of_their_height(cpu, alpha_per_m):
    frame = film(board(3, height_m=2.2), LEVEL, cpu)
    appearance = body_at_3_m(frame, cpu, f"alpha_per_m={alpha_per_m}", "shades=hsv")
    weights = np.exp(alpha_per_m * 0.32 * np.arange(5))
    np.testing.assert_allclose(appearance[:, 5 * HUE_BINS[RED] + 4], weights / weights.sum(), rtol=0.03)


def test_dark_clothes_look_like_themselves_in_other_light_and_with_wrong_edges_and_not_like_each_other(cpu):
    frame = film(board(3, width_m=0.4, height_m=2.2), LEVEL, cpu)

    def look(bgr, shift_px=0):
        image = np.where(frame.load_color()[..., 2:] > 50, bgr, 230).astype(np.uint8)
        shifted = np.roll(image, shift_px, axis=1)
        return body_at_3_m(replace(frame, load_color=lambda shrink=1: shifted[::shrink, ::shrink]), cpu)

    navy, maroon = np.array([42, 22, 16]), np.array([20, 18, 42])
    same = np.sqrt(look(navy) * look(navy * [1.4, 1.5, 1.6], round(0.015 * LENS.fx))).sum()
    assert same > 0.9
    assert np.sqrt(look(navy) * look(maroon)).sum() < 0.2


@pytest.mark.parametrize("range_m", [2, 5])
def test_the_shape_histogram_holds_the_same_area_at_any_range(cpu, range_m):
    bench = Bench(film(board(range_m), LEVEL, cpu), LEVEL, cpu)
    shape = bench.histogram("shape", 100, 1000 * range_m + 100, 1700).reshape(12, 7, 9)
    assert shape.sum() * (0.84 / 12) * (0.7 / 9) == pytest.approx(0.3 * 0.7, rel=0.03)
    # The board is below the crown, one bin nearer than the head, and from 25 cm to its left to 5 cm to its right.
    assert shape[2:, 2, 1:6].sum() == pytest.approx(shape.sum())
    assert shape[2:, 2, 2:5].mean() == pytest.approx(1, rel=0.05)


def test_the_outline_tells_five_kinds_of_pane_and_those_off_the_image(cpu):
    """At 3 m a pane is 8 pixels wide, and the window's top row is above the image."""
    depth = np.zeros((LENS.height, LENS.width), np.uint16)
    depth[:, 128:192] = np.repeat([0, 2700, 2800, 3100, 3200, 3450, 3550, 7000], 8)
    bench = Bench(Frame(0, 0, depth), LEVEL, cpu, "detector.points.max_step=1")
    outline = bench.histogram("outline", 0, 3000, 1400 + 1190 - 3 * 80 + 110).reshape(5, 12, 8)
    assert not outline[:, 0].any()
    assert (outline[:, 1:] == np.eye(5)[:, None, [0, 1, 2, 2, 3, 3, 4, 4]]).all()


def test_height_and_range_are_each_shared_between_two_bins(cpu):
    place = Bench(film(board(3), LEVEL, cpu), LEVEL, cpu).histogram("place", 1950, 2600, 1400)
    expected = np.zeros(9 + 6)
    expected[[3, 4, 9 + 1, 9 + 2]] = 6, 3, 4.5, 4.5  # 1.4 m is 3 1/3 steps above 0.9 m; 3.25 m is 2 1/2 steps.
    np.testing.assert_allclose(place, expected, atol=1e-4)


def test_the_best_head_within_the_separation_stays_and_movement_counts(cpu):
    frame = film(board(3), LEVEL, cpu)
    bench = Bench(frame, LEVEL, cpu, "detector.min_score=-1", "detector.room.bonus=1")
    heads, scores = bench.crowns["heads"][0], np.zeros((1, 512), np.float32)
    heads[:6], bench.crowns["head_count"][0] = 0, 6
    heads["crown"][:6], heads["x_mm"][:6] = [0, 1, 2, 4, 3, 5], [0, 299, -300, 2000, 2100, 4000]
    scores[0, :6], heads["moved"][2] = [2, 1, 0.5, 0.6, 0.6, -1.1], 0.5
    (found,) = bench.workspace.suppress_non_maxima(bench.crowns, scores)
    assert found["head"]["x_mm"].tolist() == [0, -300, 2100]
    assert found["score"] == pytest.approx([2, 0.75, 0.6])
