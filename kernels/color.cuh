// A point's colour. The colour camera has its own lens and place; only points on candidates are looked up.
#pragma once
#include "ensemble.cuh"
#include "projection.cuh"

#define HUES 9

// The colour pixel that shows a point, if its height is in [low_mm, high_mm); else -1.
DEVICE int pixel_of(const Projection& to, const Point& point, int low_mm, int high_mm) {
    const Pixel pixel = project(to, point.x_mm, point.y_mm, point.z_mm);
    const int index = pixel_index(to, pixel.u, pixel.v);
    return pixel.in_view & (point.z_mm >= low_mm) & (point.z_mm < high_mm) ? index : -1;
}

// `hue` is a bin; `saturation` runs to 1, and `value` to 255.
struct Color { int hue, value; float saturation; };

DEVICE int bgr_at(const u8* __restrict__ bgr, int pixel) {
    return bgr[3 * pixel] | bgr[3 * pixel + 1] << 8 | bgr[3 * pixel + 2] << 16;
}

// For whole numbers this small, the rounded quotient of floats has the exact whole part; and a CPU can vectorise it.
DEVICE int quotient(int dividend, int divisor) { return (int)((float)dividend / (float)divisor); }

// The first bin of hue starts `hue_offset_deg` before red, which is less than a bin.
DEVICE Color color_of(int bgr, int hue_offset_deg = 0) {
    const int b = bgr & 255, g = bgr >> 8 & 255, r = bgr >> 16;
    const int value = max(r, max(g, b)), chroma = value - min(r, min(g, b));
    // The hue in sixths of a turn, times the chroma.
    const int red = g - b + (g < b ? 6 * chroma : 0), green = b - r + 2 * chroma, blue = r - g + 4 * chroma;
    const int sixths = value == r ? red : value == g ? green : blue;
    const int hue = quotient((60 * sixths + hue_offset_deg * chroma) * HUES, max(360 * chroma, 1));
    return {hue < HUES ? hue : 0, value, (float)chroma / (float)max(value, 1)};
}
