// A block's histogram: whole-number counts in shared memory.
#pragma once
#include "portable.cuh"

#define MAX_BINS 2048

DEVICE void start_histogram(int* counts, int bins) {
    BLOCK_LOOP(bin, bins) counts[bin] = 0;
    __syncthreads();
}

// Write the counts times `scale`. Each thread reads only the bins that it zeroes next.
DEVICE void write_scaled(const int* counts, int bins, float scale, float* __restrict__ out) {
    __syncthreads();
    BLOCK_LOOP(bin, bins) out[bin] = (float)counts[bin] * scale;
}

// Write the counts as shares that sum to one, or zeros if nothing was counted.
DEVICE void write_shares(const int* counts, int bins, float* __restrict__ out) {
    __syncthreads();
    int sum = 0;
    BLOCK_LOOP(bin, bins) sum += counts[bin];
    write_scaled(counts, bins, 1.0f / (float)max(block_sum(sum), 1), out);
}
