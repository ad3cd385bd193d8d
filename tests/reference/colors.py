"""The twins of the two histograms of colour and height."""

import numpy as np

from tests.reference.geometry import F, columns_of, each_head, fields, look_up, places_near, project, shares

HUES, SATURATIONS, WHITE_VALUE = 9, 5, 170


def head_jhch(
    heads, head_count, sorted, cell_start, bgr, image, floor_grid, to_color,
    radius_mm, drop_mm, layers, black_value, grey_saturation, hue_offset_deg, offset, histograms, **_,
):  # fmt: skip
    shades = HUES + 2
    for index, head in each_head(heads, head_count):
        points = sorted[places_near(floor_grid, cell_start, head, radius_mm)]
        z_mm, hue, saturation, value = _colored(points, bgr[max(image, 0)], to_color, hue_offset_deg)
        shade = np.select([value < black_value, saturation < grey_saturation], [HUES, HUES + 1], hue)
        layer = (head.top_mm - z_mm) * layers // drop_mm
        bins = (layer * shades + shade)[(layer >= 0) & (layer < layers) & (image >= 0)]
        histograms[index, offset:][: layers * shades] = shares(bins, layers * shades)


def body_jhch(
    detections, detection_count, sorted, cell_start, bgr, image, weights, floor_grid, to_color,
    min_score, radius_mm, low_mm, high_mm, layers, black_value, grey_saturation, appearances, **_,
):  # fmt: skip
    black, grey, white, shades = HUES * SATURATIONS + np.arange(4)
    for index, head in each_head(detections["head"], detection_count):
        points = sorted[places_near(floor_grid, cell_start, head, radius_mm)]
        z_mm, hue, saturation, value = _colored(points, bgr[max(image, 0)], to_color)
        colorful = hue * SATURATIONS + np.minimum(saturation * SATURATIONS, SATURATIONS - 1).astype(int)
        pale = np.where(value >= WHITE_VALUE, white, grey)
        shade = np.select([value < black_value, saturation < grey_saturation], [black, pale], colorful)
        layer = (z_mm - low_mm) * layers // (high_mm - low_mm)
        used = (layer >= 0) & (layer < layers) & (image >= 0) & (detections["score"][index] >= min_score)
        histogram = shares((layer * shades + shade)[used], layers * shades, weights[z_mm[used] - low_mm])
        appearances[index] = histogram.reshape(layers, shades)


def _colored(points, bgr, to_color, hue_offset_deg=0):
    """Height, hue bin, saturation and value of those points that the colour camera sees."""
    x_mm, y_mm, z_mm, _ = columns_of(points)
    u, v, _, in_view = project(fields(to_color[0]), x_mm, y_mm, z_mm)
    pixels, inside = look_up(bgr, u, v)
    b, g, r = pixels = pixels[in_view & inside].T.astype(int)
    value, chroma = pixels.max(axis=0), np.ptp(pixels, axis=0)
    turn = 6 * np.maximum(chroma, 1)
    angle = np.select([value == r, value == g], [g - b, b - r + turn // 3], r - g + 2 * turn // 3) % turn
    hue = (360 * angle + hue_offset_deg * turn) * HUES // (360 * turn) % HUES
    return z_mm[in_view & inside], hue, F(chroma) / F(np.maximum(value, 1)), value
