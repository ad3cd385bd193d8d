// Liu's 3D JHCH of a body: layers from the bottom up, by 9 hues x 5 saturations, then black, grey and white.
// Higher points weigh more. Thresholds of zero leave the last three shades empty, as in the paper.
#include "color.cuh"
#include "histogram.cuh"

#define SATURATIONS 5
#define SHADES (HUES * SATURATIONS + 3)
#define WHITE_VALUE 170

KERNEL body_jhch(const Detection* __restrict__ detections,  // [frames, capacity]
                 const int* __restrict__ detection_count,   // [frames]
                 const PackedPoint* __restrict__ sorted,    // [frames, samples]
                 const int* __restrict__ cell_start,        // [frames, cells + 1]
                 const u8* __restrict__ bgr,                // [images, height, width, 3]
                 const int* __restrict__ image,             // [frames]: which of the images is the frame's, or -1
                 const int* __restrict__ weights,           // [high_mm - low_mm]: by height
                 const Grid* __restrict__ floor_grid, const Projection* __restrict__ to_color,
                 int samples, int capacity, float min_score, int radius_mm, int low_mm, int high_mm, int layers,
                 int black_value, float grey_saturation,
                 float* __restrict__ appearances) {         // [frames, capacity, layers, SHADES]; zeros if unseen
    __shared__ int counts[MAX_BINS];
    const Grid grid = *floor_grid;
    const Projection to = *to_color;
    const int bins = layers * SHADES, span_mm = high_mm - low_mm;
    sorted += FRAME * samples, cell_start += FRAME * (grid.columns * grid.rows + 1);
    bgr += (i64)max(image[FRAME], 0) * to.width * to.height * 3;
    EACH_BLOCK(index, min(detection_count[FRAME], capacity)) {
        const Detection detection = detections[FRAME * capacity + index];
        const Disc disc = disc_at(grid, detection.head.x_mm, detection.head.y_mm, radius_mm);
        start_histogram(counts, bins);
        const auto pixel = [&](const Point& point) { return pixel_of(to, point, low_mm, high_mm); };
        const auto bin_of = [=](const Point& point, int seen) {
            const Color color = color_of(seen);
            const int tint = color.hue * SATURATIONS + min((int)(color.saturation * SATURATIONS), SATURATIONS - 1);
            const int pale = color.value >= WHITE_VALUE ? SHADES - 1 : SHADES - 2;
            const int shade = color.value < black_value ? SHADES - 3 : color.saturation < grey_saturation ? pale : tint;
            return quotient((point.z_mm - low_mm) * layers, span_mm) * SHADES + shade;
        };
        const auto fetch = [=](int at) { return bgr_at(bgr, at); };
        const auto weight = [=](const Point& point) { return weights[point.z_mm - low_mm]; };
        if (image[FRAME] >= 0 && detection.score >= min_score)
            count_into(counts, DiscPoints{disc, sorted, cell_start}, pixel, fetch, bin_of, weight);
        write_shares(counts, bins, appearances + (FRAME * capacity + index) * bins);
    }
}
