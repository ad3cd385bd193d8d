// The surface that the camera sees in a box around a head, in bins of height, distance along the view, and
// distance across it. Counting area, not points, makes it the same at any range and resolution.
#include "histogram.cuh"

KERNEL shape_histogram(const Head* __restrict__ heads,          // [frames, capacity]
                       const int* __restrict__ head_count,      // [frames]
                       const PackedPoint* __restrict__ sorted,  // [frames, samples]
                       const int* __restrict__ cell_start,      // [frames, cells + 1]
                       const Grid* __restrict__ floor_grid, int samples, int capacity,
                       int radius_mm, int above_mm, int below_mm, int layers, int along_bins, int across_bins,
                       int length, int offset,
                       float* __restrict__ histograms) {        // [frames, capacity, length]; gets, from `offset`,
                                                                // [layers from the top, along_bins, across_bins]
    __shared__ int counts[MAX_BINS];
    const Grid grid = *floor_grid;
    const int bins = layers * along_bins * across_bins, tall_mm = above_mm + below_mm;
    // Bins are found in fixed point, with 16 bits after the point.
    const int layers_per_mm = ((layers << 16) + tall_mm - 1) / tall_mm;
    const float along_per_mm = (float)(along_bins << 15) / (float)radius_mm;
    const float across_per_mm = (float)(across_bins << 15) / (float)radius_mm;
    // A bin whose side facing the camera is covered holds 1.
    const float scale = AREA_UNIT_MM2 * (float)(layers * across_bins) / (float)(tall_mm * 2 * radius_mm);
    sorted += FRAME * samples, cell_start += FRAME * (grid.columns * grid.rows + 1);
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const Head head = heads[FRAME * capacity + candidate];
        const Disc disc = disc_at(grid, head.x_mm, head.y_mm, radius_mm);
        const int along_x = (int)rintf(head.away_x * along_per_mm), along_y = (int)rintf(head.away_y * along_per_mm);
        const int across_x = (int)rintf(head.away_y * across_per_mm);
        const int across_y = (int)rintf(-head.away_x * across_per_mm);
        float* out = histograms + (FRAME * capacity + candidate) * length + offset;
        warm(out, bins);
        start_histogram(counts, bins);
        const auto bin_of = [=](const Point& point) {
            const int x_mm = point.x_mm - head.x_mm, y_mm = point.y_mm - head.y_mm;
            const u32 layer = (head.top_mm + above_mm - point.z_mm) * layers_per_mm >> 16;
            const u32 along = (x_mm * along_x + y_mm * along_y + (along_bins << 15)) >> 16;
            const u32 across = (x_mm * across_x + y_mm * across_y + (across_bins << 15)) >> 16;
            const bool inside = (layer < (u32)layers) & (along < (u32)along_bins) & (across < (u32)across_bins);
            return inside ? (int)((layer * along_bins + along) * across_bins + across) : -1;
        };
        count_into(counts, DiscPoints{disc, sorted, cell_start}, bin_of, [](const Point& point) { return point.area; });
        write_scaled(counts, bins, scale, out);
    }
}
