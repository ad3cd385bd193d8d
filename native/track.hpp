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

// An upright one. Without a normal it is none, and nothing is in front of it.
struct Plane {
    Vector normal = {0, 0};  // away from the cameras
    double offset_m = 0;

    double behind_m(Vector place_m) const { return normal.dot(place_m) - offset_m; }
    double along_m(Vector place_m) const { return normal.y * place_m.x - normal.x * place_m.y; }
    Vector image_m(Vector place_m) const { return place_m - normal * (2 * behind_m(place_m)); }
};

struct Track {
    Observation first;
    std::vector<Observation> observations;  // never empty
    double height_m;                        // just now; `usual_height_m` and `appearance` are means over longer
    double usual_height_m;
    Histogram appearance;
    Histogram latest_look;        // a mean over a moment
    double commonness = 0;        // of its clothes, when that was last worked out
    double learnt_s = 0;          // the weight of the longer means
    double since_look_s = 0;      // how long it has been observed since its colours last were
    double tested_s = -INFINITY;  // when its colours were last tested for a misfit
    double doubt_s = -INFINITY;   // when it last could have slipped over to somebody else
    Misfit misfit;
    double evidence_score_s = 0;
    int64_t id = 0;                 // 0 until it has one
    double succeeded_s = INFINITY;  // From then on another track bears its id, and this one only remembers the owner.
    Plane glass;                    // of the mirror in which it is a reflection
    bool confirmed = false;
    bool lost = false;      // It no longer takes single detections.
    bool at_edge = false;   // It was lost as it left the view, and not behind something.
    bool is_static = true;  // It has not moved so far.

    template <class A> void fields(A& a) {
        a(first, observations, height_m, usual_height_m, appearance, latest_look, commonness, learnt_s);
        a(since_look_s, tested_s, doubt_s, misfit, evidence_score_s, id, succeeded_s);
        a(confirmed, lost, at_edge, is_static, glass);
    }

    static Track start(const Observation& first) { return {first, {first}, first.height_m, first.height_m}; }

    const State& state() const { return observations.back().state; }
    double born_s() const { return first.time_s(); }
    double seen_s() const { return state().time_s; }

    Look usual() const { return {bins_of(appearance), usual_height_m}; }
    Look latest() const { return {bins_of(latest_look), height_m}; }
    bool is_reflection() const { return glass.normal.squared() > 0; }
    bool is_succeeded() const { return succeeded_s < INFINITY; }

    void observe(const Observation& observation) {
        constexpr double HEIGHT_MEMORY_S = 0.4, UNBROKEN_S = 0.3;
        if (observation.time_s() - seen_s() > UNBROKEN_S) doubt_s = observation.time_s();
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

    // The same kind of mean, of a look that speaks for `span_s`. Call it after `learn_height`, which keeps the weight.
    void learn_appearance(const float* bins, size_t size, double weight_s, double span_s) {
        constexpr double MOMENT_S = 1.0;
        if (!(weight_s > 0 && size)) return;
        blend(appearance, bins, size, std::min(weight_s / learnt_s, 1.0));
        blend(latest_look, bins, size, -std::expm1(-span_s / MOMENT_S));
    }

    // A cumulative sum (CUSUM) of how badly the colours fit, which starts again whenever it comes back to 0.
    // Somebody who was followed closely, and was alone, has only changed their looks.
    void test_fit(const float* bins, size_t size, double llr_s) {
        constexpr double SUSPICION_S = 1.0;
        double before_s = std::isfinite(tested_s) ? tested_s : seen_s();
        tested_s = seen_s();
        if (!(misfit.llr_s > llr_s) || (!misfit && doubt_s < before_s - SUSPICION_S)) {
            misfit = {};
            return;
        }
        // It began at some time since the look before.
        if (!misfit) misfit = {(before_s + seen_s()) / 2, 0, Histogram(size)};
        misfit.llr_s -= llr_s;
        for (size_t bin = 0; bin < size; ++bin) misfit.sum[bin] += bins[bin];
    }

    // End where the misfit began, as far as that has not been reported. Gives the rest, as a track without an id.
    std::optional<Track> cut() {
        size_t kept = std::max<size_t>(observations_before(misfit.since_s), 1);
        if (kept == observations.size()) return {};
        Track rest = *this;
        float total = std::max(sum_of(misfit.sum.size(), [&](int64_t bin) { return misfit.sum[bin]; }), 1e-9);
        rest.latest_look = misfit.sum;
        for (float& bin : rest.latest_look) bin /= total;
        rest.start_anew(observations[kept].time_s());
        misfit = {};
        observations.resize(kept);
        lost = true, at_edge = false;
        return rest;
    }

    // Become a track without an id that began at that time, and is known only by how it looks now.
    void start_anew(double time_s) {
        size_t earlier = std::min(observations_before(time_s), observations.size() - 1);
        observations.erase(observations.begin(), observations.begin() + earlier);
        first = observations.front(), id = 0, misfit = {};
        appearance = latest_look, usual_height_m = height_m, learnt_s = std::min(learnt_s, seen_s() - born_s());
    }

    // Take over the observations of a new track that has turned out to be the same person.
    void continue_with(const Track& later, const MotionModel& motion) {
        for (const auto& [own, place_m, seen_height_m] : later.observations)
            if (own.time_s > seen_s())
                observe({motion.correct(motion.predict(state(), own.time_s), place_m), place_m, seen_height_m});
        learn_height(later.usual_height_m, later.learnt_s, INFINITY);
        learn_appearance(later.appearance.data(), later.appearance.size(), later.learnt_s, INFINITY);
        since_look_s = later.since_look_s, tested_s = seen_s();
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

    // Null if it was not seen then.
    const Observation* observation_at(double time_s) const {
        size_t index = observations_before(time_s);
        return index < observations.size() && observations[index].time_s() == time_s ? &observations[index] : nullptr;
    }

    size_t observations_before(double time_s) const {
        auto earlier = [&](const Observation& observation) { return observation.time_s() < time_s; };
        return std::partition_point(observations.begin(), observations.end(), earlier) - observations.begin();
    }
};
