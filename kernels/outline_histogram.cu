// What the camera sees through a window that faces it at a head. Points tell only where there is surface. This
// also tells free space, which lies round a head, from space that is hidden or gives no depth, which says nothing.
// Each pane of the window is probed at four places, and holds the share of each kind; off the image, of none.
#include "ensemble.cuh"
#include "projection.cuh"

#define KINDS 5  // no depth; in front; at the head's depth; just behind; far behind
#define CROWN_TO_MIDDLE_MM 110.0f

KERNEL outline_histogram(const Head* __restrict__ heads,       // [frames, capacity]
                         const int* __restrict__ head_count,   // [frames]
                         const u16* __restrict__ samples_mm,   // [frames, height, width]
                         const Projection* __restrict__ to_samples, int capacity,
                         float pane_mm, int rows_above, int rows, int columns,
                         float front_mm, float behind_mm, float far_mm, int length, int offset,
                         float* __restrict__ histograms) {     // [frames, capacity, length]; gets, from `offset`,
                                                               // [KINDS, rows from the top, columns]
    const Projection to = *to_samples;
    const int panes = rows * columns;
    samples_mm += FRAME * to.width * to.height;
    EACH_BLOCK(candidate, head_count[FRAME]) {
        const Head head = heads[FRAME * capacity + candidate];
        const float x = head.x_mm, y = head.y_mm, z = (float)head.top_mm - CROWN_TO_MIDDLE_MM;
        const float lean = head.steepness * pane_mm;
        const float fall = sqrtf(max(1.0f - head.steepness * head.steepness, 0.0f)) * pane_mm;
        const Pixel middle = project(to, x, y, z);
        const Pixel right = project(to, x + head.away_y * pane_mm, y - head.away_x * pane_mm, z);
        const Pixel down = project(to, x - head.away_x * lean, y - head.away_y * lean, z - fall);
        float* out = histograms + (FRAME * capacity + candidate) * length + offset;
        for (int row = 0; row < rows; ++row) BLOCK_LOOP(column, columns) {
            int tally = 0;  // four bits a kind
            for (int probe = 0; probe < 4; ++probe) {
                const float s = (float)column - 0.5f * (float)columns + (probe & 1 ? 0.75f : 0.25f);
                const float t = (float)(row - rows_above) + (probe & 2 ? 0.75f : 0.25f);
                const int index = pixel_index(to, middle.u + s * (right.u - middle.u) + t * (down.u - middle.u),
                                              middle.v + s * (right.v - middle.v) + t * (down.v - middle.v));
                const float seen_mm = samples_mm[max(index, 0)];
                const float beyond_mm = seen_mm - (middle.depth_mm + s * (right.depth_mm - middle.depth_mm) +
                                                   t * (down.depth_mm - middle.depth_mm));
                const int kind = (seen_mm > 0.0f) * (1 + (beyond_mm > -front_mm) + (beyond_mm > behind_mm) + (beyond_mm > far_mm));
                tally += (index >= 0) << 4 * kind;
            }
            for (int kind = 0; kind < KINDS; ++kind)
                out[kind * panes + row * columns + column] = 0.25f * (float)(tally >> 4 * kind & 15);
        }
    }
}
