// The Point Ensemble Image: a frame's points, sorted by the floor cell below them.
// Lengths are whole millimetres in the world frame, so sums are exact and their order cannot matter.
#pragma once
#include "portable.cuh"

// `area` is the surface that the point's sample covers, facing the camera, in units of AREA_UNIT_MM2.
struct alignas(8) Point { short x_mm, y_mm, z_mm; u16 area; };
#define AREA_UNIT_MM2 0.25f

// Cell (column, row) has the index row * columns + column, and its lower corner is at (x_mm, y_mm) for (0, 0).
// The cells along the border stay empty, so every cell with a point has eight neighbours.
struct Grid { int columns, rows, cell_mm, x_mm, y_mm; };

// A place that may be a head. `crown` is the sample at its top, which names it; (x_mm, y_mm) is its middle.
// `steepness` is the sine of the angle at which the camera looks down on it, and (away_x, away_y) the direction
// on the floor in which it looks. `moved` is the share of the head that is in front of the static room.
struct Head { int crown, x_mm, y_mm, top_mm; float steepness, away_x, away_y, moved; };

struct Detection { Head head; float score; };

// A cell's top is one number that orders points by height, and equal heights by sample; 0 is an empty cell.
#define SAMPLE_BITS 19
#define LAST_SAMPLE ((1 << SAMPLE_BITS) - 1)
DEVICE int top_of(int z_mm, int sample) { return z_mm << SAMPLE_BITS | (LAST_SAMPLE - sample); }
DEVICE int height_of(int top) { return top >> SAMPLE_BITS; }
DEVICE int sample_of(int top) { return LAST_SAMPLE - (top & LAST_SAMPLE); }

struct Span { int begin, end; };

// The cells whose centres lie within a radius of one cell's. In each row they are neighbours in memory,
// and so are their points.
struct Disc {
    int column, row, columns, radius2;
    Span rows;
};

DEVICE Disc disc_around(const Grid& grid, int column, int row, int radius_mm) {
    const int radius2 = radius_mm * radius_mm / (grid.cell_mm * grid.cell_mm), reach = radius_mm / grid.cell_mm;
    return {column, row, grid.columns, radius2, {max(row - reach, 0), min(row + reach + 1, grid.rows)}};
}

DEVICE Disc disc_at(const Grid& grid, int x_mm, int y_mm, int radius_mm) {
    const int column = min(max((x_mm - grid.x_mm) / grid.cell_mm, 0), grid.columns - 1);
    const int row = min(max((y_mm - grid.y_mm) / grid.cell_mm, 0), grid.rows - 1);
    return disc_around(grid, column, row, radius_mm);
}

DEVICE Span cells_in(const Disc& disc, int row) {
    const int reach = (int)sqrtf((float)(disc.radius2 - (row - disc.row) * (row - disc.row)));
    const int first = row * disc.columns;
    return {first + max(disc.column - reach, 0), first + min(disc.column + reach + 1, disc.columns)};
}

DEVICE Span points_in(const Disc& disc, int row, const int* cell_start) {
    const Span cells = cells_in(disc, row);
    return {cell_start[cells.begin], cell_start[cells.end]};
}

// Share a disc's cells, or the places of its points in the sorted order, among the threads of a block.
// A row is shorter than a block, so several rows are walked at once, each by STRANDS threads.
#define DISC_LOOP(i, disc, span_of_row)                                                                  \
    BLOCK_LOOP(strand, ((disc).rows.end - (disc).rows.begin) * STRANDS)                                  \
        for (int row = (disc).rows.begin + strand / STRANDS, once = 1; once; once = 0)                   \
            for (int i = (span_of_row).begin + strand % STRANDS, end = (span_of_row).end; i < end; i += STRANDS)
#define CELL_LOOP(i, disc) DISC_LOOP(i, disc, cells_in(disc, row))
#define POINT_LOOP(i, disc, cell_start) DISC_LOOP(i, disc, points_in(disc, row, cell_start))
