// Liu's 3D JHCH of a body: layers from the bottom up, by 48 shades. Higher points weigh more. So do those near the
// body's middle, since colour that is loosely registered to the depth paints the edges with what lies behind.
#include "color.cuh"
#include "histogram.cuh"

#define SATURATIONS 5
#define SHADES (HUES * SATURATIONS + 3)
#define WHITE_VALUE 170

// 9 hues x 5 saturations, then black, grey and white. Thresholds of zero leave those three empty, as in the paper.
DEVICE int hsv_shade(int bgr, int black_value, float grey_saturation) {
    const Color color = color_of(bgr);
    const int tint = color.hue * SATURATIONS + min((int)(color.saturation * SATURATIONS), SATURATIONS - 1);
    const int pale = color.value >= WHITE_VALUE ? SHADES - 1 : SHADES - 2;
    return color.value < black_value ? SHADES - 3 : color.saturation < grey_saturation ? pale : tint;
}

// One of the two steps on either side of `place`, by a chance that grows with its nearness. `dither` has 8 bits.
DEVICE int step_near(float place, int steps, u32 dither) {
    return min(max((int)(place + (float)(int)(dither & 255) * (1.0f / 256)), 0), steps - 1);
}

// 4 steps of brightness x 3 of red against green x 4 of blue against yellow. The last two are ratios, which exposure
// leaves alone. Dither shares a colour among its neighbouring shades, so that a small change of light moves few points.
DEVICE int opponent_shade(int bgr, const Point& point) {
    const int lift = 24;  // Without it, noise would decide the tint of dark clothes.
    const float b = (bgr & 255) + lift, g = (bgr >> 8 & 255) + lift, r = (bgr >> 16) + lift, y = 0.5f * (r + g);
    const u32 dither = ((u32)point.x_mm * 73856093u ^ (u32)point.y_mm * 19349663u ^ (u32)point.z_mm) * 2654435761u;
    const int bright = step_near(1.45f * sqrtf(sqrtf(b + g + r)) - 4.5f, 4, dither >> 24);
    const int red = step_near(1.0f + 9.0f * (r - g) / (r + g), 3, dither >> 16);
    const int blue = step_near(1.5f + 10.5f * (b - y) / (b + y), 4, dither >> 8);
    return (bright * 3 + red) * 4 + blue;
}

KERNEL body_jhch(const Detection* __restrict__ detections,  // [frames, capacity]
                 const int* __restrict__ detection_count,   // [frames]
                 const PackedPoint* __restrict__ sorted,    // [frames, samples]
                 const int* __restrict__ cell_start,        // [frames, cells + 1]
                 const u8* __restrict__ bgr,                // [images, height, width, 3]
                 const int* __restrict__ image,             // [frames]: which of the images is the frame's, or -1
                 const int* __restrict__ weights,           // [high_mm - low_mm]: by height
                 const Grid* __restrict__ floor_grid, const Projection* __restrict__ to_color,
                 int samples, int capacity, float min_score, int radius_mm, int low_mm, int high_mm, int layers,
                 float taper_per_mm, int opponent, int black_value, float grey_saturation,
                 float* __restrict__ appearances) {         // [frames, capacity, layers, SHADES]; zeros if unseen
    __shared__ int counts[MAX_BINS];
    const Grid grid = *floor_grid;
    const Projection to = *to_color;
    const int bins = layers * SHADES, span_mm = high_mm - low_mm;
    sorted += FRAME * samples, cell_start += FRAME * (grid.columns * grid.rows + 1);
    bgr += (i64)max(image[FRAME], 0) * to.width * to.height * 3;
    EACH_BLOCK(index, min(detection_count[FRAME], capacity)) {
        const Detection detection = detections[FRAME * capacity + index];
        const Head head = detection.head;
        const Disc disc = disc_at(grid, head.x_mm, head.y_mm, radius_mm);
        start_histogram(counts, bins);
        const auto pixel = [&](const Point& point) { return pixel_of(to, point, low_mm, high_mm); };
        const auto fetch = [=](int at) { return bgr_at(bgr, at); };
        const auto weight = [=](const Point& point) {
            const float x_mm = point.x_mm - head.x_mm, y_mm = point.y_mm - head.y_mm;
            const float aside = (x_mm * head.away_y - y_mm * head.away_x) * taper_per_mm;
            return (int)((float)weights[point.z_mm - low_mm] * max(1.0f - aside * aside, 0.0f));
        };
        const auto count_by = [&](auto shade) {
            const auto bin_of = [=](const Point& point, int seen) {
                return quotient((point.z_mm - low_mm) * layers, span_mm) * SHADES + shade(seen, point);
            };
            if (image[FRAME] >= 0 && detection.score >= min_score)
                count_into(counts, DiscPoints{disc, sorted, cell_start}, pixel, fetch, bin_of, weight);
        };
        if (opponent) count_by([](int seen, const Point& point) { return opponent_shade(seen, point); });
        else count_by([=](int seen, const Point&) { return hsv_shade(seen, black_value, grey_saturation); });
        write_shares(counts, bins, appearances + (FRAME * capacity + index) * bins);
    }
}
