// What the tracker assumes of people and of the place. Data association and re-identification share it.
#pragma once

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
    HistogramShape shape;  // of every appearance; it is empty until the first one comes

    double appearance_llr(const Track& track, const float* seen) const {
        return ::appearance_llr(bins_of(track.appearance), seen, shape, settings);
    }
};
