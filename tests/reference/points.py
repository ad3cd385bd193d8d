"""The twins that turn a depth image into a Point Ensemble Image."""

import numpy as np

from tests.reference.geometry import F, fields, layers_of, pack, points_of

NO_DEPTH_MM, FULL_VOTE = 65535, 4


def sample_depth(depth, swapped, stride, mm_per_unit, max_depth_mm, max_step, samples_mm, **_):
    image = (depth.byteswap() if swapped else depth).astype(F)
    middle = image[1:-1, 1:-1]

    def near(neighbours):
        return np.abs(neighbours - middle) <= max_step * middle

    on_surface = (near(image[1:-1, :-2]) | near(image[1:-1, 2:])) & (near(image[:-2, 1:-1]) | near(image[2:, 1:-1]))
    depth_mm = middle * mm_per_unit
    kept_mm = np.where(on_surface & (depth_mm <= max_depth_mm), np.floor(depth_mm + 0.5), 0)
    samples_mm[:] = kept_mm[::stride, ::stride].ravel()


def update_background(
    samples_mm, voting, frames, margin_mm, margin_per_mm, memory_votes, background_mm, votes, moved, **_
):
    """Takes the whole batch."""
    for frame in range(frames):
        depth_mm = samples_mm[frame].astype(int)
        margin = margin_mm + (margin_per_mm * F(depth_mm)).astype(int)
        moved[frame] = (depth_mm > 0) & (background_mm - depth_mm > margin)
        if voting[frame]:
            seen_mm, vote = np.where(depth_mm > 0, depth_mm, NO_DEPTH_MM), np.where(depth_mm > 0, FULL_VOTE, 1)
            votes += np.where(np.abs(seen_mm - background_mm) <= margin, vote, -vote)
            ousted = votes < 0
            background_mm[ousted], votes[ousted] = seen_mm[ousted], vote[ousted]
            votes.clip(max=FULL_VOTE * memory_votes, out=votes)


def backproject(
    samples_mm, moved, rays, floor_grid, height_layers, camera_height_mm, low_mm, high_mm,
    points, ranks, counts, tops, occupied, **_,
):  # fmt: skip
    grid = fields(floor_grid[0])
    x_mm, y_mm, z_mm, area = every_point = points_of(samples_mm, rays, camera_height_mm)
    column, row = (x_mm - grid.x_mm) // grid.cell_mm, (y_mm - grid.y_mm) // grid.cell_mm
    within_border = (column > 0) & (column < grid.columns - 1) & (row > 0) & (row < grid.rows - 1)
    cell_of = row * grid.columns + column
    kept = np.flatnonzero((area > 0) & (z_mm >= low_mm) & (z_mm <= high_mm) & within_border)
    kept = kept[np.argsort(cell_of[kept])]
    cells, count = cell_of[kept], len(kept)
    pack(points[:count], *every_point[:, kept], moved[kept])
    ranks["cell"][:count], ranks["within"][:count] = cells, np.arange(count) - np.searchsorted(cells, cells)
    counts += np.append(np.bincount(cells, minlength=len(tops)), count)
    np.maximum.at(tops, cells, z_mm[kept])
    layers = layers_of(height_layers, z_mm[kept])
    np.bitwise_or.at(occupied, cells[layers >= 0], (1 << layers[layers >= 0]).astype(np.int32))


def clear(counters, **_):
    counters[...] = 0


def scan_cells(counts, cell_start, **_):
    cell_start[:] = counts.cumsum() - counts


def sort_points(points, ranks, cell_start, sorted, **_):
    count = cell_start[-1]
    sorted[:count] = points[np.argsort(ranks[:count], order=["cell", "within"])]
