// From the world into an image, through OpenCV's rational lens model.
#pragma once
#include "portable.cuh"

// `from_world` is a 3x4 matrix in mm. Beyond `max_r2` the lens model folds back, and nothing is in view.
struct Projection {
    float from_world[12], fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6, max_r2;
    int width, height;
};

struct Pixel { float u, v, depth_mm; int in_view; };

DEVICE Pixel project(const Projection& to, float x_mm, float y_mm, float z_mm) {
    const auto& m = to.from_world;
    const float depth_mm = m[8] * x_mm + m[9] * y_mm + m[10] * z_mm + m[11];
    const float shrink = 1.0f / max(depth_mm, 1.0f);
    const float x = (m[0] * x_mm + m[1] * y_mm + m[2] * z_mm + m[3]) * shrink;
    const float y = (m[4] * x_mm + m[5] * y_mm + m[6] * z_mm + m[7]) * shrink;
    const float true_r2 = x * x + y * y, r2 = min(true_r2, to.max_r2);
    const float radial = (1.0f + r2 * (to.k1 + r2 * (to.k2 + r2 * to.k3))) /
                         (1.0f + r2 * (to.k4 + r2 * (to.k5 + r2 * to.k6)));
    const float u = x * radial + 2.0f * to.p1 * x * y + to.p2 * (r2 + 2.0f * x * x);
    const float v = y * radial + 2.0f * to.p2 * x * y + to.p1 * (r2 + 2.0f * y * y);
    return {to.fx * u + to.cx, to.fy * v + to.cy, depth_mm, (depth_mm > 1.0f) & (true_r2 <= to.max_r2)};
}

// The index of the nearest pixel, or -1 outside the image.
DEVICE int pixel_index(const Projection& to, float u, float v) {
    const float right = u + 0.5f, down = v + 0.5f;
    const bool inside = (right >= 0.0f) & (right < (float)to.width) & (down >= 0.0f) & (down < (float)to.height);
    const int index = (int)(inside ? down : 0.0f) * to.width + (int)(inside ? right : 0.0f);
    return inside ? index : -1;
}
