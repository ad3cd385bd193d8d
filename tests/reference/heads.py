"""The twins that find candidate heads, score them and choose among them."""

import numpy as np

from tests.reference.geometry import (
    AREA_UNIT_MM2,
    LAYERS,
    F,
    cells_round,
    columns_of,
    each_head,
    fields,
    have_moved,
    layers_of,
    places_near,
)

STEPS_PER_UNIT = 1 << 18
FLAT_MM = 20


def find_crowns(
    sorted, cell_start, floor_grid, height_layers, radius_mm, radius_per_mm, headroom, high_mm, capacity,
    crowns, crown_count, **_,
):  # fmt: skip
    grid, points = fields(floor_grid[0]), sorted[: cell_start[-1]]
    x_mm, y_mm, z_mm, _ = columns_of(points)
    cells, layers = np.repeat(np.arange(len(cell_start) - 1), np.diff(cell_start)), layers_of(height_layers, z_mm)
    rank = np.argsort(np.lexsort((points["place"], -cells, z_mm))) + 1
    best = np.zeros((len(cell_start), LAYERS), int)
    np.maximum.at(best, (cells[layers >= 0], layers[layers >= 0]), rank[layers >= 0])
    found = []
    for cell in np.unique(cells[layers >= 0]):
        row, column = divmod(cell, grid.columns)
        out_mm = np.sqrt(np.square(F([grid.x_mm + column * grid.cell_mm, grid.y_mm + row * grid.cell_mm])).sum())
        around = best[cells_round(grid, column, row, max(radius_mm, int(radius_per_mm * out_mm)))].max(axis=0)
        found += [
            (cell * LAYERS + layers[i], x_mm[i], y_mm[i], z_mm[i])
            for i in range(cell_start[cell], cell_start[cell + 1])
            if layers[i] >= 0 and z_mm[i] <= high_mm and rank[i] == around[layers[i] :][: headroom + 1].max()
        ]
    crowns[: len(found)] = found[:capacity]
    crown_count += len(found)


def locate_heads(
    crowns, crown_count, sorted, cell_start, floor_grid, camera_height_mm,
    radius_mm, drop_mm, min_area_mm2, centred, hidden_mm, heads, head_count, **_,
):  # fmt: skip
    for crown in map(fields, crowns[:crown_count]):
        near = sorted[places_near(floor_grid, cell_start, crown, radius_mm)]
        x_mm, y_mm, z_mm, areas = columns_of(near)
        areas = areas * (z_mm <= crown.z_mm)
        if (
            F(areas[(z_mm >= crown.z_mm - 2 * drop_mm) & (z_mm <= crown.z_mm - FLAT_MM)].sum()) * AREA_UNIT_MM2
            < min_area_mm2
        ):
            continue
        areas = areas * (z_mm >= crown.z_mm - drop_mm)
        area = F(areas.sum())
        place_mm = F([crown.x_mm, crown.y_mm])
        if centred:
            place_mm += F([areas @ (x_mm - crown.x_mm), areas @ (y_mm - crown.y_mm)]) / area
        out_mm, fall_mm = np.sqrt(np.square(place_mm).sum()), camera_height_mm - crown.z_mm
        range_mm = np.maximum(np.sqrt(out_mm * out_mm + fall_mm * fall_mm), 1)
        middle_mm = np.rint(place_mm * (1 + centred * hidden_mm / range_mm))
        away = place_mm / out_mm if out_mm else (0, 1)
        moved = F(areas @ have_moved(near)) / area
        heads[head_count] = (crown.name, *middle_mm, crown.z_mm, fall_mm / range_mm, *away, moved)
        head_count += 1


def feature_map(heads, head_count, histograms, views, rooted, features, **_):
    features[:] = 0
    for index, head in each_head(heads, head_count):
        features[index] = np.outer(_view_shares(head, views), _mapped(histograms[index], rooted)).ravel()


def svm_score(heads, head_count, histograms, weights, bias, views, rooted, scores, **_):
    for index, head in each_head(heads, head_count):
        blended = (_view_shares(head, views)[:, None] * weights.reshape(views, -1)).sum(axis=0)
        steps = np.rint(STEPS_PER_UNIT * blended * _mapped(histograms[index], rooted)).astype(int)
        scores[index] = F(steps.sum()) / STEPS_PER_UNIT + bias


def network_score(
    heads, head_count, histograms, first_weights, first_scales, first_biases, second_weights, second_biases,
    last_weights, bias, gate, svm_share, views, rooted, scores, **_,
):  # fmt: skip
    units = len(first_scales)
    for index, head in each_head(heads, head_count):
        if scores[index] > gate:
            levels = np.minimum(_mapped(histograms[index], rooted) * 20 + 0.5, 63).astype(int)
            biases = (_view_shares(head, views)[:, None] * first_biases.reshape(views, units)).sum(axis=0)
            first = np.maximum(F(levels @ first_weights.reshape(-1, units)) * first_scales + biases, 0)
            second = np.vstack([second_biases, first[:, None] * second_weights.reshape(units, -1)]).cumsum(axis=0)[-1]
            steps = np.rint(65536 * np.clip(np.maximum(second, 0) * last_weights, -100, 100)).astype(int)
            scores[index] = svm_share * scores[index] + (F(steps.sum()) / 65536 + bias)


def select_detections(heads, head_count, scores, moved_bonus, min_score, radius_mm, detections, detection_count, **_):
    heads = heads[:head_count]
    scores = scores[:head_count] + moved_bonus * heads["moved"] * heads["moved"]
    best_first = np.lexsort((heads["crown"], -scores))
    heads, scores = heads[best_first], scores[best_first]
    x_mm, y_mm = heads["x_mm"].astype(int), heads["y_mm"].astype(int)
    close = (x_mm - x_mm[:, None]) ** 2 + (y_mm - y_mm[:, None]) ** 2 < radius_mm**2
    chosen = np.flatnonzero((scores >= min_score) & ~np.tril(close, -1).any(axis=1))
    detection_count[...] = len(chosen)
    chosen = chosen[: len(detections)]
    detections["head"][: len(chosen)], detections["score"][: len(chosen)] = heads[chosen], scores[chosen]


def _view_shares(head, views):
    view, beyond = divmod(np.clip(head.steepness, 0, 1) * (views - 1), 1)
    shares = np.zeros(views + 1, F)
    shares[int(view) : int(view) + 2] = 1 - beyond, beyond
    return shares[:views]


def _mapped(histogram, rooted):
    return np.sqrt(histogram) if rooted else histogram
