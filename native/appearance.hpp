// A body's colours: a histogram of shades in each of some layers of height (a JHCH).
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

struct HistogramShape {
    int64_t layers = 0, shades = 0;

    size_t size() const { return layers * shades; }
};

using Histogram = std::vector<float>;  // Empty where no colour was seen.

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

// The Bhattacharyya coefficient over the layers that both show, so hidden legs cost nothing. Either may be null.
inline std::optional<double> likeness(const float* one, const float* other, HistogramShape shape) {
    if (!one || !other) return {};
    double shared = 0;
    for (int64_t layer = 0; layer < shape.layers; ++layer) {
        auto mass = [&](const float* bins) {
            return sum_of(shape.shades, [row = bins + layer * shape.shades](int64_t shade) { return row[shade]; });
        };
        shared += std::sqrt(mass(one) * mass(other));
    }
    if (!(shared > 0)) return {};
    return sum_of(shape.size(), [&](int64_t bin) { return std::sqrt(one[bin] * other[bin]); }) / shared;
}

// Move `mean` by that share of the way to `bins`.
inline void blend(Histogram& mean, const float* bins, size_t size, float share) {
    if (mean.empty()) mean.assign(bins, bins + size);
    for (size_t bin = 0; bin < size; ++bin) mean[bin] += share * (bins[bin] - mean[bin]);
}
