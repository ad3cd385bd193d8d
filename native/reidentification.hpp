// Re-identification: whether a new track is somebody who was hidden. Whole tracks are compared, not detections.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "assignment.hpp"
#include "model.hpp"

class Reidentification {
public:
    explicit Reidentification(const Model& model) : model(model), settings(model.settings) {}

    // Whether a track that has just been lost walked out of the view, or through an entrance.
    bool went_out(const Track& track) const {
        if (leaves(track.state(), STRIDE_S, track.usual_height_m)) return true;
        return track.seen_s() - track.born_s() > PAST_THE_DOOR_S && crosses_a_door(track.state(), track.usual_height_m);
    }

    // The track that `newcomer` continues, or null. All tracks that wait for an id compete for the hidden ones.
    Track* predecessor(const Track& newcomer, std::vector<Track>& tracks) const {
        std::vector<Track*> hidden, rivals;
        for (Track& track : tracks) {
            if (track.id && could_follow(track, newcomer)) hidden.push_back(&track);
            if (!track.id && track.confirmed && track.born_s() <= newcomer.seen_s()) rivals.push_back(&track);
        }
        std::vector<Pair> pairs;
        for (int row = 0; row < int(hidden.size()); ++row)
            for (int column = 0; column < int(rivals.size()); ++column)
                if (auto llr = same_person_llr(*hidden[row], *rivals[column])) pairs.push_back({row, column, *llr});
        for (const Pair& pair : best_pairs(pairs))
            if (rivals[pair.column] == &newcomer) return hidden[pair.row];
        return nullptr;
    }

private:
    static constexpr double STRIDE_S = 0.5;  // A track that is this near the edge of the view is crossing it.
    static constexpr double WALKING_M_S = 0.4, DIP_S = 3.0, DIP_M = 1.0, SAME_LOOK_LLR = 0.5;
    static constexpr double SWAY_M = 0.25;  // how far the head strays of somebody who stays put
    // Somebody who bends can show as two heads for a moment, and then the new track may outlive the old.
    static constexpr double HANDOVER_S = 1.0, HANDOVER_LLR = -2.0;
    static constexpr int DOOR_SAMPLES = 9;
    static constexpr double PAST_THE_DOOR_S = 2.0;
    // Hardly anybody steps out of a closed occluded region who was not seen to go in.
    static constexpr double CLOSED_LLR = 2.0;
    // To turn up elsewhere, somebody in an occluded region must cross open floor and be missed.
    static constexpr double UNSEEN_CROSSING_LLR = -3.0;

    const Model& model;
    const Settings& settings;

    bool could_follow(const Track& old, const Track& newcomer) const {
        double gap_s = newcomer.born_s() - old.seen_s();
        return -HANDOVER_S <= gap_s && gap_s <= settings.max_gap_s && old.seen_s() < newcomer.seen_s();
    }

    // None if they cannot be. Who walks out has left, and who walks in is new, however alike they look.
    std::optional<double> same_person_llr(const Track& old, const Track& newcomer) const {
        if (!could_follow(old, newcomer)) return {};
        State entry = entry_of(newcomer);
        double look = model.appearance_llr(old, bins_of(newcomer.appearance));
        bool dipped_out = look >= SAME_LOOK_LLR && kept_to_the_edge(old.state(), entry);
        if (!dipped_out && (old.at_edge || came_in(entry, newcomer.usual_height_m))) return {};
        const Observation& first = *std::find_if(newcomer.observations.begin(), newcomer.observations.end(),
                                                 [&](const Observation& own) { return own.time_s() > old.seen_s(); });
        double height = either({height_llr(newcomer.usual_height_m - old.usual_height_m, settings),
                                height_llr(first.height_m - old.height_m, settings)});
        double handover = newcomer.born_s() <= old.seen_s() ? HANDOVER_LLR : 0;
        return look + way_llr(old, first, entry) + height + handover;
    }

    // They went on as they were going, they stayed put, or they set off in any direction.
    double way_llr(const Track& old, const Observation& first, const State& entry) const {
        const State &last = old.state(), predicted = model.motion.predict(last, first.time_s());
        double gap_s = first.time_s() - last.time_s;
        double roaming_m2 =
            square(SWAY_M) + square(settings.speed_m_s) * gap_s * std::min(gap_s, settings.velocity_memory_s);
        auto near = [&](const State& guess, double variance_m2) {
            return position_llr((first.place_m - guess.place_m).squared(), variance_m2, settings.emergers_per_m2);
        };
        double onward = near(predicted, predicted.covariance.pp + model.motion.noise_m2);
        double stayed = near(last, square(SWAY_M)), roamed = near(last, roaming_m2);
        const Region* region = occluded_region(last, STRIDE_S, old.usual_height_m);
        if (!region) return either({onward, stayed, roamed});
        if (occluded_region(entry, -STRIDE_S, old.usual_height_m) != region) {
            double crossing = UNSEEN_CROSSING_LLR * std::min(gap_s / DIP_S, 1.0);
            return either({onward + crossing, stayed, roamed + crossing});
        }
        // They did not stay where they were seen, and they roamed only within it, however long they were away.
        roamed += std::log(std::max(TAU * roaming_m2 / region->area_m2, 1.0));
        return either({onward, roamed}) + (region->closed ? CLOSED_LLR : 0);
    }

    // Where and when it was first seen, with the velocity of its first stride.
    static State entry_of(const Track& track) {
        size_t early = track.observations_before(std::nextafter(track.born_s() + STRIDE_S, INFINITY));
        State entry = track.first.state;
        entry.velocity_m_s = (early ? track.observations[early - 1].state : track.state()).velocity_m_s;
        return entry;
    }

    // Somebody who stands at the edge of the view, or walks along it, may dip out for a moment.
    static bool kept_to_the_edge(const State& last, const State& entry) {
        if (last.velocity_m_s.length() < WALKING_M_S) return (entry.place_m - last.place_m).length() < DIP_M;
        return entry.time_s - last.time_s < DIP_S && last.velocity_m_s.dot(entry.velocity_m_s) > 0;
    }

    bool came_in(const State& entry, double height_m) const {
        return leaves(entry, -STRIDE_S, height_m) || crosses_a_door(entry, height_m);
    }

    // Whether the stride leads out of the view. Beside an occluded region, the edge must be nearer to get the blame.
    bool leaves(const State& state, double stride_s, double height_m) const {
        bool beside = model.visibility.at(state.place_m, height_m).kind == OCCLUDED;
        return !model.visibility.at(state.ahead(beside ? stride_s / 2 : stride_s), height_m).followed();
    }

    // A doorway may be shallower than a stride, and people may be seen a little way beyond it.
    bool crosses_a_door(const State& state, double height_m) const {
        for (int sample = 0; sample < DOOR_SAMPLES; ++sample) {
            double by_s = STRIDE_S * (2.0 * sample / (DOOR_SAMPLES - 1) - 1);
            if (model.visibility.at(state.ahead(by_s), height_m).kind == ENTRANCE) return true;
        }
        return false;
    }

    // The one that the stride leads into, or else the one at the state's own place, or null.
    const Region* occluded_region(const State& state, double stride_s, double height_m) const {
        for (double by_s : {stride_s, 0.0}) {
            const Region& region = model.visibility.at(state.ahead(by_s), height_m);
            if (region.kind == OCCLUDED) return &region;
        }
        return nullptr;
    }
};
