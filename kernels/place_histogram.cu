// A head's height and its distance from the camera, each spread over its two nearest bins. The other histograms
// know neither, yet few people are 1 m tall, and a far head looks worse than a near one.
#include "ensemble.cuh"

KERNEL place_histogram(const Head* __restrict__ heads,      // [frames, capacity]
                       const int* __restrict__ head_count,  // [frames]
                       int capacity, float camera_height_mm, float first_height_mm, float height_step_mm,
                       int height_bins, float range_step_mm, int range_bins, float total, int length, int offset,
                       float* __restrict__ histograms) {    // [frames, capacity, length]; gets, from `offset`,
                                                            // the heights, then the ranges; each sums to `total`
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const Head head = heads[FRAME * capacity + candidate];
        const float x = head.x_mm, y = head.y_mm, z = (float)head.top_mm - camera_height_mm;
        const float height = ((float)head.top_mm - first_height_mm) / height_step_mm;
        const float range = sqrtf(x * x + y * y + z * z) / range_step_mm - 1.0f;
        const auto spread = [total](float place, int bins, float* out) {
            place = min(max(place, 0.0f), (float)(bins - 1));
            BLOCK_LOOP(bin, bins) out[bin] = total * max(1.0f - fabsf(place - (float)bin), 0.0f);
        };
        float* out = histograms + (FRAME * capacity + candidate) * length + offset;
        spread(height, height_bins, out);
        spread(range, range_bins, out + height_bins);
    }
}
