// Crowns: cell tops that are higher than all others within a radius, of at least one and a half cells.
#include "disc.cuh"

#define TILE 1024

DEVICE bool is_highest(const int* __restrict__ tops, const Disc& disc, int top) {
    for (int row = disc.rows.begin; row < disc.rows.end; ++row) {
        const Span cells = cells_in(disc, row);
        int highest = 0;
        for (int cell = cells.begin; cell < cells.end; ++cell) highest = max(highest, tops[cell]);
        if (highest > top) return false;
    }
    return true;
}

KERNEL find_crowns(const int* __restrict__ tops,  // [frames, cells]
                   const Grid* __restrict__ floor_grid, int radius_mm, int low_mm, int high_mm, int capacity,
                   int* __restrict__ crowns,         // [frames, capacity]: samples, in no set order
                   int* __restrict__ crown_count) {  // [frames], zeroed; counts on past the capacity
    __shared__ int highest[TILE + 2];  // of each cell and those before and behind it
    __shared__ u8 peaks[TILE];
    __shared__ u16 chosen[TILE];
    const Grid grid = *floor_grid;
    const int columns = grid.columns, inner = columns * (grid.rows - 2) - 2;
    tops += FRAME * columns * grid.rows;
    EACH_BLOCK(tile, (inner + TILE - 1) / TILE) {
        const int first = columns + 1 + tile * TILE, count = min(inner - tile * TILE, TILE);
        // Nearly every cell loses to one that touches it, which a CPU tests for many cells at once.
        const int* line = tops + first;
        BLOCK_LOOP(i, count + 2) highest[i] = max(max(line[i - 1 - columns], line[i - 1 + columns]), line[i - 1]);
        __syncthreads();
        BLOCK_LOOP(i, count) {
            const int height_mm = height_of(line[i]), around = max(max(highest[i], highest[i + 1]), highest[i + 2]);
            peaks[i] = (line[i] == around) & (height_mm >= low_mm) & (height_mm <= high_mm);
        }
        const int peak_count = block_select(peaks, count, chosen);
        BLOCK_LOOP(k, peak_count) {
            const int cell = first + chosen[k], top = tops[cell];
            if (!is_highest(tops, disc_around(grid, cell % columns, cell / columns, radius_mm), top)) continue;
            const int place = atomicAdd(&crown_count[FRAME], 1);
            if (place < capacity) crowns[FRAME * capacity + place] = sample_of(top);
        }
    }
}
