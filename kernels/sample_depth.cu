// Take every `stride`-th pixel of the depth image, in millimetres, and reject flying pixels.
// A pixel on a real surface has a neighbour of nearly its depth both beside it and above or below it.
// One that hangs between an edge and the background has not. Sample (0, 0) is pixel (1, 1).
#include "portable.cuh"

DEVICE int reading(u16 stored, int swapped) { return swapped ? (u16)(stored << 8 | stored >> 8) : stored; }

DEVICE void sample_row(const u16* __restrict__ line, int swapped, int width, int stride, int columns,
                       float mm_per_unit, float max_depth_mm, float max_step, u16* __restrict__ out) {
    BLOCK_LOOP(column, columns) {
        const u16* at = line + (i64)column * stride;
        const int depth = reading(at[0], swapped);
        const auto step = [=](int to) { return abs(reading(at[to], swapped) - depth); };
        const int across = min(step(-1), step(1)), along = min(step(-width), step(width));
        const float depth_mm = (float)depth * mm_per_unit;
        const bool kept = ((float)max(across, along) <= max_step * (float)depth) & (depth_mm <= max_depth_mm);
        out[column] = (u16)(int)(kept ? depth_mm + 0.5f : 0.0f);
    }
}

KERNEL sample_depth(const u16* __restrict__ depth,  // [frames, height, width]
                    int swapped,                    // whether its bytes are in the other order, as a Kinect stores them
                    int width, int height, int stride, int columns, int rows,
                    float mm_per_unit, float max_depth_mm, float max_step,
                    u16* __restrict__ samples_mm) {  // [frames, rows, columns]; 0 is no depth
    EACH_BLOCK(row, rows) {
        const u16* line = depth + (FRAME * height + 1 + row * stride) * width + 1;
        u16* out = samples_mm + (FRAME * rows + row) * columns;
        // A stride that the compiler knows is one that it can vectorise.
        if (stride == 1) sample_row(line, swapped, width, 1, columns, mm_per_unit, max_depth_mm, max_step, out);
        else if (stride == 2) sample_row(line, swapped, width, 2, columns, mm_per_unit, max_depth_mm, max_step, out);
        else if (stride == 3) sample_row(line, swapped, width, 3, columns, mm_per_unit, max_depth_mm, max_step, out);
        else sample_row(line, swapped, width, stride, columns, mm_per_unit, max_depth_mm, max_step, out);
    }
}
