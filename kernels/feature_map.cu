// Write the features out, for training and for cuML. `svm_score` makes them on the fly.
#include "feature_map.cuh"

KERNEL feature_map(const Head* __restrict__ heads,        // [frames, capacity]
                   const int* __restrict__ head_count,    // [frames]
                   const float* __restrict__ histograms,  // [frames, capacity, length]
                   int capacity, int length, int views, int rooted,
                   float* __restrict__ features) {        // [frames, capacity, views, length]; zeros past the count
    EACH_BLOCK(candidate, capacity) {
        const i64 slot = FRAME * capacity + candidate;
        const Blend blend = candidate < head_count[FRAME] ? blend_of(heads[slot], views) : Blend{};
        for (int view = 0; view < views; ++view) {
            const float share = view == blend.view ? blend.share : view == blend.next ? blend.next_share : 0.0f;
            float* out = features + (slot * views + view) * length;
            BLOCK_LOOP(i, length) out[i] = share > 0.0f ? share * mapped(histograms[slot * length + i], rooted) : 0.0f;
        }
    }
}
