// Liu's Joint Histogram of Colour and Height of a head: layers from the crown down, by 9 hues, black and white.
#include "color.cuh"
#include "histogram.cuh"

KERNEL head_jhch(const Head* __restrict__ heads,          // [frames, capacity]
                 const int* __restrict__ head_count,      // [frames]
                 const PackedPoint* __restrict__ sorted,  // [frames, samples]
                 const int* __restrict__ cell_start,      // [frames, cells + 1]
                 const u8* __restrict__ bgr,              // [images, height, width, 3]
                 const int* __restrict__ image,           // [frames]: which of the images is the frame's, or -1
                 const Grid* __restrict__ floor_grid, const Projection* __restrict__ to_color,
                 int samples, int capacity, int radius_mm, int drop_mm, int layers, int black_value,
                 float grey_saturation, int hue_offset_deg, int length, int offset,
                 float* __restrict__ histograms) {        // [frames, capacity, length]; gets [layers, 11] from `offset`
    __shared__ int counts[MAX_BINS];
    const Grid grid = *floor_grid;
    const Projection to = *to_color;
    const int bins = layers * (HUES + 2);
    sorted += FRAME * samples, cell_start += FRAME * (grid.columns * grid.rows + 1);
    bgr += (i64)max(image[FRAME], 0) * to.width * to.height * 3;
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const Head head = heads[FRAME * capacity + candidate];
        const Disc disc = disc_at(grid, head.x_mm, head.y_mm, radius_mm);
        start_histogram(counts, bins);
        const auto pixel = [&](const Point& point) {
            return pixel_of(to, point, head.top_mm - drop_mm + 1, head.top_mm + 1);
        };
        const auto bin_of = [=](const Point& point, int seen) {
            const Color color = color_of(seen, hue_offset_deg);
            const int tint = color.saturation < grey_saturation ? HUES + 1 : color.hue;
            const int layer = quotient((head.top_mm - point.z_mm) * layers, drop_mm);
            return layer * (HUES + 2) + (color.value < black_value ? HUES : tint);
        };
        const auto fetch = [=](int at) { return bgr_at(bgr, at); };
        if (image[FRAME] >= 0)
            count_into(counts, DiscPoints{disc, sorted, cell_start}, pixel, fetch, bin_of, [](auto) { return 1; });
        write_shares(counts, bins, histograms + (FRAME * capacity + candidate) * length + offset);
    }
}
