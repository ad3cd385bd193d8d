// The default tracker: tracks earn an id by evidence, survive occlusion, and are reported smoothed after a lag.
//
// A frame comes out between `lag_s` and twice that after it went in. Half of the lag goes to judging who a new track
// is, and half to filling the gap before it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "archive.hpp"
#include "association.hpp"
#include "mirrors.hpp"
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
    template <class A> void fields(A& a) {
        a(model.shape, model.step_s, latest_s, tracks, mirrors, waiting, ids_given);
    }

    // Take in a frame, and add those that are now final to `done`.
    void update(int64_t frame, double time_s, std::vector<Detection>& detections, TrackBlock& done) {
        model.step_s = std::isfinite(latest_s) ? time_s - latest_s : 0;
        association.advance(tracks, detections, time_s, model.step_s);
        latest_s = time_s;
        waiting.push_back({frame, time_s});
        identify(time_s);
        if (time_s - waiting.front().time_s < 2 * settings.lag_s) return;
        auto is_final = [&](const Stamp& stamp) { return time_s - stamp.time_s >= settings.lag_s; };
        report(std::count_if(waiting.begin(), waiting.end(), is_final), done);
    }

    void finish(TrackBlock& done) {
        // Twice, as an id that is taken back leaves its bearer to be judged.
        for (int turn = 0; turn < 2; ++turn) identify(INFINITY);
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
                   fits(track.appearance) && fits(track.latest_look) && fits(track.misfit.sum);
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
    Mirrors mirrors{model};
    std::vector<Track> tracks;
    std::vector<Stamp> waiting;  // the frames that have not been reported
    int64_t ids_given = 0;

    // Each confirmed track that is old enough is a reflection, continues a hidden one, or gets a new id.
    void identify(double now_s) {
        for (size_t index = 0; index < tracks.size(); ++index) {
            Track& track = tracks[index];
            if (track.id || !track.confirmed || track.born_s() > now_s - settings.lag_s / 2) continue;
            Mirrors::Verdict verdict = mirrors.judge(track, tracks, now_s - track.born_s() < settings.lag_s);
            if (verdict == Mirrors::UNDECIDED) continue;
            if (verdict == Mirrors::REFLECTION) {
                // It is judged again on what follows.
                track.start_anew(track.seen_s());
                track.confirmed = !track.lost;
                continue;
            }
            for (Track& each : tracks) each.commonness = model.commonness(each, tracks);
            if (Track* old = reidentification.predecessor(track, tracks)) hand_over(*old, track);
            else track.id = ++ids_given;
        }
        erase_where(tracks, [](const Track& track) { return track.lost && !track.confirmed; });
    }

    // `old` goes on as `newcomer` does. The newcomer's slot then remembers the old track, in case this was a mistake.
    void hand_over(Track& old, Track& newcomer) {
        if (old.is_succeeded()) take_back(old);
        Track owner = old;
        owner.succeeded_s = std::max(newcomer.born_s(), std::nextafter(old.seen_s(), INFINITY)), owner.lost = true;
        old.continue_with(newcomer, model.motion);
        newcomer = std::move(owner);
    }

    // Whoever has borne the id since is judged anew, as far as they have not been reported.
    void take_back(Track& owner) {
        double since_s = std::exchange(owner.succeeded_s, INFINITY);
        for (Track& other : tracks)
            if (other.id == owner.id && &other != &owner && other.succeeded_s > since_s) {
                other.start_anew(since_s);
                other.confirmed = !other.is_succeeded() && other.seen_s() >= waiting.front().time_s;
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
        for (const auto& [track, path_m] : paths_m)
            for (size_t index = track->is_static ? 0 : track->observations_before(until_s); index-- > 0;)
                mirrors.note_walker(path_m[index]);
        waiting.erase(waiting.begin(), waiting.begin() + count);
        for (Track& track : tracks) track.forget_until(until_s);
        auto has_expired = [&](const Track& track) { return until_s >= track.seen_s() + settings.max_gap_s; };
        erase_where(tracks, [&](const Track& track) { return track.lost && has_expired(track); });
    }

    std::vector<const Track*> by_id() const {
        std::vector<const Track*> named;
        for (const Track& track : tracks)
            if (track.id && !track.is_succeeded()) named.push_back(&track);
        std::sort(named.begin(), named.end(), [](const Track* one, const Track* other) { return one->id < other->id; });
        return named;
    }
};
