// A block's histogram: whole-number counts in shared memory.
#pragma once
#include "ensemble.cuh"

#define MAX_BINS 2048

DEVICE void start_histogram(int* counts, int bins) {
    BLOCK_LOOP(bin, bins) counts[bin] = 0;
    __syncthreads();
}

// Call `count(point, key_of(point))` for each point in a disc whose key is not negative, in no set order.
#ifdef ONE_THREAD
// A disc's rows are too short to vectorise, and a branch on each point is unpredictable. So the CPU gathers the
// points, finds all their keys in one loop, and packs those that count.
template <class KeyOf, class Count>
DEVICE void count_points(const Disc& disc, const Point* sorted, const int* cell_start, KeyOf key_of, Count count) {
    constexpr int ROOM = 1024;
    Point points[ROOM];
    int keys[ROOM], places[ROOM], held = 0;
    const auto flush = [&] {
        for (int i = 0; i < held; ++i) keys[i] = key_of(points[i]);
        int counted = 0;
        for (int i = 0; i < held; ++i) places[counted] = i, counted += keys[i] >= 0;
        for (int i = 0; i < counted; ++i) count(points[places[i]], keys[places[i]]);
        held = 0;
    };
    for (int row = disc.rows.begin; row < disc.rows.end; ++row)
        for (Span span = points_in(disc, row, cell_start); span.begin < span.end;) {
            const int taken = min(span.end - span.begin, ROOM - held);
            __builtin_memcpy(points + held, sorted + span.begin, taken * sizeof(Point));
            held += taken, span.begin += taken;
            if (held == ROOM) flush();
        }
    flush();
}
#else
template <class KeyOf, class Count>
DEVICE void count_points(const Disc& disc, const Point* sorted, const int* cell_start, KeyOf key_of, Count count) {
    POINT_LOOP(i, disc, cell_start) {
        const Point point = sorted[i];
        const int key = key_of(point);
        if (key >= 0) count(point, key);
    }
}
#endif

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
