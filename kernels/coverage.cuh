// The image term of Osawa's likelihood: the sum of the evidence in the pixels that at least one body covers.
// A chain counts the bodies in each pixel, so a move is scored from the pixels of its one body alone.
#pragma once
#include "ellipsoid.cuh"

#define RUN 16  // Pixels are read in whole runs, so the arrays are this much longer than their images.
#define BAND (16 / STRANDS)  // The rows that a thread takes at once: a CPU finds their spans in one vector.

struct Coverage {
    const ViewModel* view_models;
    int views;
    const short* evidence;
    const short* occluder_cm;  // A body that is farther than this is hidden by the mesh.
    short* bodies;
};

// Calls `visit(first, old, new)` for each row that either body touches; `first` is the row's first pixel.
template <class Visit>
DEVICE void each_row(const Coverage& cover, const Body* from, const Body* to, Visit visit) {
    for (int view = 0; view < cover.views; ++view) {
        const ViewModel& model = cover.view_models[view];
        const Silhouette a = from ? silhouette_of(*from, model) : no_silhouette();
        const Silhouette b = to ? silhouette_of(*to, model) : no_silhouette();
        const int top = a.top == a.bottom ? b.top : b.top == b.bottom ? a.top : min(a.top, b.top);
        const int rows = max(a.bottom, b.bottom) - top, width = model.width;
        BLOCK_LOOP(band, (rows + BAND - 1) / BAND) {
            const int first_row = top + band * BAND;
            int ends[4][BAND];
            KEEP_AS_LOOP for (int i = 0; i < BAND; ++i) {
                const Span was = span_of(a, first_row + i, width), is = span_of(b, first_row + i, width);
                ends[0][i] = was.begin, ends[1][i] = was.end, ends[2][i] = is.begin, ends[3][i] = is.end;
            }
            for (int i = 0; i < min(BAND, rows - band * BAND); ++i)
                visit(model.first + (first_row + i) * width, Span{ends[0][i], ends[1][i]}, a.range_cm,
                      Span{ends[2][i], ends[3][i]}, b.range_cm);
        }
    }
}

// What the sum would gain if the body `from` became `to`. Either may be null. All of the block's threads must call it.
DEVICE int evidence_gain(const Coverage& cover, const Body* from, const Body* to) {
    int gains[RUN] = {};
    each_row(cover, from, to, [&](int first, Span a, short a_cm, Span b, short b_cm) {
        const short a_begin = a.begin, a_end = a.end, b_begin = b.begin, b_end = b.end;
        for (int start = min(a.begin, b.begin); start < max(a.end, b.end); start += RUN) {
            const short* __restrict__ evidence = cover.evidence + first + start;
            const short* __restrict__ occluder_cm = cover.occluder_cm + first + start;
            const short* __restrict__ bodies = cover.bodies + first + start;
            KEEP_AS_LOOP for (int k = 0; k < RUN; ++k) {
                const short u = start + k;
                const short was = (u >= a_begin) & (u < a_end) & (a_cm < occluder_cm[k]);
                const short is = (u >= b_begin) & (u < b_end) & (b_cm < occluder_cm[k]);
                gains[k] += (short)((is - was) * (short)(bodies[k] == was) * evidence[k]);
            }
        }
    });
    int gain = 0;
    for (int k = 0; k < RUN; ++k) gain += gains[k];
    return block_sum(gain);
}

DEVICE void repaint(const Coverage& cover, const Body* from, const Body* to) {
    each_row(cover, from, to, [&](int first, Span a, short a_cm, Span b, short b_cm) {
        for (int at = first + a.begin; at < first + a.end; ++at) cover.bodies[at] -= a_cm < cover.occluder_cm[at];
        for (int at = first + b.begin; at < first + b.end; ++at) cover.bodies[at] += b_cm < cover.occluder_cm[at];
    });
    __syncthreads();
}
