// What the tracker assumes of people and of the place. Data association and re-identification share it.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "appearance.hpp"
#include "likelihood.hpp"
#include "motion.hpp"
#include "settings.hpp"
#include "track.hpp"
#include "visibility.hpp"

struct Model {
    const Settings settings;
    const MotionModel motion{settings};
    VisibilityMap visibility;
    std::vector<Vector> eyes_m = {{0, 0}};  // the cameras
    HistogramShape shape;                   // of every appearance; it is empty until the first one comes
    double step_s = 0;                      // from the frame before the latest

    // It is 0 where either has no colour. Clothes that many wear must be alike by their `commonness` more.
    double appearance_llr(Look known, Look seen, double commonness = 0) const {
        constexpr double WORST_LLR = -8.0;  // A coat may come off, and the lights may go out.
        constexpr double POSTURE_NOISES = 7, POOLING_GAIN = 0.1;
        if (!known.bins || !seen.bins) return 0;
        double neutral = settings.appearance_neutral + commonness;
        double above = likeness_above(neutral, known.bins, seen.bins, shape);
        // The clothes of somebody who bends or sits move to other layers. That excuses a mismatch, but proves nothing.
        if (above < 0 && std::abs(known.height_m - seen.height_m) > POSTURE_NOISES * settings.height_noise_m)
            above = std::clamp(pooled_likeness(known.bins, seen.bins, shape) - neutral - POOLING_GAIN, above, 0.0);
        return std::max(settings.appearance_weight * above, WORST_LLR);
    }

    // A track's latest look suits the light where it is now, and its usual one knows it from more sides.
    double appearance_llr(const Track& old, const Track& later, Look look) const {
        double commonness = (old.commonness + later.commonness) / 2;
        return either({appearance_llr(old.usual(), look, commonness), appearance_llr(old.latest(), look, commonness)});
    }

    // How much more the track resembles the other people than strangers do as a rule (cohort normalisation).
    double commonness(const Track& track, const std::vector<Track>& tracks) const {
        constexpr double STRANGERS_BELOW_NEUTRAL = 0.22, TRUST = 0.6, USUAL_PEOPLE = 3, MOST_PEOPLE = 50;
        double sum = 0, count = USUAL_PEOPLE, usual = settings.appearance_neutral - STRANGERS_BELOW_NEUTRAL;
        if (track.appearance.empty()) return 0;
        for (auto other = tracks.rbegin(); other != tracks.rend() && count < MOST_PEOPLE; ++other)
            if (other->id && other->id != track.id && !other->is_succeeded() && !other->appearance.empty())
                sum += likeness_above(usual, track.appearance.data(), other->appearance.data(), shape), ++count;
        return TRUST * sum / count;
    }
};
