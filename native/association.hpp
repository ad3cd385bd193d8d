// Data association, from frame to frame: tracks take detections, and earn or lose belief.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "assignment.hpp"
#include "model.hpp"
#include "reidentification.hpp"

struct Detection {
    Vector place_m;
    double height_m, score;
    const float* appearance;  // null where no colour was looked at or seen

    Look look() const { return {appearance, height_m}; }
};

class DataAssociation {
public:
    DataAssociation(const Model& model, const Reidentification& reidentification)
        : model(model), settings(model.settings), reidentification(reidentification) {}

    // Bring the tracks, which are kept oldest first, to the frame that comes `step_s` after the last.
    void advance(std::vector<Track>& tracks, std::vector<Detection>& detections, double time_s, double step_s) const {
        double least_score = std::min(settings.keep_score, settings.min_score);
        erase_where(detections, [&](const Detection& detection) { return !(detection.score > least_score); });
        std::vector<int> active;
        for (int index = 0; index < int(tracks.size()); ++index)
            if (!tracks[index].lost && stays_active(tracks[index], time_s, step_s)) active.push_back(index);
        std::vector<Pair> matches = match(tracks, active, detections, time_s);
        start_tracks(tracks, detections, matches, time_s);
        step_s = std::min(step_s, LONGEST_STEP_S);
        for (const Pair& pair : matches) {
            const Detection& detection = detections[pair.column];
            learn(tracks[pair.row], detection, step_s);
            double nearest_m = room_m(tracks, matches, pair.row);
            if (nearest_m <= NEIGHBOUR_M) tracks[pair.row].doubt_s = time_s;
            if (detection.appearance) look_at(tracks[pair.row], detection, nearest_m <= settings.overlap_m);
        }
        for (int index : active) {
            Track& track = tracks[index];
            if (track.seen_s() < time_s) track.add_evidence(MISS_SCORE * step_s);
            // Who has once walked is a person, however they look now. The others must go on looking like one.
            track.lost = track.evidence_score_s < 0 && (track.is_static || !track.confirmed);
        }
        // Somebody else has taken over such a track. Who they are is then judged as for anybody who turns up.
        for (const Pair& pair : matches)
            if (tracks[pair.row].misfit.llr_s > settings.misfit_gain_s)
                if (auto rest = tracks[pair.row].cut()) tracks.push_back(std::move(*rest));
        erase_where(tracks, [](const Track& track) { return track.lost && !track.confirmed; });
    }

private:
    static constexpr double LONGEST_STEP_S = 0.35;  // One frame or look speaks for no more time, whatever the wait.
    static constexpr double OUTAGE_S = 1.0, SLOW_S = 0.45;
    static constexpr double SURE_SCORE = 1.0;  // the SVM's margin: a higher score is no more evidence
    static constexpr double MISS_SCORE = -0.5;
    static constexpr double NEIGHBOUR_M = 1.0;  // A track may slip over to a head that is this near.
    static constexpr double JOLT_M = 0.2, JOLT_LLR = -5.0;
    static constexpr double TIME_TO_MOVE_S = 0.5;
    static constexpr double WORST_LOOK_LLR = -5.0;  // One odd look must not end a track that is followed closely.
    static constexpr double HEIGHT_JUMP_M = 0.3, HEIGHT_SPEED_M_S = 1.0;  // No head moves up or down faster.

    const Model& model;
    const Settings& settings;
    const Reidentification& reidentification;
    // The most that height and score, and that appearance, can add to a pair's ratio.
    const double most_other_llr = height_llr(0, settings) + SURE_SCORE;
    const double most_look_llr = settings.appearance_weight * (1 - settings.appearance_neutral);

    double evidence(const Detection& detection) const {
        return std::min(detection.score - settings.min_score, SURE_SCORE);
    }

    double look_llr(const Track& track, const Detection& detection) const {
        auto llr = [&](Look known) { return model.appearance_llr(known, detection.look(), track.commonness); };
        return std::max((llr(track.usual()) + llr(track.latest())) / 2, WORST_LOOK_LLR);
    }

