// A person as an upright ellipsoid, and the pixels that it covers in a camera without distortion.
#pragma once
#include "portable.cuh"

// All the views' images lie one after another in flat arrays; this one starts at `first`.
struct ViewModel { float projection[12], x_m, y_m; int width, height, first; };
struct Body { float x_m, y_m, height_m, radius_m; };

// An ellipse. `range_cm` is how far the body is from the camera, measured along the floor.
struct Silhouette { float u, v, slant, half_width2, per_half_height2; int top, bottom, range_cm; };
struct Span { int begin, end; };

DEVICE int first_pixel_from(float place, int pixels) { return (int)min(max(floorf(place) + 1.f, 0.f), (float)pixels); }

DEVICE Silhouette no_silhouette() { return {0.f, 0.f, 0.f, 0.f, 1.f, 0, 0, 0}; }

// The ellipsoid's dual quadric, projected, in pixels from where its centre falls.
DEVICE Silhouette silhouette_of(const Body& body, const ViewModel& model) {
    const float* p = model.projection;
    const float half_m = 0.5f * body.height_m, wide = body.radius_m * body.radius_m, tall = half_m * half_m;
    const auto row_at_centre = [&](int i) {
        return p[i] * body.x_m + p[i + 1] * body.y_m + p[i + 2] * half_m + p[i + 3];
    };
    const auto form = [&](const float* a, const float* b) {
        return wide * (a[0] * b[0] + a[1] * b[1]) + tall * (a[2] * b[2]);
    };
    const float depth_m = row_at_centre(8), clear = depth_m * depth_m - form(p + 8, p + 8);
    if (depth_m <= 0.f || clear < 0.05f) return no_silhouette();  // It reaches behind the camera.
    const float u = row_at_centre(0) / depth_m, v = row_at_centre(4) / depth_m;
    const float across[3] = {p[0] - u * p[8], p[1] - u * p[9], p[2] - u * p[10]};
    const float down[3] = {p[4] - v * p[8], p[5] - v * p[9], p[6] - v * p[10]};
    const float du = -form(across, p + 8) / clear, dv = -form(down, p + 8) / clear;
    const float uu = du * du + form(across, across) / clear, uv = du * dv + form(across, down) / clear;
    const float vv = dv * dv + form(down, down) / clear, half_height = sqrtf(vv), half_width = sqrtf(uu);
    if (u + du + half_width < 0.f || u + du - half_width > (float)model.width) return no_silhouette();
    const float east_m = body.x_m - model.x_m, north_m = body.y_m - model.y_m;
    return {u + du, v + dv, uv / vv, max(uu - uv * uv / vv, 0.f), 1.f / vv,
            first_pixel_from(v + dv - half_height, model.height),
            first_pixel_from(v + dv + half_height, model.height),
            (int)min(100.f * sqrtf(east_m * east_m + north_m * north_m), 30000.f)};
}

DEVICE Span span_of(const Silhouette& shape, int row, int width) {
    const float below = (float)row - shape.v, middle = shape.u + shape.slant * below;
    const float half = sqrtf(shape.half_width2 * max(1.f - below * below * shape.per_half_height2, 0.f));
    const int begin = first_pixel_from(middle - half, width), end = first_pixel_from(middle + half, width);
    const bool touched = (row >= shape.top) & (row < shape.bottom);
    return {touched ? begin : width, touched ? end : 0};
}
