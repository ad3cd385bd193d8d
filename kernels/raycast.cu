// Draw solids over a picture: for each pixel's ray, the nearest surface, its solid, and how it faces a lamp.
//
// Every solid is an affine image of a unit shape: the cube [-1, 1]^3, the unit ball, or a cone cut off at z = -1
// (radius 1) and z = 1 (radius `taper`). A block takes a tile, and tries only the solids whose bounds meet it.
#include "portable.cuh"

enum { BOX, BALL, CONE, TILE = 16, TILE_PIXELS = TILE * TILE };
#define NEAR_M 0.05f
#define MISSED -1e9f

struct Bounds { float left, top, right, bottom; };  // on the plane z = 1

struct Solid {
    float unit_from_camera[9];  // row by row
    float eye[3];               // the camera, in the unit shape's frame
    float depth_m;              // of the centre; rays start there, which keeps small, far solids exact
    float taper;
    int shape, id;
};

struct Vec { float x, y, z; };

DEVICE float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE Vec along(Vec from, Vec step, float t) {
    return {from.x + step.x * t, from.y + step.y * t, from.z + step.z * t};
}

DEVICE Vec unit_ray(const Solid& solid, float x, float y) {
    const float* m = solid.unit_from_camera;
    return {m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5], m[6] * x + m[7] * y + m[8]};
}

DEVICE float inverse(float value) { return 1.0f / (value == 0.0f ? 1e-20f : value); }

// Each gives the t at which p + t d enters the unit shape, or MISSED.
DEVICE float enter_box(Vec p, Vec d) {
    const float x = inverse(d.x), y = inverse(d.y), z = inverse(d.z);
    const float in = max(max(-p.x * x - fabsf(x), -p.y * y - fabsf(y)), -p.z * z - fabsf(z));
    const float out = min(min(-p.x * x + fabsf(x), -p.y * y + fabsf(y)), -p.z * z + fabsf(z));
    return in <= out ? in : MISSED;
}

DEVICE float enter_quadric(float a, float b, float c) {
    const float discriminant = b * b - a * c;
    const float t = (-b - sqrtf(fabsf(discriminant))) * inverse(a);
    return discriminant >= 0.0f ? t : MISSED;
}

DEVICE float enter_ball(Vec p, Vec d) { return enter_quadric(dot(d, d), dot(p, d), dot(p, p) - 1.0f); }

DEVICE float enter_cone(Vec p, Vec d, float taper) {
    const float slope = (taper - 1.0f) * 0.5f, r = 1.0f + slope * (p.z + 1.0f), dr = slope * d.z;
    const float side = enter_quadric(d.x * d.x + d.y * d.y - dr * dr, p.x * d.x + p.y * d.y - r * dr,
                                     p.x * p.x + p.y * p.y - r * r);
    const float z = inverse(d.z), cap = -p.z * z - fabsf(z), cap_radius = z > 0.0f ? 1.0f : taper;
    const Vec q = along(p, d, cap);
    const float on_side = fabsf(p.z + d.z * side) <= 1.0f ? side : MISSED;
    return q.x * q.x + q.y * q.y <= cap_radius * cap_radius ? cap : on_side;
}

template <int shape>
DEVICE void draw(const Solid solid, int index, const float* x, const float* y, float* nearest_m, int* winner) {
    BLOCK_LOOP(i, TILE_PIXELS) {
        const Vec d = unit_ray(solid, x[i], y[i]);
        const Vec p = along({solid.eye[0], solid.eye[1], solid.eye[2]}, d, solid.depth_m);
        const float t = shape == BOX    ? enter_box(p, d)
                        : shape == BALL ? enter_ball(p, d)
                                        : enter_cone(p, d, solid.taper);
        const float depth_m = solid.depth_m + t;
        const bool nearer = (depth_m > NEAR_M) & (depth_m < nearest_m[i]);
        winner[i] = nearer ? index : winner[i];
        nearest_m[i] = nearer ? depth_m : nearest_m[i];
    }
}

