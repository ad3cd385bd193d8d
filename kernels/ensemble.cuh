// The Point Ensemble Image: a frame's points, sorted by the floor cell below them.
// Lengths are whole millimetres in the world frame, so sums are exact and their order cannot matter.
#pragma once
#include "portable.cuh"

// `area` is the surface that the point's sample covers, facing the camera, in units of AREA_UNIT_MM2. `moved` is 1
// if it is in front of the background.
struct Point { int x_mm, y_mm, z_mm, moved, area; };
#define AREA_UNIT_MM2 0.25f

// A point as it is stored. From the lowest bit, `place` has 16 of x and 16 of y; `rest` has 15 of z, one that says
// whether it has moved, and 16 of area. A CPU vectorises whole words better than it does short members.
struct alignas(8) PackedPoint { u32 place, rest; };

DEVICE PackedPoint packed(const Point& point) {
    return {((u32)point.x_mm & 65535) | (u32)point.y_mm << 16,
            (u32)point.z_mm | (u32)point.moved << 15 | (u32)point.area << 16};
}

DEVICE Point unpacked(const PackedPoint& point) {
    const u32 place = point.place, rest = point.rest;
    return {(int)(place << 16) >> 16, (int)place >> 16, (int)(rest & 32767), (int)(rest >> 15 & 1), (int)(rest >> 16)};
}

// The point that a sample shows, with no area if it shows none. The table of rays holds the lens and the camera's
// pose: it is [4, samples] of x, y, z and area, per mm and mm² of depth.
DEVICE Point point_of(const float* __restrict__ rays, int samples, float camera_height_mm, int i, float depth_mm) {
    const float *ray_y = rays + samples, *ray_z = ray_y + samples, *spread = ray_z + samples;
    const float area_mm2 = spread[i] * depth_mm * depth_mm;
    const int area = (int)min(area_mm2 * (1.0f / AREA_UNIT_MM2) + 1.0f, 65535.0f) * (area_mm2 > 0.0f);
    return {(int)rintf(rays[i] * depth_mm), (int)rintf(ray_y[i] * depth_mm),
            (int)rintf(ray_z[i] * depth_mm + camera_height_mm), 0, area};
}

// Where a point belongs in the sorted order: its cell, and how many of that cell's points come before it.
struct alignas(8) Rank { int cell, within; };

// Cell (column, row) has the index row * columns + column, and its lower corner is at (x_mm, y_mm) for (0, 0).
// The cells along the border stay empty, so every cell with a point has eight neighbours.
struct Grid { int columns, rows, cell_mm, x_mm, y_mm; };

// The heights at which a crown may lie are cut into layers, and each cell has a bit for each layer that holds a point.
// `per_mm` has 16 bits after the point.
#define LAYERS 32
struct Layering { int low_mm, per_mm; };

DEVICE int layer_of(const Layering& layering, int z_mm) { return (z_mm - layering.low_mm) * layering.per_mm >> 16; }
DEVICE u32 layer_bit(const Layering& layering, int z_mm) {
    return (u32)(z_mm >= layering.low_mm) << (layer_of(layering, z_mm) & (LAYERS - 1));
}

// A point that is higher than all near it. Its `name` is cell * LAYERS + layer.
struct Crown { int name, x_mm, y_mm, z_mm; };

// A place that may be a head. `crown` is the name of its top; (x_mm, y_mm) is its middle.
// `steepness` is the sine of the angle at which the camera looks down on it, and (away_x, away_y) the direction
// on the floor in which it looks. `moved` is the share of the head that is in front of the static room.
struct Head { int crown, x_mm, y_mm, top_mm; float steepness, away_x, away_y, moved; };

struct Detection { Head head; float score; };
