// The background model: for each sample, the depth that wins a running vote. It looks only backwards.
// Frames depend on each other here, so one row of blocks takes the whole batch, each thread its own samples.
#include "portable.cuh"

#define NO_DEPTH_MM 65535
// A reading of no depth votes weakly, so a surface that often drops out still counts as part of the background.
#define FULL_VOTE 4

KERNEL update_background(const u16* __restrict__ samples_mm,  // [frames, samples]
                         const u8* __restrict__ voting,       // [frames]: which frames vote
                         int frames, int samples, int margin_mm, float margin_per_mm, int memory_votes,
                         u16* __restrict__ background_mm,     // [samples], zero at first
                         int* __restrict__ votes,             // [samples], zero at first
                         u8* __restrict__ moved) {            // [frames, samples]: 1 in front of the background
    for (int frame = 0; frame < frames; ++frame, samples_mm += samples, moved += samples) {
        GRID_LOOP(i, samples) {
            const int depth_mm = samples_mm[i], margin = margin_mm + (int)(margin_per_mm * (float)depth_mm);
            moved[i] = (depth_mm > 0) & (depth_mm + margin < background_mm[i]);
        }
        if (voting[frame]) GRID_LOOP(i, samples) {
            const int depth_mm = samples_mm[i], margin = margin_mm + (int)(margin_per_mm * (float)depth_mm);
            const int seen_mm = depth_mm > 0 ? depth_mm : NO_DEPTH_MM, vote = depth_mm > 0 ? FULL_VOTE : 1;
            const int held_mm = background_mm[i];
            const int left = votes[i] + (abs(seen_mm - held_mm) <= margin ? vote : -vote);
            background_mm[i] = (u16)(left < 0 ? seen_mm : held_mm);
            votes[i] = left < 0 ? vote : min(left, FULL_VOTE * memory_votes);
        }
    }
}
