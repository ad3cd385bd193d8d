// Reflections. To a depth camera a mirror is an opening, behind which a second person copies each move of the first.
//
// A mirror is found from one such pair of tracks, and remembered, so that later reflections are known at once.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "assignment.hpp"
#include "model.hpp"

struct Mirror {
    Plane glass;
    double left_m = INFINITY, right_m = -INFINITY;  // the part of it in which reflections have been seen
    double support = 1;  // reflections that it has explained, less people who were seen through it
};

class Mirrors {
public:
    enum Verdict { PERSON, UNDECIDED, REFLECTION };

    explicit Mirrors(const Model& model) : model(model) {}

    template <class A> void fields(A& a) { a(known, walked); }

    // Of a track without an id, whose `glass` it sets. A new one that cannot wait is a person unless proven not.
    Verdict judge(Track& track, const std::vector<Track>& tracks, bool can_wait) {
        if (!model.settings.find_mirrors) return PERSON;
        for (Mirror& mirror : known)
            if (explains(mirror, track, tracks)) {
                if (!track.is_reflection()) mirror.support = std::min(mirror.support + 1, MOST_SUPPORT);
                adopt(mirror, track);
                return REFLECTION;
            }
        bool suspect = track.is_reflection();
        for (const Track& other : tracks) {
            if (&other == &track || !other.confirmed || other.is_reflection() || other.is_succeeded()) continue;
            std::optional<Fit> fit = symmetry(other, track);
            if (fit && fit->travel_m >= PROOF_M) {
                if (known.size() >= MOST_MIRRORS) known.erase(known.begin());
                adopt(known.emplace_back(fit->mirror), track);
                return REFLECTION;
            }
            suspect |= fit && fit->travel_m >= SUSPICION_M;
        }
        if (suspect && can_wait) return UNDECIDED;
        if (track.is_reflection() && track.seen_s() - track.born_s() < LEAST_ALONE_S)
            return track.lost ? REFLECTION : UNDECIDED;
        for (Mirror& mirror : known) mirror.support -= shows(mirror, track);
        erase_where(known, [](const Mirror& mirror) { return !(mirror.support > 0); });
        track.glass = {};
        return PERSON;
    }

    // No mirror stands where people walk.
    void note_walker(Vector place_m) {
        auto next = std::lower_bound(walked.begin(), walked.end(), cell_of(place_m));
        if (next == walked.end() || *next != cell_of(place_m)) walked.insert(next, cell_of(place_m));
    }

private:
    static constexpr double MOST_MISFIT_M = 0.09, MOST_TALLER_M = 0.07, LEAST_LOOK_LLR = -1.0;
    static constexpr double SUSPICION_M = 0.3, PROOF_M = 1.0;  // of walking in step
    // A couple who walk abreast are symmetric too, but they keep close together, and at one distance.
    static constexpr double COUPLE_M = 1.3, COUPLE_SWAY_M = 0.7;
    static constexpr double NEAR_M = 0.3, MARGIN_M = 0.5, CELL_M = 0.2;
    static constexpr double LEAST_ALONE_S = 2.0;  // for which a reflection may outlast the sight of its original
    static constexpr double TRUSTED_SUPPORT = 3, MOST_SUPPORT = 10;
    static constexpr size_t MOST_MIRRORS = 32;

    struct Fit {
        Mirror mirror;
        double travel_m;
    };

    const Model& model;
    std::vector<Mirror> known;
    std::vector<double> walked;  // cells of the floor, in order

    static double cell_of(Vector place_m) {
        return std::floor(place_m.y / CELL_M) * 1e6 + std::floor(place_m.x / CELL_M);
    }

    template <class Test> static bool mostly(const Track& track, Test test) {
        return 2 * size_t(std::count_if(track.observations.begin(), track.observations.end(), test)) >
               track.observations.size();
    }

