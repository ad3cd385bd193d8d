// Keep the candidates that score well enough and best within a radius, in order of score. One block does a frame.
#include "ensemble.cuh"

DEVICE Detection scored(const Head* heads, const float* scores, int index, float moved_bonus) {
    return {heads[index], scores[index] + moved_bonus * heads[index].moved * heads[index].moved};
}

DEVICE bool beats(const Detection& a, const Detection& b) {
    return a.score > b.score || (a.score == b.score && a.head.crown < b.head.crown);
}

KERNEL select_detections(const Head* __restrict__ heads,      // [frames, head_capacity]
                         const int* __restrict__ head_count,  // [frames]
                         const float* __restrict__ scores,    // [frames, head_capacity]
                         int head_capacity, int capacity, float moved_bonus, float min_score, int radius_mm,
                         u8* kept,                            // [frames, head_capacity], scratch
                         Detection* __restrict__ detections,  // [frames, capacity]
                         int* __restrict__ detection_count) { // [frames]; counts on past the capacity
    if (blockIdx.x > 0) return;
    heads += FRAME * head_capacity, scores += FRAME * head_capacity, kept += FRAME * head_capacity;
    const int count = head_count[FRAME];
    int mine = 0;
    BLOCK_LOOP(i, count) {
        const Detection own = scored(heads, scores, i, moved_bonus);
        bool best = own.score >= min_score;
        for (int j = 0; best && j < count; ++j) {
            const i64 x_mm = heads[j].x_mm - own.head.x_mm, y_mm = heads[j].y_mm - own.head.y_mm;
            if (x_mm * x_mm + y_mm * y_mm < radius_mm * radius_mm) best = !beats(scored(heads, scores, j, moved_bonus), own);
        }
        kept[i] = best, mine += best;
    }
    const int total = block_sum(mine);  // Its barriers also publish `kept`.
    if (threadIdx.x == 0) detection_count[FRAME] = total;
    BLOCK_LOOP(i, count) {
        if (!kept[i]) continue;
        const Detection own = scored(heads, scores, i, moved_bonus);
        int rank = 0;
        for (int j = 0; j < count; ++j) rank += kept[j] && beats(scored(heads, scores, j, moved_bonus), own);
        if (rank < capacity) detections[FRAME * capacity + rank] = own;
    }
}
