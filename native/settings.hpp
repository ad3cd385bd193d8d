// The settings that the tracker reads. `conf/tracker/` states and explains their values.
//
// Python fills this struct by the names of its fields, and gives infinity for null.
#pragma once

struct Settings {
    double min_score, keep_score, static_doubt, confirm_score_s, clear_score, static_radius_m;
    double coast_s, max_gap_s, lag_s;
    double position_noise_m, height_noise_m, speed_m_s, velocity_memory_s;
    double strangers_per_m2, emergers_per_m2;
    double appearance_weight, appearance_neutral, appearance_memory_s, overlap_m, misfit_gain_s;
    double find_mirrors;
};
