// What the camera sees through a window that faces it at a head. Points tell only where there is surface. This
// also tells free space, which lies round a head, from space that is hidden or gives no depth, which says nothing.
// Each pane of the window is probed at four places, and holds the share of each kind; off the image, of none.
#include "ensemble.cuh"
#include "projection.cuh"

#define KINDS 5  // no depth; in front; at the head's depth; just behind; far behind
#define PROBES 4
#define TILE 128
#define CROWN_TO_MIDDLE_MM 110.0f

KERNEL outline_histogram(const Head* __restrict__ heads,      // [frames, capacity]
                         const int* __restrict__ head_count,  // [frames]
                         const u16* __restrict__ samples_mm,  // [frames, height, width]
                         const Projection* __restrict__ to_samples, int capacity,
                         float pane_mm, int rows_above, int rows, int columns,
                         float front_mm, float behind_mm, float far_mm, int length, int offset,
                         float* __restrict__ histograms) {    // [frames, capacity, length]; gets, from `offset`,
                                                              // [KINDS, rows from the top, columns]
    // A thread touches only its own panes, so there is no barrier. The steps are separate loops because a CPU
    // can vectorise all but the look-up.
    __shared__ float lefts[TILE], tops[TILE];
    __shared__ int inside[PROBES * TILE], seen_mm[PROBES * TILE];  // At first `seen_mm` holds where to look.
    __shared__ int tallies[TILE];                                  // four bits a kind
    const Projection to = *to_samples;
    const int panes = rows * columns;
    samples_mm += FRAME * to.width * to.height;
    for (int first = 0; first < panes; first += TILE) {
        const int size = min(panes - first, TILE);
        BLOCK_LOOP(pane, size) {
            lefts[pane] = (float)((first + pane) % columns) - 0.5f * (float)columns;
            tops[pane] = (float)((first + pane) / columns - rows_above);
        }
        EACH_BLOCK(candidate, head_count[FRAME]) {
            const Head head = heads[FRAME * capacity + candidate];
            const float x = head.x_mm, y = head.y_mm, z = (float)head.top_mm - CROWN_TO_MIDDLE_MM;
            const float lean = head.steepness * pane_mm;
            const float fall = sqrtf(max(1.0f - head.steepness * head.steepness, 0.0f)) * pane_mm;
            const Pixel middle = project(to, x, y, z);
            const Pixel right = project(to, x + head.away_y * pane_mm, y - head.away_x * pane_mm, z);
            const Pixel down = project(to, x - head.away_x * lean, y - head.away_y * lean, z - fall);
            const auto probed = [&](int probe, int pane, float at_middle, float at_right, float at_down) {
                const float across = probe & 1 ? 0.75f : 0.25f, along = probe & 2 ? 0.75f : 0.25f;
                return at_middle + (lefts[pane] + across) * (at_right - at_middle) +
                       (tops[pane] + along) * (at_down - at_middle);
            };
            BLOCK_LOOP(pane, size)
                for (int probe = 0; probe < PROBES; ++probe) {
                    const int index = pixel_index(to, probed(probe, pane, middle.u, right.u, down.u),
                                                  probed(probe, pane, middle.v, right.v, down.v));
                    inside[probe * TILE + pane] = index >= 0, seen_mm[probe * TILE + pane] = max(index, 0);
                }
            BLOCK_LOOP(pane, size)
                for (int at = pane; at < pane + PROBES * TILE; at += TILE) seen_mm[at] = samples_mm[seen_mm[at]];
            BLOCK_LOOP(pane, size) {
                int tally = 0;
                for (int probe = 0; probe < PROBES; ++probe) {
                    const int depth_mm = seen_mm[probe * TILE + pane];
                    const float beyond_mm =
                        (float)depth_mm - probed(probe, pane, middle.depth_mm, right.depth_mm, down.depth_mm);
                    const int farness = 1 + (beyond_mm > -front_mm) + (beyond_mm > behind_mm) + (beyond_mm > far_mm);
                    tally += inside[probe * TILE + pane] << 4 * (depth_mm > 0 ? farness : 0);
                }
                tallies[pane] = tally;
            }
            float* out = histograms + (FRAME * capacity + candidate) * length + offset + first;
            for (int kind = 0; kind < KINDS; ++kind)
                BLOCK_LOOP(pane, size) out[kind * panes + pane] = 0.25f * (float)(tallies[pane] >> 4 * kind & 15);
        }
    }
}
