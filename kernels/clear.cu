// Zero the counters that later kernels add to.
#include "portable.cuh"

KERNEL clear(int words, int* __restrict__ counters) {  // [frames, words]
    counters += FRAME * words;
    GRID_LOOP(i, words) counters[i] = 0;
}
