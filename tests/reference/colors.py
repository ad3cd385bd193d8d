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
        (_, _, z_mm), pixels = _colored(points, bgr[max(image, 0)], to_color)
        hue, saturation, value = _hsv(pixels, hue_offset_deg)
        shade = np.select([value < black_value, saturation < grey_saturation], [HUES, HUES + 1], hue)
        layer = (head.top_mm - z_mm) * layers // drop_mm
        bins = (layer * shades + shade)[(layer >= 0) & (layer < layers) & (image >= 0)]
        histograms[index, offset:][: layers * shades] = shares(bins, layers * shades)


def body_jhch(
    detections, detection_count, sorted, cell_start, bgr, image, weights, floor_grid, to_color,
    min_score, radius_mm, low_mm, high_mm, layers, taper_per_mm, opponent, black_value, grey_saturation,
    appearances, **_,
):  # fmt: skip
    black, grey, white, shades = HUES * SATURATIONS + np.arange(4)
    for index, head in each_head(detections["head"], detection_count):
        points = sorted[places_near(floor_grid, cell_start, head, radius_mm)]
        (x_mm, y_mm, z_mm), pixels = _colored(points, bgr[max(image, 0)], to_color)
        hue, saturation, value = _hsv(pixels)
        colorful = hue * SATURATIONS + np.minimum(saturation * SATURATIONS, SATURATIONS - 1).astype(int)
        pale = np.where(value >= WHITE_VALUE, white, grey)
        shade = np.select([value < black_value, saturation < grey_saturation], [black, pale], colorful)
        if opponent:
            shade = _opponent_shade(pixels, x_mm, y_mm, z_mm)
        layer = (z_mm - low_mm) * layers // (high_mm - low_mm)
        used = (layer >= 0) & (layer < layers) & (image >= 0) & (detections["score"][index] >= min_score)
        aside = (F(x_mm - head.x_mm) * head.away_y - F(y_mm - head.y_mm) * head.away_x)[used] * F(taper_per_mm)
        weight = (F(weights[z_mm[used] - low_mm]) * np.maximum(1 - aside * aside, 0)).astype(int)
        appearances[index] = shares((layer * shades + shade)[used], layers * shades, weight).reshape(layers, shades)


def _opponent_shade(pixels, x_mm, y_mm, z_mm):
    b, g, r = F(pixels + 24)
    y = (r + g) / 2
    dither = (x_mm * 73856093 ^ y_mm * 19349663 ^ z_mm).astype(np.uint32) * np.uint32(2654435761)
    places = 1.45 * np.sqrt(np.sqrt(b + g + r)) - 4.5, 1 + 9 * (r - g) / (r + g), 1.5 + 10.5 * (b - y) / (b + y)
    steps = [
        (place + F(dither >> bits & 255) / 256).astype(int) for place, bits in zip(places, (24, 16, 8), strict=True)
    ]
    return np.ravel_multi_index(steps, (4, 3, 4), mode="clip")


def _colored(points, bgr, to_color):
    """x, y and z, and blue, green and red, of those points that the colour camera sees."""
    places_mm = np.array(columns_of(points)[:3])
    u, v, _, in_view = project(fields(to_color[0]), *places_mm)
    pixels, inside = look_up(bgr, u, v)
    return places_mm[:, in_view & inside], pixels[in_view & inside].T.astype(int)


def _hsv(pixels, hue_offset_deg=0):
    """The hue is a bin."""
    b, g, r = pixels
    value, chroma = pixels.max(axis=0), np.ptp(pixels, axis=0)
    turn = 6 * np.maximum(chroma, 1)
    angle = np.select([value == r, value == g], [g - b, b - r + turn // 3], r - g + 2 * turn // 3) % turn
    hue = (360 * angle + hue_offset_deg * turn) * HUES // (360 * turn) % HUES
    return hue, F(chroma) / F(np.maximum(value, 1)), value
