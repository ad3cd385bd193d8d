// A point's colour. The colour camera has its own lens and place; only points on candidates are looked up.
#pragma once
#include "ensemble.cuh"
#include "projection.cuh"

#define HUES 9

// `chroma / value` is the saturation, `value` runs to 255, and `hue` is a bin: the first starts at red.
struct Color { int hue, chroma, value; };

DEVICE bool look_up(const Projection& to, const u8* __restrict__ bgr, const Point& point, Color& color) {
    const Pixel pixel = project(to, point.x_mm, point.y_mm, point.z_mm);
    const int index = pixel_index(to, pixel.u, pixel.v);
    if (!pixel.in_view || index < 0) return false;
    const int b = bgr[3 * index], g = bgr[3 * index + 1], r = bgr[3 * index + 2];
    const int value = max(r, max(g, b)), chroma = value - min(r, min(g, b));
    // The hue in sixths of a turn, times the chroma.
    const int sixths = value == r ? g - b + (g < b) * 6 * chroma : value == g ? b - r + 2 * chroma : r - g + 4 * chroma;
    color = {sixths * HUES / max(6 * chroma, 1), chroma, value};
    return true;
}
