// Liu's Joint Histogram of Colour and Height of a head: layers from the crown down, by 9 hues, black and white.
#include "color.cuh"
#include "histogram.cuh"

KERNEL head_jhch(const Head* __restrict__ heads,      // [frames, capacity]
                 const int* __restrict__ head_count,  // [frames]
                 const Point* __restrict__ sorted,    // [frames, samples]
                 const int* __restrict__ cell_start,  // [frames, cells + 1]
                 const u8* __restrict__ bgr,          // [frames, height, width, 3]
                 const u8* __restrict__ has_color,    // [frames]
                 const Grid* __restrict__ floor_grid, const Projection* __restrict__ to_color,
                 int samples, int capacity, int radius_mm, int drop_mm, int layers, int black_value,
                 float grey_saturation, int length, int offset,
                 float* __restrict__ histograms) {    // [frames, capacity, length]; gets [layers, 11] from `offset`
    __shared__ int counts[MAX_BINS];
    const Grid grid = *floor_grid;
    const Projection to = *to_color;
    const int bins = layers * (HUES + 2);
    sorted += FRAME * samples, cell_start += FRAME * (grid.columns * grid.rows + 1);
    bgr += FRAME * to.width * to.height * 3;
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const Head head = heads[FRAME * capacity + candidate];
        const Disc disc = disc_at(grid, head.x_mm, head.y_mm, radius_mm);
        start_histogram(counts, bins);
        if (has_color[FRAME]) POINT_LOOP(i, disc, cell_start) {
            const int below_mm = head.top_mm - sorted[i].z_mm;
            Color color;
            if ((u32)below_mm >= (u32)drop_mm || !look_up(to, bgr, sorted[i], color)) continue;
            const bool black = color.value < black_value;
            const bool white = (float)color.chroma < grey_saturation * (float)color.value;
            const int shade = black ? HUES : white ? HUES + 1 : color.hue;
            atomicAdd(&counts[below_mm * layers / drop_mm * (HUES + 2) + shade], 1);
        }
        write_shares(counts, bins, histograms + (FRAME * capacity + candidate) * length + offset);
    }
}
