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
        if (leaves(track.state(), stride_s(), track.usual_height_m)) return true;
        return track.seen_s() - track.born_s() > PAST_THE_DOOR_S && crosses_a_door(track.state(), track.usual_height_m);
    }

    // The track that `newcomer` continues, or null. All tracks that wait for an id compete for the hidden ones.
    Track* predecessor(const Track& newcomer, std::vector<Track>& tracks) const {
        std::vector<Track*> hidden, rivals;
        for (Track& track : tracks) {
            if (track.id && could_follow(track, newcomer)) hidden.push_back(&track);
            bool waits = !track.id && track.confirmed && !track.is_reflection();
            if (waits && track.born_s() <= newcomer.seen_s()) rivals.push_back(&track);
        }
        std::vector<Pair> pairs;
        for (int row = 0; row < int(hidden.size()); ++row)
            for (int column = 0; column < int(rivals.size()); ++column)
                if (auto llr = same_person_llr(*hidden[row], *rivals[column])) {
                    double claim = better_claim_llr(*hidden[row], *rivals[column], tracks);
                    pairs.push_back({row, column, std::min(*llr, claim)});
                }
        for (const Pair& pair : best_pairs(pairs))
            if (rivals[pair.column] == &newcomer) return hidden[pair.row];
        return nullptr;
    }

