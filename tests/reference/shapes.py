"""The twins of the histograms that need only depth."""

from itertools import product

import numpy as np

from tests.reference.geometry import (
    AREA_UNIT_MM2,
    F,
    cells_near,
    columns_of,
    each_head,
    fields,
    look_up,
    places_near,
    project,
    shares,
)

ONE = 1 << 16
"""In the fixed point in which the shape histogram finds its bins."""
CROWN_TO_MIDDLE_MM = 110


def hohd(heads, head_count, tops, floor_grid, radius_mm, drop_mm, bins, offset, histograms, **_):
    for index, head in each_head(heads, head_count):
        near = tops[cells_near(floor_grid, head, radius_mm)]
        below_mm = head.top_mm - near[near > 0]
        below_mm = below_mm[(below_mm >= 0) & (below_mm < drop_mm)]
        histograms[index, offset:][:bins] = shares(below_mm * bins // drop_mm, bins)


def shape_histogram(
    heads, head_count, sorted, cell_start, floor_grid, radius_mm, above_mm, below_mm,
    layers, along_bins, across_bins, offset, histograms, **_,
):  # fmt: skip
    tall_mm, shape = above_mm + below_mm, (layers, along_bins, across_bins)
    per_face = AREA_UNIT_MM2 * (layers * across_bins) / (tall_mm * 2 * radius_mm)

    def bin_towards(direction, bins, from_head_mm):
        step = np.rint(F(direction) * (F(bins * ONE / 2) / radius_mm)).astype(int)
        return (step @ from_head_mm + bins * ONE // 2) // ONE

    for index, head in each_head(heads, head_count):
        x_mm, y_mm, z_mm, areas = columns_of(sorted[places_near(floor_grid, cell_start, head, radius_mm)])
        from_head_mm = np.array([x_mm - head.x_mm, y_mm - head.y_mm])
        layer = (head.top_mm + above_mm - z_mm) * int(np.ceil(layers * ONE / tall_mm)) // ONE
        along = bin_towards((head.away_x, head.away_y), along_bins, from_head_mm)
        across = bin_towards((head.away_y, -head.away_x), across_bins, from_head_mm)
        edges = [np.arange(bins + 1) - 0.5 for bins in shape]
        counts, _ = np.histogramdd([layer, along, across], edges, weights=areas)
        histograms[index, offset:][: counts.size] = F(counts.ravel()) * per_face


def outline_histogram(
    heads, head_count, samples_mm, to_samples, pane_mm, rows_above, rows, columns,
    front_mm, behind_mm, far_mm, offset, histograms, **_,
):  # fmt: skip
    to = fields(to_samples[0])
    image_mm = samples_mm.reshape(to.height, to.width)
    tops, lefts = F(np.mgrid[:rows, :columns] - np.array([rows_above, columns / 2])[:, None, None])
    for index, head in each_head(heads, head_count):
        lean, fall = head.steepness * pane_mm, np.sqrt(np.maximum(1 - head.steepness * head.steepness, 0)) * pane_mm
        middle_mm = F([head.x_mm, head.y_mm, head.top_mm - CROWN_TO_MIDDLE_MM])
        right_mm = F([head.away_y * pane_mm, -head.away_x * pane_mm, 0])
        down_mm = -F([head.away_x * lean, head.away_y * lean, fall])
        middle, right, down = (
            F(project(to, *middle_mm + step_mm)[:3])[:, None, None] for step_mm in (0, right_mm, down_mm)
        )
        kinds = np.zeros((5, rows, columns))
        for across, along in product((0.25, 0.75), repeat=2):
            u, v, window_mm = middle + (lefts + across) * (right - middle) + (tops + along) * (down - middle)
            seen_mm, inside = look_up(image_mm, u, v)
            beyond_mm = seen_mm - window_mm
            kind = np.select(
                [seen_mm == 0, beyond_mm <= -front_mm, beyond_mm <= behind_mm, beyond_mm <= far_mm], range(4), 4
            )
            kinds += (inside & (kind == np.arange(5)[:, None, None])) / 4
        histograms[index, offset:][: kinds.size] = kinds.ravel()


def place_histogram(
    heads, head_count, camera_height_mm, first_height_mm, height_step_mm, height_bins,
    range_step_mm, range_bins, total, offset, histograms, **_,
):  # fmt: skip
    def spread(place, bins):
        return total * np.maximum(1 - np.abs(np.clip(place, 0, bins - 1) - np.arange(bins, dtype=F)), 0)

    for index, head in each_head(heads, head_count):
        range_mm = np.sqrt(np.square(F([head.x_mm, head.y_mm, head.top_mm - camera_height_mm])).sum())
        heights = spread((head.top_mm - first_height_mm) / height_step_mm, height_bins)
        ranges = spread(range_mm / range_step_mm - 1, range_bins)
        histograms[index, offset:][: height_bins + range_bins] = np.concatenate([heights, ranges])
