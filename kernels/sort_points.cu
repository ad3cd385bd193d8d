// The counting sort's last step: move each point to its cell.
#include "ensemble.cuh"

KERNEL sort_points(const PackedPoint* __restrict__ points,  // [frames, samples]
                   const Rank* __restrict__ ranks,          // [frames, samples]
                   const int* __restrict__ cell_start,      // [frames, cell_count + 1]
                   int samples, int cell_count,
                   PackedPoint* __restrict__ sorted) {      // [frames, samples]
    points += FRAME * samples, ranks += FRAME * samples, sorted += FRAME * samples;
    cell_start += FRAME * (cell_count + 1);
    const int count = cell_start[cell_count];
    warm(sorted, count);
    GRID_LOOP(i, count) {
        const Rank rank = ranks[i];
        sorted[cell_start[rank.cell] + rank.within] = points[i];
    }
}
