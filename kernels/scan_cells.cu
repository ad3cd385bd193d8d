// The counting sort's second step: from each cell's count to where its points start.
// Blocks cannot wait for each other, so each one sums for itself the counts before its tiles.
#include "portable.cuh"

#define LOADS 15  // that a thread waits for together
static_assert(SCAN_TILE % LOADS == 0, "whole tiles are skipped");

KERNEL scan_cells(const int* __restrict__ counts,  // [frames, length]
                  int length,
                  int* __restrict__ cell_start) {  // [frames, length]
    counts += FRAME * length, cell_start += FRAME * length;
    int sum = 0, summed = 0;
    EACH_BLOCK(tile, (length + SCAN_TILE - 1) / SCAN_TILE) {
        const int first = tile * SCAN_TILE, size = min(length - first, SCAN_TILE);
        int skipped = 0;
        const int part = (first - summed) / LOADS;
        BLOCK_LOOP(i, part)
            for (int j = 0; j < LOADS; ++j) skipped += counts[summed + j * part + i];
        sum = block_scan(counts + first, size, sum + block_sum(skipped), cell_start + first);
        summed = first + size;
    }
}