    // The mirror in which `copy` would be the reflection of `original`, if there can be one.
    std::optional<Fit> symmetry(const Track& original, const Track& copy) const {
        std::vector<std::pair<Vector, Vector>> pairs_m;
        Vector across_m{0, 0}, middle_m{0, 0};
        double taller_m = 0;
        for (const Observation& seen : copy.observations)
            if (const Observation* own = original.observation_at(seen.time_s())) {
                pairs_m.emplace_back(own->place_m, seen.place_m);
                across_m = across_m + (seen.place_m - own->place_m), middle_m = middle_m + seen.place_m + own->place_m;
                taller_m += seen.height_m - own->height_m;
            }
        double count = pairs_m.size();
        if (count < 2 || std::abs(taller_m) > MOST_TALLER_M * count || !(across_m.length() > 0)) return {};
        Vector normal = across_m * (1 / across_m.length());
        Fit fit{{{normal, normal.dot(middle_m) / (2 * count)}}, 0};
        double misfit_m2 = 0, nearest_m = INFINITY, farthest_m = 0;
        for (auto [own_m, seen_m] : pairs_m) {
            misfit_m2 += (fit.mirror.glass.image_m(own_m) - seen_m).squared() / count;
            fit.travel_m = std::max(fit.travel_m, (own_m - pairs_m.front().first).length());
            double apart_m = normal.dot(seen_m - own_m);
            nearest_m = std::min(nearest_m, apart_m), farthest_m = std::max(farthest_m, apart_m);
        }
        if (misfit_m2 > square(MOST_MISFIT_M) || nearest_m <= 0) return {};
        if (farthest_m < COUPLE_M && farthest_m - nearest_m < COUPLE_SWAY_M) return {};
        if (model.appearance_llr(original.usual(), copy.usual()) < LEAST_LOOK_LLR) return {};
        if (count < 3) fit.travel_m = std::min(fit.travel_m, SUSPICION_M);
        return could_stand(fit.mirror, copy) ? std::optional(fit) : std::nullopt;
    }

    // It must face the cameras, and stand on no floor that people cross.
    bool could_stand(const Mirror& mirror, const Track& copy) const {
        for (Vector eye_m : model.eyes_m)
            if (mirror.glass.behind_m(eye_m) > -NEAR_M) return false;
        return !mostly(copy, [&](const Observation& seen) {
            auto is_walked = [&](double side_m) {
                Vector place_m = on_glass_m(mirror, seen.place_m) + mirror.glass.normal * side_m;
                return std::binary_search(walked.begin(), walked.end(), cell_of(place_m));
            };
            return mirror.glass.behind_m(seen.place_m) <= 0 || (is_walked(-CELL_M) && is_walked(CELL_M));
        });
    }

    // Somebody is where the track's image lies. A trusted mirror is also believed where that place is out of view.
    bool explains(const Mirror& mirror, const Track& track, const std::vector<Track>& tracks) const {
        bool trusted = track.is_reflection() || mirror.support >= TRUSTED_SUPPORT;
        return shows(mirror, track) && mostly(track, [&](const Observation& seen) {
            Vector image_m = mirror.glass.image_m(seen.place_m);
            if (trusted && model.visibility.at(image_m, seen.height_m).kind != VISIBLE) return true;
            return std::any_of(tracks.begin(), tracks.end(), [&](const Track& other) {
                const Observation* own = other.observation_at(seen.time_s());
                return own && &other != &track && (own->place_m - image_m).length() < NEAR_M &&
                       std::abs(own->height_m - seen.height_m) < 2 * MOST_TALLER_M;
            });
        });
    }

    // Whether the track is seen through the mirror.
    bool shows(const Mirror& mirror, const Track& track) const {
        return could_stand(mirror, track) && mostly(track, [&](const Observation& seen) {
            double along_m = mirror.glass.along_m(on_glass_m(mirror, seen.place_m));
            double margin_m = track.is_reflection() ? INFINITY : MARGIN_M;
            return mirror.left_m - margin_m < along_m && along_m < mirror.right_m + margin_m;
        });
    }

    // Put the track behind that mirror, which is at least as wide as it shows.
    void adopt(Mirror& mirror, Track& reflection) const {
        reflection.glass = mirror.glass;
        for (const Observation& seen : reflection.observations) {
            double along_m = mirror.glass.along_m(on_glass_m(mirror, seen.place_m));
            mirror.left_m = std::min(mirror.left_m, along_m), mirror.right_m = std::max(mirror.right_m, along_m);
        }
    }

    // Where the nearest camera's line of sight to that place meets the mirror.
    Vector on_glass_m(const Mirror& mirror, Vector place_m) const {
        auto nearer = [&](Vector one, Vector other) { return (one - place_m).squared() < (other - place_m).squared(); };
        Vector eye_m = *std::min_element(model.eyes_m.begin(), model.eyes_m.end(), nearer);
        double before_m = -mirror.glass.behind_m(eye_m), beyond_m = std::max(mirror.glass.behind_m(place_m), 0.0);
        return eye_m + (place_m - eye_m) * (before_m / (before_m + beyond_m));
    }
};
