// The counting sort's second step: from each cell's count to where its points end. One block does a frame.
#include "portable.cuh"

KERNEL scan_cells(int length, int* __restrict__ cell_start) {  // [frames, length]
    if (blockIdx.x > 0) return;
    block_running_sum(cell_start + FRAME * length, length);
}
