// The second scorer: a network of two hidden layers, for the candidates that the SVM nearly takes or better.
// Its first layer works in integers. In the second, each thread sums its own unit in a fixed order.
#include "feature_map.cuh"

#define MAX_UNITS 256
#define TILE 2048
#define LEVELS_PER_UNIT 20.0f
#define TOP_LEVEL 63.0f  // Four products of a level and a weight fit in a short, which a CPU vectorises best.
#define STEPS_PER_UNIT 65536.0f

KERNEL network_score(const Head* __restrict__ heads,            // [frames, capacity]
                     const int* __restrict__ head_count,        // [frames]
                     const float* __restrict__ histograms,      // [frames, capacity, length]
                     const short* __restrict__ first_weights,   // [length, first_units], from -127 to 127
                     const float* __restrict__ first_scales,    // [first_units]
                     const float* __restrict__ first_biases,    // [views, first_units]
                     const float* __restrict__ second_weights,  // [first_units, second_units]
                     const float* __restrict__ second_biases,   // [second_units]
                     const float* __restrict__ last_weights,    // [second_units]
                     float bias, float gate, float svm_share, int first_units, int second_units,
                     int capacity, int length, int views, int rooted,
                     float* __restrict__ scores) {              // [frames, capacity]: the SVM's, which it replaces
    __shared__ u8 levels[TILE], used[TILE];
    __shared__ u16 chosen[TILE];
    __shared__ int sums[MAX_UNITS];
    __shared__ float first[MAX_UNITS], second[MAX_UNITS];
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const i64 slot = FRAME * capacity + candidate;
        const float svm_score = scores[slot];
        if (!(svm_score > gate)) continue;
        BLOCK_LOOP(unit, first_units) sums[unit] = 0;
        for (int start = 0; start < length; start += TILE) {
            const int size = min(length - start, TILE);
            const float* histogram = histograms + slot * length + start;
            BLOCK_LOOP(i, size) levels[i] = (u8)(int)min(mapped(histogram[i], rooted) * LEVELS_PER_UNIT + 0.5f, TOP_LEVEL);
            BLOCK_LOOP(i, size) used[i] = levels[i] > 0;
            const int count = block_select(used, size, chosen);
            for (int k = 0; k < count; k += 4) {
                short level[4];
                const short* row[4];
                for (int j = 0; j < 4; ++j) {
                    const int i = chosen[min(k + j, count - 1)];
                    level[j] = k + j < count ? levels[i] : 0, row[j] = first_weights + (start + i) * first_units;
                }
                BLOCK_LOOP(unit, first_units) sums[unit] += (short)(level[0] * row[0][unit] + level[1] * row[1][unit] +
                                                                    level[2] * row[2][unit] + level[3] * row[3][unit]);
            }
            __syncthreads();
        }
        const Blend blend = blend_of(heads[slot], views);
        const float *own = first_biases + blend.view * first_units, *next = first_biases + blend.next * first_units;
        BLOCK_LOOP(unit, first_units) {
            const float unit_bias = blend.share * own[unit] + blend.next_share * next[unit];
            first[unit] = max((float)sums[unit] * first_scales[unit] + unit_bias, 0.0f);
        }
        __syncthreads();
        BLOCK_LOOP(unit, second_units) second[unit] = second_biases[unit];
        for (int from = 0; from < first_units; ++from)
            BLOCK_LOOP(unit, second_units) second[unit] += first[from] * second_weights[from * second_units + unit];
        int steps = 0;
        BLOCK_LOOP(unit, second_units)
            steps += (int)rintf(STEPS_PER_UNIT * min(max(max(second[unit], 0.0f) * last_weights[unit], -100.0f), 100.0f));
        steps = block_sum(steps);
        if (threadIdx.x == 0) scores[slot] = svm_share * svm_score + ((float)steps * (1.0f / STEPS_PER_UNIT) + bias);
    }
}