// The outward normal at the point q of the unit shape, of any length.
DEVICE Vec unit_normal(const Solid& solid, Vec q) {
    if (solid.shape == BALL) return q;
    const float x = fabsf(q.x), y = fabsf(q.y), z = fabsf(q.z);
    if (solid.shape == BOX) return x >= y && x >= z ? Vec{q.x, 0, 0} : y >= z ? Vec{0, q.y, 0} : Vec{0, 0, q.z};
    const float slope = (solid.taper - 1.0f) * 0.5f;
    return z > 0.999f ? Vec{0, 0, q.z} : Vec{q.x, q.y, -slope * (1.0f + slope * (q.z + 1.0f))};
}

DEVICE float cosine_to_lamp(const Solid& solid, float x, float y, float depth_m, Vec lamp) {
    const Vec n = unit_normal(solid, along({solid.eye[0], solid.eye[1], solid.eye[2]}, unit_ray(solid, x, y), depth_m));
    const float* m = solid.unit_from_camera;
    const Vec normal = {dot({m[0], m[3], m[6]}, n), dot({m[1], m[4], m[7]}, n), dot({m[2], m[5], m[8]}, n)};
    const Vec light = along(lamp, {x, y, 1.0f}, -depth_m);
    return dot(normal, light) * inverse(sqrtf(dot(normal, normal) * dot(light, light)));
}

KERNEL raycast(int width, int height, int count, float lamp_x, float lamp_y, float lamp_z,
               const float* __restrict__ rays,      // [2, height, width]: x and y at z = 1
               const Bounds* __restrict__ tiles,    // [ceil(height / TILE), ceil(width / TILE)]
               const Bounds* __restrict__ bounds,   // [frames, count]
               const Solid* __restrict__ solids,    // [frames, count]
               float* __restrict__ depth_m,         // [frames, height, width]; these three are drawn over
               int* __restrict__ ids,               // [frames, height, width]
               float* __restrict__ facing) {        // [frames, height, width]
    // A thread touches only its own elements of these, so they need no barrier.
    __shared__ float x[TILE_PIXELS], y[TILE_PIXELS], nearest_m[TILE_PIXELS];
    __shared__ int winner[TILE_PIXELS];
    const int pixels = width * height, across = (width + TILE - 1) / TILE, down = (height + TILE - 1) / TILE;
    bounds += FRAME * count, solids += FRAME * count;
    depth_m += FRAME * pixels, ids += FRAME * pixels, facing += FRAME * pixels;

    EACH_BLOCK(t, across * down) {
        const Bounds tile = tiles[t];
        const int left = t % across * TILE, top = t / across * TILE;
        bool loaded = false;
        for (int s = 0; s < count; ++s) {
            const Bounds b = bounds[s];
            if (b.left > tile.right || b.right < tile.left || b.top > tile.bottom || b.bottom < tile.top) continue;
            if (!loaded) BLOCK_LOOP(i, TILE_PIXELS) {
                const int u = left + i % TILE, v = top + i / TILE, pixel = v * width + u;
                const bool inside = u < width && v < height;
                x[i] = inside ? rays[pixel] : 0.0f, y[i] = inside ? rays[pixels + pixel] : 0.0f;
                nearest_m[i] = inside ? depth_m[pixel] : 0.0f;
                winner[i] = -1;
            }
            loaded = true;
            if (solids[s].shape == BOX) draw<BOX>(solids[s], s, x, y, nearest_m, winner);
            else if (solids[s].shape == BALL) draw<BALL>(solids[s], s, x, y, nearest_m, winner);
            else draw<CONE>(solids[s], s, x, y, nearest_m, winner);
        }
        if (loaded) BLOCK_LOOP(i, TILE_PIXELS) {
            if (winner[i] < 0) continue;
            const int pixel = (top + i / TILE) * width + left + i % TILE;
            depth_m[pixel] = nearest_m[i];
            ids[pixel] = solids[winner[i]].id;
            facing[pixel] = cosine_to_lamp(solids[winner[i]], x[i], y[i], nearest_m[i], {lamp_x, lamp_y, lamp_z});
        }
    }
}
