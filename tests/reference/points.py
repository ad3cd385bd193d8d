"""The twins that turn a depth image into a Point Ensemble Image."""

import numpy as np

from tests.reference.geometry import AREA_UNIT_MM2, SAMPLE_COUNT, F, fields

NO_DEPTH_MM, FULL_VOTE = 65535, 4


def sample_depth(depth, stride, mm_per_unit, max_depth_mm, max_step, samples_mm, **_):
    image = depth.astype(F)
    middle = image[1:-1, 1:-1]

    def near(neighbours):
        return np.abs(neighbours - middle) <= max_step * middle

    on_surface = (near(image[1:-1, :-2]) | near(image[1:-1, 2:])) & (near(image[:-2, 1:-1]) | near(image[2:, 1:-1]))
    depth_mm = middle * mm_per_unit
    kept_mm = np.where(on_surface & (depth_mm <= max_depth_mm), np.floor(depth_mm + 0.5), 0)
    samples_mm[:] = kept_mm[::stride, ::stride].ravel()


def update_room(samples_mm, voting, frames, margin_mm, margin_per_mm, memory_votes, room_mm, votes, moved, **_):
    """Takes the whole batch."""
    for frame in range(frames):
        depth_mm = samples_mm[frame].astype(int)
        margin = margin_mm + (margin_per_mm * F(depth_mm)).astype(int)
        moved[frame] = (depth_mm > 0) & (room_mm - depth_mm > margin)
        if voting[frame]:
            seen_mm, vote = np.where(depth_mm > 0, depth_mm, NO_DEPTH_MM), np.where(depth_mm > 0, FULL_VOTE, 1)
            votes += np.where(np.abs(seen_mm - room_mm) <= margin, vote, -vote)
            ousted = votes < 0
            room_mm[ousted], votes[ousted] = seen_mm[ousted], vote[ousted]
            votes.clip(max=FULL_VOTE * memory_votes, out=votes)


def backproject(samples_mm, rays, floor_grid, camera_height_mm, low_mm, high_mm, points, cells, **_):
    grid, depth_mm = fields(floor_grid[0]), F(samples_mm)
    x_mm, y_mm, z_mm = np.rint(rays[:3] * depth_mm + F([[0], [0], [camera_height_mm]])).astype(int)
    area_mm2 = rays[3] * depth_mm * depth_mm
    column, row = (x_mm - grid.x_mm) // grid.cell_mm, (y_mm - grid.y_mm) // grid.cell_mm
    within_border = (column > 0) & (column < grid.columns - 1) & (row > 0) & (row < grid.rows - 1)
    kept = (area_mm2 > 0) & (z_mm >= low_mm) & (z_mm <= high_mm) & within_border
    cells[:] = np.where(kept, row * grid.columns + column, -1)
    points["x_mm"], points["y_mm"], points["z_mm"] = x_mm, y_mm, z_mm
    points["area"] = np.minimum(area_mm2 / AREA_UNIT_MM2 + 1, 65535)


def clear(counters, **_):
    counters[...] = 0


def count_cells(points, cells, cell_start, tops, **_):
    kept = np.flatnonzero(cells >= 0)
    cell_start += np.bincount(cells[kept], minlength=len(cell_start))
    np.maximum.at(tops, cells[kept], (points["z_mm"][kept].astype(int) + 1) * SAMPLE_COUNT - 1 - kept)


def scan_cells(cell_start, **_):
    cell_start[:] = cell_start.cumsum()


def sort_points(points, cells, cell_start, order, sorted, **_):
    kept = np.flatnonzero(cells >= 0)
    by_cell = kept[np.argsort(cells[kept])]
    order[: len(kept)], sorted[: len(kept)] = by_cell, points[by_cell]
    cell_start[:] = np.searchsorted(cells[by_cell], np.arange(len(cell_start)))
