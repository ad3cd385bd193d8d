// One person's track: what is known of them, and the observations that have not been reported yet.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "appearance.hpp"
#include "motion.hpp"

// A row of a `TrackBlock`.
struct Person {
    int64_t track_id;
    Vector place_m;
    double height_m;
    bool observed, is_static;
    char padding[6] = {};
};

// A run of observations whose colours are not the track's.
struct Misfit {
    double since_s = 0, llr_s = 0;
    Histogram sum;

    explicit operator bool() const { return !sum.empty(); }
    template <class A> void fields(A& a) { a(since_s, llr_s, sum); }
};

struct Track {
    Observation first;
    std::vector<Observation> observations;  // never empty
    double height_m;                        // just now; `usual_height_m` and `appearance` are means over longer
    double usual_height_m;
    Histogram appearance;
    double learnt_s = 0;      // the weight of those means
    double since_look_s = 0;  // how long it has been observed since its colours last were
    Misfit misfit;
    double evidence_score_s = 0;
    int64_t id = 0;  // 0 until it has one
    bool confirmed = false;
    bool lost = false;      // It no longer takes single detections.
    bool at_edge = false;   // It was lost as it left the view, and not behind something.
    bool is_static = true;  // It has not moved so far.

    template <class A> void fields(A& a) {
        a(first, observations, height_m, usual_height_m, appearance, learnt_s, since_look_s, misfit);
        a(evidence_score_s, id, confirmed, lost, at_edge, is_static);
    }

    static Track start(const Observation& first) { return {first, {first}, first.height_m, first.height_m}; }

    const State& state() const { return observations.back().state; }
    double born_s() const { return first.time_s(); }
    double seen_s() const { return state().time_s; }

    void observe(const Observation& observation) {
        constexpr double HEIGHT_MEMORY_S = 0.4;
        double share = -std::expm1((seen_s() - observation.time_s()) / HEIGHT_MEMORY_S);
        height_m += share * (observation.height_m - height_m);
        observations.push_back(observation);
    }

    void add_evidence(double score_s) {
        constexpr double MOST_SCORE_S = 3.0;
        evidence_score_s = std::min(std::max(evidence_score_s, 0.0) + score_s, MOST_SCORE_S);
    }

    // A plain mean at first, which becomes a running one as the memory fills.
    void learn_height(double seen_m, double weight_s, double memory_s) {
        if (weight_s <= 0) return;
        learnt_s = std::min(learnt_s, memory_s) + weight_s;
        usual_height_m += weight_s / learnt_s * (seen_m - usual_height_m);
    }

    // The same kind of mean. Call it after `learn_height`, which keeps the weight of both.
    void learn_appearance(const float* bins, size_t size, double weight_s) {
        if (weight_s > 0 && size) blend(appearance, bins, size, std::min(weight_s / learnt_s, 1.0));
    }

    // A cumulative sum (CUSUM) of how badly the colours fit, which starts again whenever it comes back to 0.
    void test_fit(const float* bins, size_t size, double llr_s) {
        if (!(misfit.llr_s > llr_s)) {
            misfit = {};
            return;
        }
        if (!misfit) misfit = {seen_s(), 0, Histogram(size)};
        misfit.llr_s -= llr_s;
        for (size_t bin = 0; bin < size; ++bin) misfit.sum[bin] += bins[bin];
    }

    // End where the misfit began, as far as that has not been reported. Gives the rest, as a track without an id.
    std::optional<Track> cut() {
        size_t kept = std::max<size_t>(observations_before(misfit.since_s), 1);
        if (kept == observations.size()) return {};
        Track rest = *this;
        rest.observations.erase(rest.observations.begin(), rest.observations.begin() + kept);
        rest.first = rest.observations.front();
        rest.appearance = misfit.sum;
        float total = std::max(sum_of(misfit.sum.size(), [&](int64_t bin) { return misfit.sum[bin]; }), 1e-9);
        for (float& bin : rest.appearance) bin /= total;
        rest.learnt_s = seen_s() - misfit.since_s;
        rest.id = 0;
        rest.misfit = misfit = {};
        observations.resize(kept);
        lost = true, at_edge = false;
        return rest;
    }

    // Take over the observations of a new track that has turned out to be the same person.
    void continue_with(const Track& later, const MotionModel& motion) {
        for (const auto& [own, place_m, seen_height_m] : later.observations)
            if (own.time_s > seen_s())
                observe({motion.correct(motion.predict(state(), own.time_s), place_m), place_m, seen_height_m});
        learn_height(later.usual_height_m, later.learnt_s, INFINITY);
        learn_appearance(later.appearance.data(), later.appearance.size(), later.learnt_s);
        since_look_s = later.since_look_s;
        evidence_score_s = later.evidence_score_s, lost = later.lost, at_edge = later.at_edge;
        is_static &= later.is_static;
    }

    // The person at that time, on the smoothed path of the observations. Gaps of up to `fill_s` are filled.
    std::optional<Person> person_at(double time_s, const std::vector<Vector>& path_m, double fill_s) const {
        size_t after = observations_before(time_s);
        if (after == observations.size()) return {};
        const Observation& next = observations[after];
        if (next.time_s() == time_s) return Person{id, path_m[after], next.height_m, true, is_static};
        if (after == 0) return {};
        const Observation& last = observations[after - 1];
        double gap_s = next.time_s() - last.time_s(), back = (next.time_s() - time_s) / gap_s;
        if (gap_s > fill_s) return {};
        return Person{id, path_m[after] + (path_m[after - 1] - path_m[after]) * back,
                      next.height_m + back * (last.height_m - next.height_m), false, is_static};
    }

    // The last observation up to that time stays, since a gap may start there.
    void forget_until(double time_s) {
        size_t past = observations_before(std::nextafter(time_s, INFINITY));
        if (past > 1) observations.erase(observations.begin(), observations.begin() + past - 1);
    }

    size_t observations_before(double time_s) const {
        auto earlier = [&](const Observation& observation) { return observation.time_s() < time_s; };
        return std::partition_point(observations.begin(), observations.end(), earlier) - observations.begin();
    }
};
