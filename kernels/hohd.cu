// Liu's Histogram of Height Difference: how far the tops of the cells around a crown lie below it.
#include "histogram.cuh"

KERNEL hohd(const Head* __restrict__ heads,      // [frames, capacity]
            const int* __restrict__ head_count,  // [frames]
            const int* __restrict__ tops,        // [frames, cells]
            const Grid* __restrict__ floor_grid, int capacity, int radius_mm, int drop_mm, int bins,
            int length, int offset,
            float* __restrict__ histograms) {    // [frames, capacity, length]; gets `bins` from `offset`
    __shared__ int counts[MAX_BINS];
    const Grid grid = *floor_grid;
    tops += FRAME * grid.columns * grid.rows;
    const float bins_per_mm = (float)bins / (float)drop_mm;
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const Head head = heads[FRAME * capacity + candidate];
        const Disc disc = disc_at(grid, head.x_mm, head.y_mm, radius_mm);
        start_histogram(counts, bins);
        const auto bin_of = [=](int top) {
            const int below_mm = head.top_mm - top, bin = (int)(((float)below_mm + 0.001f) * bins_per_mm);
            return (top > 0) & ((u32)below_mm < (u32)drop_mm) ? bin : -1;
        };
        count_into(counts, DiscTops{disc, tops}, bin_of, [](int) { return 1; });
        write_shares(counts, bins, histograms + (FRAME * capacity + candidate) * length + offset);
    }
}
