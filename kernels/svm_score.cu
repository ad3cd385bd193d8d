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
        const Blend blend = blend_of(heads[slot], views);
        const float *histogram = histograms + slot * length;
        const float *first = weights + blend.view * length, *next = weights + blend.next * length;
        int sum = 0;
        BLOCK_LOOP(i, length) {
            const float weight = blend.share * first[i] + blend.next_share * next[i];
            sum += (int)rintf(STEPS_PER_UNIT * weight * mapped(histogram[i], rooted));
        }
        sum = block_sum(sum);
        if (threadIdx.x == 0) scores[slot] = (float)sum * (1.0f / STEPS_PER_UNIT) + bias;
    }
}
