"""The twins that find candidate heads, score them and choose among them."""

from types import SimpleNamespace

import numpy as np

from tests.reference.geometry import (
    AREA_UNIT_MM2,
    F,
    cells_round,
    columns_of,
    each_head,
    fields,
    have_moved,
    places_near,
    points_of,
    split_tops,
)

STEPS_PER_UNIT = 1 << 18


def find_crowns(tops, floor_grid, radius_mm, low_mm, high_mm, capacity, crowns, crown_count):
    grid, (height_mm, samples) = fields(floor_grid[0]), split_tops(tops)
    found = [
        samples[cell]
        for cell in np.flatnonzero((height_mm >= low_mm) & (height_mm <= high_mm))
        if tops[cell] == tops[cells_round(grid, cell % grid.columns, cell // grid.columns, radius_mm)].max()
    ]
    crowns[: len(found)] = found[:capacity]
    crown_count += len(found)


def locate_heads(
    crowns, crown_count, samples_mm, rays, sorted, cell_start, floor_grid, camera_height_mm,
    radius_mm, drop_mm, min_area_mm2, centred, hidden_mm, heads, head_count, **_,
):  # fmt: skip
    every_point = points_of(samples_mm, rays, camera_height_mm)
    for sample in crowns[:crown_count]:
        crown = SimpleNamespace(**dict(zip(("x_mm", "y_mm", "z_mm"), every_point[:3, sample].tolist(), strict=True)))
        near = sorted[places_near(floor_grid, cell_start, crown, radius_mm)]
        x_mm, y_mm, z_mm, areas = columns_of(near)
        areas = areas * (z_mm <= crown.z_mm)
        if F(areas[z_mm >= crown.z_mm - 2 * drop_mm].sum()) * AREA_UNIT_MM2 < min_area_mm2:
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
        heads[head_count] = (sample, *middle_mm, crown.z_mm, fall_mm / range_mm, *away, moved)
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
