// The counting sort's first step: how many points each cell holds, and which is its top.
#include "ensemble.cuh"

KERNEL count_cells(const Point* __restrict__ points,  // [frames, samples]
                   const int* __restrict__ cells,     // [frames, samples]
                   int samples, int cell_count,
                   int* __restrict__ cell_start,      // [frames, cell_count + 1], zeroed; gets the counts
                   int* __restrict__ tops) {          // [frames, cell_count], zeroed
    points += FRAME * samples, cells += FRAME * samples;
    cell_start += FRAME * (cell_count + 1), tops += FRAME * cell_count;
    GRID_LOOP(i, samples) {
        const int cell = cells[i];
        if (cell < 0) continue;
        atomicAdd(&cell_start[cell], 1);
        atomicMax(&tops[cell], top_of(points[i].z_mm, i));
    }
}
