"""Depth to indexed points, and the static room, on scenes with known answers."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose, transform
from tests.kernels.optics import LENS, LEVEL, Bench
from tests.reference.geometry import columns_of, points_of

SMALL = LENS.replace(width=80, height=60, fx=70, fy=72, cx=41, cy=28)
poses = st.builds(Pose, height_m=st.floats(2, 4), down_deg=st.floats(30, 90), roll_deg=st.floats(-180, 180))


@given(poses, st.sampled_from([0.001, 0.0002]))
def test_a_plane_seen_through_a_distorted_lens_is_flat_and_in_place(cpu, pose, unit_m):
    lens = SMALL.replace(distortion=(-0.3, 0.1, 0.004, -0.003, 0.01), unit_m=unit_m)
    depth_m = (pose.height_m - 1) / np.maximum(-lens.rays() @ pose.up, 1e-6)
    frame = Frame(0, 0, np.rint(depth_m * (depth_m < 5) / unit_m).astype(np.uint16))
    bench = Bench(frame, pose, cpu, "detector.points.max_step=1", camera=Camera(fps=1, depth=lens))
    kept = bench.workspace.cell_start[0, -1]
    points_mm = np.column_stack(columns_of(bench.workspace.sorted[0, :kept])[:3])

    assert kept == np.count_nonzero(bench.samples_mm) > 500
    assert np.abs(points_mm[:, 2] - 1000).max() <= 1
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    in_camera_m = transform(pose.camera_from_world, points_mm / 1000)
    pixels, _ = cv2.projectPoints(in_camera_m, np.zeros(3), np.zeros(3), matrix, lens.coefficients)
    rows, columns = places = pixels[:, 0, ::-1].T - 1
    np.testing.assert_allclose(places, np.rint(places), atol=0.1)
    samples = np.rint(rows) * (lens.width - 2) + np.rint(columns)
    np.testing.assert_array_equal(np.sort(samples), np.flatnonzero(bench.samples_mm))


@pytest.mark.parametrize("edge", [np.s_[:, 100], np.s_[100, :]])
def test_flying_pixels_go_and_the_surfaces_on_both_sides_stay(cpu, edge):
    rows, columns = np.indices((LENS.height, LENS.width))
    depth = np.where((columns if edge[1] == 100 else rows) < 100, 2000, 3000).astype(np.uint16)
    depth[edge] = 2500
    samples_mm = Bench(Frame(0, 0, depth), LEVEL, cpu).samples_mm
    np.testing.assert_array_equal(samples_mm[0], np.where(depth == 2500, 0, depth)[1:-1, 1:-1].ravel())


@given(poses, st.integers(0, 1000), st.sampled_from([0, 30, 3000]))
def test_the_index_holds_each_kept_sample_once_in_its_cell_below_the_cell_s_top(cpu, pose, seed, spread_mm):
    random, shape = np.random.default_rng(seed), (SMALL.height, SMALL.width)
    depth = (random.integers(1900, 1901 + spread_mm, shape) * (random.random(shape) > 0.1)).astype(np.uint16)
    bench = Bench(Frame(0, 0, depth), pose, cpu, "detector.points.max_step=1", camera=Camera(fps=1, depth=SMALL))
    ensemble, grid = bench.workspace, bench.view.grid[0]
    start, tops = ensemble.cell_start[0], ensemble.tops[0]
    x_mm, y_mm, z_mm, _ = every_point = points_of(bench.samples_mm[0], bench.view.rays, bench.view.camera_height_mm)

    kept = np.flatnonzero((bench.samples_mm[0] > 0) & (z_mm >= 300) & (z_mm <= 2300))
    cells = (y_mm - grid["y_mm"]) // grid["cell_mm"] * grid["columns"] + (x_mm - grid["x_mm"]) // grid["cell_mm"]
    held = zip(
        np.repeat(np.arange(len(tops)), np.diff(start)), *columns_of(ensemble.sorted[0, : start[-1]]), strict=True
    )
    assert sorted(held) == sorted(zip(cells[kept], *every_point[:, kept], strict=True))
    assert start[0] == 0 and np.array_equal(tops > 0, np.diff(start) > 0)
    for cell in np.flatnonzero(tops)[::7]:
        assert tops[cell] == z_mm[kept[cells[kept] == cell]].max()


@pytest.mark.parametrize(
    "depths_mm, voting, moved",
    [
        pytest.param([4000, 4000, 3000, 4000], "1111", "0010", id="a passer-by"),
        pytest.param([4000, 3900, 3850, 5000, 0], "10000", "00100", id="only what is nearer by the margin"),
        pytest.param([4000] * 9 + [3000] * 6, "1" * 15, "0" * 9 + "111100", id="what stays outlasts the memory"),
        pytest.param([4000] + [3000] * 5, "100000", "011111", id="frames that do not vote"),
        pytest.param([3000, 4000, 4000, 3000], "1111", "0001", id="somebody who was there at first"),
        pytest.param([4000, 0, 0, 0, 4000], "11111", "00000", id="a surface that often drops out"),
        pytest.param([0, 0, 3000], "111", "001", id="in front of nothing"),
    ],
)
def test_the_background_s_votes(cpu, depths_mm, voting, moved):
    found = np.empty(len(depths_mm), np.uint8)
    cpu.lane().launch(
        "update_background", 1, 1, samples_mm=np.uint16(depths_mm), voting=np.uint8(list(map(int, voting))),
        moved=found, background_mm=np.zeros(1, np.uint16), votes=np.zeros(1, np.int32), frames=len(depths_mm),
        samples=1, margin_mm=80, margin_per_mm=0.01, memory_votes=3,
    )  # fmt: skip
    assert "".join(map(str, found)) == moved
