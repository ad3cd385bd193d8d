// A block's histogram: whole-number counts in shared memory.
#pragma once
#include "ensemble.cuh"

#define MAX_BINS 2048

DEVICE void start_histogram(int* counts, int bins) {
    BLOCK_LOOP(bin, bins) counts[bin] = 0;
    __syncthreads();
}

// Count the points in a disc, in three steps: `find` gives a point's key, or -1 to leave it out; `fetch` looks
// that key up in memory; and `place` makes a bin of the point and what was fetched. The bin gains `weight`.
#ifdef ONE_THREAD
// A disc's rows are too short to vectorise, and a branch on each point is unpredictable. So the CPU gathers the
// points and takes one step at a time for all of them; `find` and `place` are then vectorised.
template <class Find, class Fetch, class Place, class Weight>
DEVICE void count_points(int* counts, const Disc& disc, const Point* sorted, const int* cell_start,
                         Find find, Fetch fetch, Place place, Weight weight) {
    constexpr int ROOM = 1024;
    Point points[ROOM];
    int keys[ROOM], row = disc.rows.begin;
    for (Span span{0, 0}; row < disc.rows.end || span.begin < span.end;) {
        int held = 0, kept = 0;
        while (held < ROOM && (span.begin < span.end || row < disc.rows.end)) {
            if (span.begin == span.end) span = points_in(disc, row++, cell_start);
            const int taken = min(span.end - span.begin, ROOM - held);
            __builtin_memcpy(points + held, sorted + span.begin, taken * sizeof(Point));
            held += taken, span.begin += taken;
        }
        for (int i = 0; i < held; ++i) keys[i] = find(points[i]);
        for (int i = 0; i < held; ++i) {
            const int key = keys[i];
            points[kept] = points[i], keys[kept] = key, kept += key >= 0;
        }
        for (int i = 0; i < kept; ++i) keys[i] = fetch(keys[i]);
        for (int i = 0; i < kept; ++i) keys[i] = place(points[i], keys[i]);
        for (int i = 0; i < kept; ++i) counts[keys[i]] += weight(points[i]);
    }
}
#else
template <class Find, class Fetch, class Place, class Weight>
DEVICE void count_points(int* counts, const Disc& disc, const Point* sorted, const int* cell_start,
                         Find find, Fetch fetch, Place place, Weight weight) {
    POINT_LOOP(i, disc, cell_start) {
        const Point point = sorted[i];
        const int key = find(point);
        if (key >= 0) atomicAdd(&counts[place(point, fetch(key))], weight(point));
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