    // Whether the track may take a detection. If not, it is marked as lost.
    bool stays_active(Track& track, double time_s, double step_s) const {
        double gap_s = time_s - track.seen_s();
        // However slow the camera, the next frame is recent, unless it comes after an outage.
        if (gap_s <= 1.001 * std::min(step_s, OUTAGE_S)) return true;
        double coast_s = std::min(settings.coast_s, settings.max_gap_s);
        if (gap_s > std::min(coast_s, LONGEST_STEP_S)) {
            track.at_edge = reidentification.went_out(track);
            track.lost = track.at_edge || gap_s > coast_s;
        }
        return !track.lost;
    }

    // The best assignment as a whole, as pairs of a track and a detection. Each track then observes its own.
    std::vector<Pair> match(std::vector<Track>& tracks, const std::vector<int>& active,
                            const std::vector<Detection>& detections, double time_s) const {
        std::vector<State> predictions(tracks.size());
        std::vector<Pair> pairs;
        for (int row : active) {
            predictions[row] = model.motion.predict(tracks[row].state(), time_s);
            gate(tracks[row], row, predictions[row], detections, pairs);
        }
        // Colours are compared only where they could change the outcome.
        Rivalry rivalry(pairs);
        for (Pair& pair : pairs)
            if (rivalry.contested(pair) || pair.llr <= -WORST_LOOK_LLR)
                pair.llr += look_llr(tracks[pair.row], detections[pair.column]);
        pairs = model.step_s > SLOW_S ? untangled(best_pairs(pairs), pairs, tracks, detections)
                                      : best_pairs(std::move(pairs));
        for (const Pair& pair : pairs) {
            const Detection& own = detections[pair.column];
            State corrected = model.motion.correct(predictions[pair.row], own.place_m);
            tracks[pair.row].observe({corrected, own.place_m, own.height_m});
        }
        return pairs;
    }

    // Between a slow camera's frames two people may seem to have walked through each other. They rather stopped.
    static std::vector<Pair> untangled(std::vector<Pair> matches, const std::vector<Pair>& pairs,
                                       const std::vector<Track>& tracks, const std::vector<Detection>& detections) {
        constexpr double COLLISION_M = 0.15, COLLISION_LLR = -4.0;
        auto llr = [&](int row, int column) {
            for (const Pair& pair : pairs)
                if (pair.row == row && pair.column == column) return pair.llr;
            return -double(INFINITY);
        };
        auto would_be_nearer = [&](const Pair& own, const Pair& other) {
            Vector from_m = tracks[own.row].state().place_m;
            return (detections[other.column].place_m - from_m).squared() <
                   (detections[own.column].place_m - from_m).squared();
        };
        for (Pair& one : matches)
            for (Pair& other : matches) {
                Vector before_m = tracks[one.row].state().place_m - tracks[other.row].state().place_m;
                Vector after_m = detections[one.column].place_m - detections[other.column].place_m;
                double miss_m2 = std::abs(before_m.x * after_m.y - before_m.y * after_m.x);
                if (before_m.dot(after_m) >= 0 || miss_m2 > COLLISION_M * (after_m - before_m).length()) continue;
                if (!would_be_nearer(one, other) || !would_be_nearer(other, one)) continue;
                double swapped = llr(one.row, other.column) + llr(other.row, one.column);
                if (swapped > llr(one.row, one.column) + llr(other.row, other.column) + COLLISION_LLR)
                    std::swap(one.column, other.column);
            }
        return matches;
    }

