// The explicit map from histograms to the SVM's features.
// A person seen from above looks unlike one seen from the side, so the features are [views, length]: a histogram
// is shared between the two views nearest to its steepness. Views are evenly spaced from level to straight down.
#pragma once
#include "ensemble.cuh"

struct Blend { int view, next; float share, next_share; };

DEVICE Blend blend_of(const Head& head, int views) {
    const float place = min(max(head.steepness, 0.0f), 1.0f) * (float)(views - 1);
    const int view = (int)place;
    return {view, min(view + 1, views - 1), 1.0f - (place - (float)view), place - (float)view};
}

DEVICE float mapped(float value, int rooted) { return rooted ? sqrtf(value) : value; }
