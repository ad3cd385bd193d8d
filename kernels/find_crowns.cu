// Crowns: cell tops that are higher than all others within a radius.
#include "ensemble.cuh"

DEVICE bool is_highest(const int* __restrict__ tops, const Disc& disc, int top) {
    for (int row = disc.rows.begin; row < disc.rows.end; ++row) {
        const Span cells = cells_in(disc, row);
        for (int cell = cells.begin; cell < cells.end; ++cell)
            if (tops[cell] > top) return false;
    }
    return true;
}

KERNEL find_crowns(const int* __restrict__ tops,  // [frames, cells]
                   const Grid* __restrict__ floor_grid, int radius_mm, int low_mm, int high_mm, int capacity,
                   int* __restrict__ crowns,         // [frames, capacity]: samples, in no set order
                   int* __restrict__ crown_count) {  // [frames], zeroed; counts on past the capacity
    const Grid grid = *floor_grid;
    tops += FRAME * grid.columns * grid.rows;
    EACH_BLOCK(row, grid.rows) {
        const int* line = tops + row * grid.columns;
        const int* before = row > 0 ? line - grid.columns : line;
        const int* after = row + 1 < grid.rows ? line + grid.columns : line;
        BLOCK_LOOP(column, grid.columns) {
            const int top = line[column];
            if (height_of(top) < low_mm) continue;
            // Nearly every cell loses to one that touches it.
            const int beside = max(line[max(column - 1, 0)], line[min(column + 1, grid.columns - 1)]);
            if ((max(beside, max(before[column], after[column])) > top) | (height_of(top) > high_mm)) continue;
            if (!is_highest(tops, disc_around(grid, column, row, radius_mm), top)) continue;
            const int place = atomicAdd(&crown_count[FRAME], 1);
            if (place < capacity) crowns[FRAME * capacity + place] = sample_of(top);
        }
    }
}
