// The explicit map from histograms to the SVM's features.
// A person seen from above looks unlike one seen from the side, so the features are [views, length]: a histogram
// is shared between the two views nearest to its steepness. Views are evenly spaced from level to straight down.
#pragma once
#include "ensemble.cuh"

DEVICE float view_share(const Head& head, int view, int views) {
    const float place = min(max(head.steepness, 0.0f), 1.0f) * (float)(views - 1);
    return max(1.0f - fabsf(place - (float)view), 0.0f);
}

DEVICE float mapped(float value, int rooted) { return rooted ? sqrtf(value) : value; }