    // Add a pair for each detection within reach. A track that was just seen has a narrow gate, and so scores most.
    void gate(const Track& track, int row, const State& predicted, const std::vector<Detection>& detections,
              std::vector<Pair>& pairs) const {
        double variance_m2 = predicted.covariance.pp + model.motion.noise_m2;
        // The longer a camera waits between frames, the more people are new in each.
        double others_per_m2 = settings.strangers_per_m2 * std::clamp(model.step_s / SLOW_S, 1.0, OUTAGE_S / SLOW_S);
        double on_the_spot = position_llr(0, variance_m2, others_per_m2);
        // Now and then somebody sprints or stops short, and outruns the filter. Colours cannot vouch for that.
        double jolted_m2 = variance_m2 + square(JOLT_M), jolted = position_llr(0, jolted_m2, others_per_m2) + JOLT_LLR;
        double reach_m2 = 2 * std::max(variance_m2 * (on_the_spot + most_other_llr + most_look_llr),
                                       jolted_m2 * (jolted + most_other_llr));
        double time_s = predicted.time_s, most_change_m = HEIGHT_JUMP_M + HEIGHT_SPEED_M_S * (time_s - track.seen_s());
        for (int column = 0; column < int(detections.size()); ++column) {
            const Detection& detection = detections[column];
            double apart_m2 = (detection.place_m - predicted.place_m).squared();
            double change_m = std::abs(detection.height_m - track.height_m);
            if (apart_m2 < reach_m2 && change_m <= most_change_m && track.glass.behind_m(detection.place_m) >= 0) {
                double position =
                    std::max(on_the_spot - apart_m2 / (2 * variance_m2), jolted - apart_m2 / (2 * jolted_m2));
                if (time_s - track.seen_s() > SLOW_S && track.seen_s() > track.born_s())
                    position = either({position, steady_llr(track.state(), time_s, detection.place_m, others_per_m2)});
                pairs.push_back({row, column, position + height_llr(change_m, settings) + evidence(detection)});
            }
        }
    }

    // Over a long step the filter allows any turn, but as often as not people stay put or keep their pace.
    double steady_llr(const State& last, double time_s, Vector place_m, double others_per_m2) const {
        constexpr double SWAY_M_S = 0.2, PACE_SPREAD = 0.3;
        double gap_s = time_s - last.time_s;
        double drift_m2 = square(gap_s) * (square(SWAY_M_S) + square(PACE_SPREAD) * last.velocity_m_s.squared());
        double variance_m2 = last.covariance.pp + model.motion.noise_m2 + drift_m2;
        return position_llr((place_m - last.ahead(gap_s)).squared(), variance_m2, others_per_m2);
    }

    // Each sure detection that has no match starts a track, and is matched with it.
    void start_tracks(std::vector<Track>& tracks, const std::vector<Detection>& detections, std::vector<Pair>& matches,
                      double time_s) const {
        for (int column = 0; column < int(detections.size()); ++column) {
            const Detection& own = detections[column];
            auto takes_it = [&](const Pair& pair) { return pair.column == column; };
            if (evidence(own) <= 0 || std::any_of(matches.begin(), matches.end(), takes_it)) continue;
            matches.push_back({int(tracks.size()), column, 0});
            tracks.push_back(Track::start({model.motion.start(time_s, own.place_m), own.place_m, own.height_m}));
        }
    }

    // To the nearest other head.
    static double room_m(const std::vector<Track>& tracks, const std::vector<Pair>& matches, int row) {
        double least_m2 = INFINITY;
        for (const Pair& other : matches) {
            Vector apart_m = tracks[other.row].state().place_m - tracks[row].state().place_m;
            if (other.row != row) least_m2 = std::min(least_m2, apart_m.squared());
        }
        return std::sqrt(least_m2);
    }

    void learn(Track& track, const Detection& detection, double step_s) const {
        if ((track.state().place_m - track.first.place_m).length() > settings.static_radius_m) track.is_static = false;
        bool doubted = track.is_static && track.seen_s() - track.born_s() > TIME_TO_MOVE_S;
        track.add_evidence((evidence(detection) - (doubted ? settings.static_doubt : 0)) * step_s);
        track.confirmed |= track.evidence_score_s >= settings.confirm_score_s;
        track.confirmed |= detection.score - settings.min_score > settings.clear_score;
        track.learn_height(detection.height_m, evidence(detection) * step_s, settings.appearance_memory_s);
        track.since_look_s = std::min(track.since_look_s + step_s, LONGEST_STEP_S);
    }

    // Colour may come in only some frames, so a look speaks for the time since the one before.
    void look_at(Track& track, const Detection& detection, bool overlaps) const {
        double span_s = std::exchange(track.since_look_s, 0);
        // Where two bodies overlap, each histogram holds some of the other.
        if (overlaps && track.id) return;
        if (std::isfinite(settings.misfit_gain_s) && track.id) {
            double llr = std::max(model.appearance_llr(track.usual(), detection.look()), WORST_LOOK_LLR);
            track.test_fit(detection.appearance, model.shape.size(), llr * span_s);
        }
        if (!track.misfit)
            track.learn_appearance(detection.appearance, model.shape.size(), evidence(detection) * span_s, span_s);
    }
};