private:
    static constexpr double WALKING_M_S = 0.4, DIP_S = 3.0, DIP_M = 1.0, SAME_LOOK_LLR = 0.5;
    // For a track that seems to cross the edge of the view, and for one that is surrounded by the outside.
    static constexpr double CROSSING_LLR = -2.0, OUTSIDE_LLR = -4.0;
    static constexpr double CLAIM_LLR = 1.0;    // by which an owner must outdo the bearer of their id
    static constexpr double HALT_LLR = -3.0;    // of stopping dead from 1 m/s
    static constexpr double RETURN_POWER = 0.7;  // The chance of a return falls with this power of a long absence.
    static constexpr double SWAY_M = 0.25;  // how far the head strays of somebody who stays put
    // Somebody who bends can show as two heads for a moment, and then the new track may outlive the old.
    static constexpr double HANDOVER_S = 1.0, HANDOVER_NOISES = 20, HANDOVER_LLR = -2.0;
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
        if (!(-HANDOVER_S <= gap_s && gap_s <= settings.max_gap_s && old.seen_s() < newcomer.seen_s())) return false;
        auto is_elsewhere = [&](const Observation& seen) {
            const Observation* own = old.observation_at(seen.time_s());
            return own && (own->place_m - seen.place_m).length() > HANDOVER_NOISES * settings.position_noise_m;
        };
        return gap_s > 0 || std::none_of(newcomer.observations.begin(), newcomer.observations.end(), is_elsewhere);
    }

    // A track that is this near the edge of the view is crossing it. A slow camera loses people farther from the edge.
    double stride_s() const { return 0.4 + 0.5 * std::min(model.step_s, 1.0); }

    // None if they cannot be. Who walks out has left, and who then walks in is new, however alike they look.
    std::optional<double> same_person_llr(const Track& old, const Track& newcomer) const {
        if (!could_follow(old, newcomer)) return {};
        State entry = entry_of(newcomer);
        double look = model.appearance_llr(old, newcomer, newcomer.usual()), edge = 0;
        bool dipped_out = look >= SAME_LOOK_LLR && kept_to_the_edge(old.state(), entry);
        if (!dipped_out) {
            bool entered = came_in(entry, newcomer.usual_height_m);
            if (old.at_edge && entered) return {};
            edge = OUTSIDE_LLR * (share_outside(old.state(), old) + share_outside(entry, newcomer));
            if (old.at_edge || entered) edge += CROSSING_LLR;
        }
        const Observation& first = *std::find_if(newcomer.observations.begin(), newcomer.observations.end(),
                                                 [&](const Observation& own) { return own.time_s() > old.seen_s(); });
        double height = either({height_llr(newcomer.usual_height_m - old.usual_height_m, settings),
                                height_llr(first.height_m - old.height_m, settings)});
        double handover = newcomer.born_s() <= old.seen_s() ? HANDOVER_LLR : 0;
        return look + way_llr(old, first, entry) + height + handover + edge;
    }

    // An id may have gone to a stranger. Its owner gets it back by showing up with them, and looking more as before.
    double better_claim_llr(const Track& old, const Track& newcomer, const std::vector<Track>& tracks) const {
        if (!old.is_succeeded()) return INFINITY;
        for (const Track& heir : tracks) {
            if (heir.id != old.id || heir.is_succeeded()) continue;
            if (newcomer.born_s() <= old.succeeded_s || heir.seen_s() < newcomer.born_s()) break;
            auto heirs = [&](Look look) { return model.appearance_llr(old, heir, look); };
            return model.appearance_llr(old, newcomer, newcomer.usual()) -
                   (heirs(heir.usual()) + heirs(heir.latest())) / 2 - CLAIM_LLR;
        }
        return -INFINITY;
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
        onward += pace_llr(predicted, first, entry);
        double stayed = near(last, square(SWAY_M)), roamed = near(last, roaming_m2);
        stayed += HALT_LLR * last.velocity_m_s.squared() * std::exp(-gap_s / DIP_S);
        const Region* region = occluded_region(last, stride_s(), old.usual_height_m);
        if (!region) return either({onward, stayed, roamed}) - RETURN_POWER * std::log1p(gap_s / DIP_S);
        if (occluded_region(entry, -stride_s(), old.usual_height_m) != region) {
            double crossing = UNSEEN_CROSSING_LLR * std::min(gap_s / DIP_S, 1.0);
            return either({onward + crossing, stayed, roamed + crossing});
        }
        // They did not stay where they were seen, and they roamed only within it, however long they were away.
        roamed += std::log(std::max(TAU * roaming_m2 / region->area_m2, 1.0));
        return either({onward, roamed}) + (region->closed ? CLOSED_LLR : 0);
    }

    // Whether the newcomer has the velocity of somebody who went on, and got to that place.
    double pace_llr(const State& predicted, const Observation& first, const State& entry) const {
        State expected = model.motion.correct(predicted, first.place_m);
        double own_m2_s2 = expected.covariance.vv + entry.covariance.vv;
        double anyones_m2_s2 = square(settings.speed_m_s) / 2 + entry.covariance.vv;
        return position_llr((entry.velocity_m_s - expected.velocity_m_s).squared(), own_m2_s2, 1) -
               position_llr(entry.velocity_m_s.squared(), anyones_m2_s2, 1);
    }

    // Where and when it was first seen, with the velocity of its first stride and the variance of that.
    State entry_of(const Track& track) const {
        constexpr double UNSTEADY_M2_S2 = 0.1, UNKNOWN_M2_S2 = 100;
        State entry = track.first.state;
        entry.velocity_m_s = {0, 0}, entry.covariance.vv = UNKNOWN_M2_S2;
        if (track.observations.size() < 2) return entry;
        size_t early = track.observations_before(std::nextafter(track.born_s() + stride_s(), INFINITY));
        const Observation &from = track.observations.front(), &to = track.observations[std::max<size_t>(early, 2) - 1];
        double span_s = to.time_s() - from.time_s(), noise_m2_s2 = 2 * model.motion.noise_m2 / square(span_s);
        double trust = 1 / (1 + noise_m2_s2 / square(settings.speed_m_s));
        entry.velocity_m_s = (to.place_m - from.place_m) * (trust / span_s);
        entry.covariance.vv = noise_m2_s2 + UNSTEADY_M2_S2;
        return entry;
    }

    // Somebody who stands at the edge of the view, or walks along it, may dip out for a moment.
    static bool kept_to_the_edge(const State& last, const State& entry) {
        bool walked = last.velocity_m_s.length() >= WALKING_M_S, walks = entry.velocity_m_s.length() >= WALKING_M_S;
        if (!walked && (entry.place_m - last.place_m).length() < DIP_M) return true;
        bool turned_back = walked && walks && last.velocity_m_s.dot(entry.velocity_m_s) < 0;
        return entry.time_s - last.time_s < DIP_S && !turned_back;
    }

    bool came_in(const State& entry, double height_m) const {
        return leaves(entry, -stride_s(), height_m) || crosses_a_door(entry, height_m);
    }

    // Of the places a step away. Near the edge people come and go, whichever way they seem to head.
    double share_outside(const State& state, const Track& track) const {
        constexpr double STEP_M = 0.5, SLANT = 0.7071;
        constexpr Vector WAYS[] = {{1, 0}, {SLANT, SLANT}, {0, 1}, {-SLANT, SLANT}};
        int outside = 0;
        for (Vector way : WAYS)
            for (double by_m : {-STEP_M, STEP_M})
                outside += !model.visibility.at(state.place_m + way * by_m, track.usual_height_m).followed();
        return outside / 8.0;
    }

    // Whether the stride leads out of the view. Beside an occluded region, the edge must be nearer to get the blame.
    bool leaves(const State& state, double stride_s, double height_m) const {
        bool beside = model.visibility.at(state.place_m, height_m).kind == OCCLUDED;
        return !model.visibility.at(state.ahead(beside ? stride_s / 2 : stride_s), height_m).followed();
    }

    // A doorway may be shallower than a stride, and people may be seen a little way beyond it.
    bool crosses_a_door(const State& state, double height_m) const {
        for (int sample = 0; sample < DOOR_SAMPLES; ++sample) {
            double by_s = stride_s() * (2.0 * sample / (DOOR_SAMPLES - 1) - 1);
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
