// A body's colours: a histogram of shades in each of some layers of height (a JHCH).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

struct HistogramShape {
    int64_t layers = 0, shades = 0;

    size_t size() const { return layers * shades; }
};

using Histogram = std::vector<float>;  // Empty where no colour was seen.

// A histogram, or null, and the height of the head when it was taken.
struct Look {
    const float* bins;
    double height_m;
};

inline const float* bins_of(const Histogram& histogram) { return histogram.empty() ? nullptr : histogram.data(); }

// In a fixed order that a compiler can vectorise.
template <class Term> double sum_of(int64_t count, Term term) {
    constexpr int LANES = 8;
    float sums[LANES] = {};
    int64_t index = 0;
    for (; index + LANES <= count; index += LANES)
        for (int lane = 0; lane < LANES; ++lane) sums[lane] += term(index + lane);
    double total = 0;
    for (; index < count; ++index) total += term(index);
    for (float sum : sums) total += sum;
    return total;
}

// How far the layers' likeness, their Bhattacharyya coefficient, lies above `neutral` on average. A layer counts only
// as far as both show it, so hidden legs cost nothing, and a head alone says little.
inline double likeness_above(double neutral, const float* one, const float* other, HistogramShape shape) {
    constexpr double WHOLE_LAYER = 0.5;  // of an even share of the histogram
    double sum = 0;
    for (int64_t layer = 0; layer < shape.layers; ++layer, one += shape.shades, other += shape.shades) {
        double own = sum_of(shape.shades, [&](int64_t shade) { return one[shade]; });
        double others = sum_of(shape.shades, [&](int64_t shade) { return other[shade]; });
        double shown = std::min(std::min(own, others) * shape.layers / WHOLE_LAYER, 1.0);
        if (!(shown > 0)) continue;
        double shared = sum_of(shape.shades, [&](int64_t shade) { return std::sqrt(one[shade] * other[shade]); });
        sum += shown * (shared / std::sqrt(own * others) - neutral);
    }
    return sum / shape.layers;
}

// The likeness of two histograms, whatever layers their shades are in.
inline double pooled_likeness(const float* one, const float* other, HistogramShape shape) {
    double shared = 0, own_total = 0, others_total = 0;
    for (int64_t shade = 0; shade < shape.shades; ++shade) {
        double own = 0, others = 0;
        for (size_t bin = shade; bin < shape.size(); bin += shape.shades) own += one[bin], others += other[bin];
        shared += std::sqrt(own * others), own_total += own, others_total += others;
    }
    return shared > 0 ? shared / std::sqrt(own_total * others_total) : 0;
}

// Move `mean` by that share of the way to `bins`.
inline void blend(Histogram& mean, const float* bins, size_t size, float share) {
    if (mean.empty()) mean.assign(bins, bins + size);
    for (size_t bin = 0; bin < size; ++bin) mean[bin] += share * (bins[bin] - mean[bin]);
}
