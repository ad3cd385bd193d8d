// Log-likelihood ratios (LLR): the log of how much likelier it is that a pair is one person than two strangers.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "motion.hpp"
#include "settings.hpp"

constexpr double TAU = 6.283185307179586;

inline double position_llr(double apart_m2, double variance_m2, double others_per_m2) {
    return -std::log(TAU * others_per_m2 * variance_m2) - apart_m2 / (2 * variance_m2);
}

inline double height_llr(double change_m, const Settings& settings) {
    constexpr double STRANGERS_SPREAD_M = 0.5;
    constexpr double POSTURE_CHANGE = 0.1;  // the chance of a real change: bending, sitting, a head half seen
    double noise_m = settings.height_noise_m;
    double alike = std::exp(-0.5 * square(change_m / noise_m)) * STRANGERS_SPREAD_M / (noise_m * std::sqrt(TAU));
    return std::log((1 - POSTURE_CHANGE) * alike + POSTURE_CHANGE);
}

// The ratio if one of these equally likely hypotheses holds.
inline double either(std::initializer_list<double> llrs) {
    double best = std::max(llrs), sum = 0;
    for (double llr : llrs) sum += std::exp(llr - best);
    return best + std::log(sum / llrs.size());
}
