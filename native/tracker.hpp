// The default tracker: tracks earn an id by evidence, survive occlusion, and are reported smoothed after a lag.
//
// A frame comes out between `lag_s` and twice that after it went in. Half of the lag goes to judging who a new track
// is, and half to filling the gap before it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "archive.hpp"
#include "association.hpp"
#include "model.hpp"
#include "reidentification.hpp"

// The rows `start[i]` to `start[i + 1]` are the people of frame i, in the order of their ids.
struct TrackBlock {
    std::vector<int64_t> frame;
    std::vector<double> time_s;
    std::vector<int64_t> start = {0};
    std::vector<Person> people;

    template <class A> void fields(A& a) { a(frame, time_s, start, people); }
};

class Tracker {
public:
    Model model;
    double latest_s = -INFINITY;

    explicit Tracker(const Settings& settings) : model{settings} {}
    Tracker(const Tracker&) = delete;

    // Its whole state.
    template <class A> void fields(A& a) { a(model.shape, latest_s, tracks, waiting, ids_given); }

    // Take in a frame, and add those that are now final to `done`.
    void update(int64_t frame, double time_s, std::vector<Detection>& detections, TrackBlock& done) {
        association.advance(tracks, detections, time_s, std::isfinite(latest_s) ? time_s - latest_s : 0);
        latest_s = time_s;
        waiting.push_back({frame, time_s});
        identify(time_s - settings.lag_s / 2);
        if (time_s - waiting.front().time_s < 2 * settings.lag_s) return;
        auto is_final = [&](const Stamp& stamp) { return time_s - stamp.time_s >= settings.lag_s; };
        report(std::count_if(waiting.begin(), waiting.end(), is_final), done);
    }

    void finish(TrackBlock& done) {
        identify(INFINITY);
        report(waiting.size(), done);
    }

    // Those who have an id, at the latest frame, unsmoothed. Who was just missed is where they were heading.
    std::vector<Person> present() const {
        std::vector<Person> people;
        for (const Track* track : by_id())
            if (!track->lost)
                people.push_back({track->id, model.motion.predict(track->state(), latest_s).place_m, track->height_m,
                                  track->seen_s() == latest_s, track->is_static});
        return people;
    }

    // Whether a state that was read is safe to carry on from.
    bool is_sound() const {
        auto in_range = [](int64_t count, int bits) { return 0 <= count && count < int64_t(1) << bits; };
        auto fits = [&](const Histogram& own) { return own.empty() || own.size() == model.shape.size(); };
        auto out_of_order = [](const auto& one, const auto& next) { return !(one.time_s() < next.time_s()); };
        auto [layers, shades] = model.shape;
        if (!in_range(layers, 31) || !in_range(shades, 31) || !in_range(ids_given, 62)) return false;
        return std::all_of(tracks.begin(), tracks.end(), [&](const Track& track) {
            const auto& seen = track.observations;
            return !seen.empty() && std::adjacent_find(seen.begin(), seen.end(), out_of_order) == seen.end() &&
                   fits(track.appearance) && fits(track.misfit.sum);
        });
    }

private:
    struct Stamp {
        int64_t frame;
        double time_s;
    };

    const Settings& settings = model.settings;
    const Reidentification reidentification{model};
    const DataAssociation association{model, reidentification};
    std::vector<Track> tracks;
    std::vector<Stamp> waiting;  // the frames that have not been reported
    int64_t ids_given = 0;

    // Each confirmed track that is old enough continues a hidden one, or gets a new id.
    void identify(double born_by_s) {
        for (auto track = tracks.begin(); track != tracks.end();) {
            if (track->id || !track->confirmed || track->born_s() > born_by_s) {
                ++track;
            } else if (Track* old = reidentification.predecessor(*track, tracks)) {
                old->continue_with(*track, model.motion);
                track = tracks.erase(track);
            } else {
                track->id = ++ids_given;
            }
        }
    }

    // Add the first `count` waiting frames to `done`, and forget what is no longer needed.
    void report(size_t count, TrackBlock& done) {
        if (count == 0) return;
        std::vector<std::pair<const Track*, std::vector<Vector>>> paths_m;
        for (const Track* track : by_id())
            if (track->seen_s() >= waiting.front().time_s)
                paths_m.emplace_back(track, model.motion.smooth(track->observations));
        for (size_t index = 0; index < count; ++index) {
            auto [frame, time_s] = waiting[index];
            for (const auto& [track, path_m] : paths_m)
                if (auto person = track->person_at(time_s, path_m, settings.lag_s / 2)) done.people.push_back(*person);
            done.frame.push_back(frame);
            done.time_s.push_back(time_s);
            done.start.push_back(done.people.size());
        }
        double until_s = done.time_s.back();
        waiting.erase(waiting.begin(), waiting.begin() + count);
        for (Track& track : tracks) track.forget_until(until_s);
        auto has_expired = [&](const Track& track) { return until_s >= track.seen_s() + settings.max_gap_s; };
        erase_where(tracks, [&](const Track& track) { return track.lost && has_expired(track); });
    }

    std::vector<const Track*> by_id() const {
        std::vector<const Track*> named;
        for (const Track& track : tracks)
            if (track.id) named.push_back(&track);
        std::sort(named.begin(), named.end(), [](const Track* one, const Track* other) { return one->id < other->id; });
        return named;
    }
};
