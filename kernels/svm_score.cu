// The linear SVM's decision value, fused with the feature map. Terms are summed in fixed point.
#include "feature_map.cuh"

#define STEPS_PER_UNIT 262144.0f

KERNEL svm_score(const Head* __restrict__ heads,        // [frames, capacity]
                 const int* __restrict__ head_count,    // [frames]
                 const float* __restrict__ histograms,  // [frames, capacity, length]
                 const float* __restrict__ weights,     // [views, length]
                 float bias, int capacity, int length, int views, int rooted,
                 float* __restrict__ scores) {          // [frames, capacity]
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const i64 slot = FRAME * capacity + candidate;
        int sum = 0;
        for (int view = 0; view < views; ++view) {
            const float steps = view_share(heads[slot], view, views) * STEPS_PER_UNIT;
            const float *histogram = histograms + slot * length, *weight = weights + view * length;
            if (steps > 0.0f) BLOCK_LOOP(i, length) sum += (int)rintf(steps * mapped(histogram[i], rooted) * weight[i]);
        }
        sum = block_sum(sum);
        if (threadIdx.x == 0) scores[slot] = (float)sum * (1.0f / STEPS_PER_UNIT) + bias;
    }
}
