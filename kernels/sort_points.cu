// The counting sort's last step. Each cell fills from its end, which leaves `cell_start` at its start.
// The order of the points within a cell is unspecified.
#include "ensemble.cuh"

KERNEL sort_points(const Point* __restrict__ points,  // [frames, samples]
                   const int* __restrict__ cells,     // [frames, samples]
                   int samples, int cell_count,
                   int* __restrict__ cell_start,      // [frames, cell_count + 1]
                   int* __restrict__ order,           // [frames, samples]: samples, by cell
                   Point* __restrict__ sorted) {      // [frames, samples]: points[order]
    points += FRAME * samples, cells += FRAME * samples, order += FRAME * samples, sorted += FRAME * samples;
    cell_start += FRAME * (cell_count + 1);
    warm(order, cell_start[cell_count]), warm(sorted, cell_start[cell_count]);
    GRID_LOOP(i, samples) {
        const int cell = cells[i];
        if (cell < 0) continue;
        const int place = atomicAdd(&cell_start[cell], -1) - 1;
        order[place] = i;
        sorted[place] = points[i];
    }
}
