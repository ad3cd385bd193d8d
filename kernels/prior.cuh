// Who may be where. Each person of the last frame stays with some odds, near their prediction; newcomers are a
// Poisson process on the floor. Nobody stands off the floor, or within somebody else. Logarithms are in nats.
#pragma once
#include "ellipsoid.cuh"

#define IMPOSSIBLE -1e9f
#define DRAWS 4096  // The length of the tables that turn random bits into other distributions.

// Height has a spread of its own on each side of its mode, for children. The radius goes with the height.
struct Belief { Body mean; float place_sd_m, shorter_sd_m, taller_sd_m, radius_sd_m, log_odds; };
struct Prior {
    Belief newcomer;
    float min_height_m, max_height_m, min_radius_m, max_radius_m, crowding_nats, leap_nats, nats_per_unit;
    float west_m, south_m, cell_m;
    int columns, rows;
};
struct Cell { float floor_nats, log_arrivals; };

DEVICE int cell_of(const Prior& prior, const Body& body) {
    const float column = floorf((body.x_m - prior.west_m) / prior.cell_m);
    const float row = floorf((body.y_m - prior.south_m) / prior.cell_m);
    const bool within = column >= 0.f && column < (float)prior.columns && row >= 0.f && row < (float)prior.rows;
    return within ? (int)row * prior.columns + (int)column : -1;
}

DEVICE bool is_human(const Prior& prior, const Body& body) {
    return body.height_m >= prior.min_height_m && body.height_m <= prior.max_height_m &&
           body.radius_m >= prior.min_radius_m && body.radius_m <= prior.max_radius_m;
}

DEVICE float log_gaussian(float off, float sd) { return -0.5f * (off / sd) * (off / sd); }

DEVICE float log_place(const Belief& belief, const Body& body) {
    return log_gaussian(body.x_m - belief.mean.x_m, belief.place_sd_m) +
           log_gaussian(body.y_m - belief.mean.y_m, belief.place_sd_m);
}

DEVICE float usual_radius_m(const Belief& belief, float height_m) {
    return belief.mean.radius_m * height_m / belief.mean.height_m;
}

DEVICE float log_shape(const Belief& belief, const Body& body) {
    const float taller_m = body.height_m - belief.mean.height_m;
    return log_gaussian(taller_m, taller_m < 0.f ? belief.shorter_sd_m : belief.taller_sd_m) +
           log_gaussian(body.radius_m - usual_radius_m(belief, body.height_m), belief.radius_sd_m);
}

DEVICE float log_apart(const Prior& prior, const Body& a, const Body& b) {
    const float east_m = a.x_m - b.x_m, north_m = a.y_m - b.y_m, touching_m = a.radius_m + b.radius_m;
    return -prior.crowding_nats * max(1.f - (east_m * east_m + north_m * north_m) / (touching_m * touching_m), 0.f);
}

// By the table of the logarithms of whole numbers.
DEVICE float log_of(float x, const float* logs) {
    int doublings = 0;
    for (; x < DRAWS / 2; x *= 2.f) ++doublings;
    for (; x >= DRAWS; x *= 0.5f) --doublings;
    return logs[(int)x] - (float)doublings * logs[2];
}

// A counter through a hash, so that every thread of a block draws the same numbers without talking.
struct Rng { u32 state; };

DEVICE u32 hashed(u32 x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

DEVICE int randint(Rng& rng, int sides) { return (int)((i64)hashed(rng.state += 0x9e3779b9u) * sides >> 32); }
