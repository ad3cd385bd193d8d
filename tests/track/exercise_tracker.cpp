// Drives the tracker's C interface with a random crowd and with damaged states, and checks its assignment solver.
#include <cstdio>
#include <random>

#include "tracker.cpp"

std::mt19937 engine(1);
double uniform(double low, double high) { return low + (high - low) * engine() / engine.max(); }

double best_sum(const std::vector<Pair>& pairs, size_t next, unsigned rows, unsigned columns) {
    if (next == pairs.size()) return 0;
    auto [row, column, llr] = pairs[next];
    double without = best_sum(pairs, next + 1, rows, columns);
    if (rows >> row & 1 || columns >> column & 1) return without;
    return std::max(without, llr + best_sum(pairs, next + 1, rows | 1 << row, columns | 1 << column));
}

bool solves_a_random_assignment() {
    std::vector<Pair> pairs;
    int rows = engine() % 7, columns = engine() % 7;
    double density = uniform(0.1, 0.9), sum = 0;
    for (int cell = 0; cell < rows * columns; ++cell)  // Whole numbers make ties.
        if (uniform(0, 1) < density) pairs.push_back({cell / columns, cell % columns, std::rint(uniform(-2, 9))});
    std::vector<Pair> chosen = best_pairs(pairs);
    for (const Pair& pair : chosen) sum += Rivalry(chosen).contested(pair) ? NAN : pair.llr;
    return sum == best_sum(pairs, 0, 0, 0);
}

void fetch(double, Layer* layer) {
    static const int32_t labels[] = {0, 1, 2, 1, 3, 1, 1, 4, 1};
    static const Region regions[] = {{OUTSIDE}, {VISIBLE}, {ENTRANCE}, {OCCLUDED, true, 2}, {OCCLUDED, false, 1}};
    *layer = {{-1.5, -1.5}, 1.5, 3, 3, labels, regions};
}

Handle* open_tracker(double lag_s) {
    Settings settings{};
    settings.keep_score = -0.5, settings.confirm_score_s = 0.4, settings.static_radius_m = settings.overlap_m = 0.5;
    settings.coast_s = 0.6, settings.max_gap_s = settings.appearance_memory_s = 5, settings.lag_s = lag_s;
    settings.position_noise_m = settings.height_noise_m = 0.1, settings.speed_m_s = settings.velocity_memory_s = 1;
    settings.strangers_per_m2 = settings.emergers_per_m2 = 0.01;
    settings.appearance_weight = 12, settings.appearance_neutral = 0.78, settings.misfit_gain_s = 0.5;
    settings.clear_score = 2, settings.find_mirrors = 1;
    Handle* handle = tracker_open(&settings);
    Vector eye_m{0, -5};
    tracker_use_map(handle, fetch, 0.1, 26, &eye_m, 1);
    return handle;
}

// Eight people who are often hidden, and who now and then change their colours.
Reply update(Handle* handle, int64_t frame) {
    constexpr int LAYERS = 2, SHADES = 11;
    double time_s = frame / 8.0;
    std::vector<Vector> xy_m;
    std::vector<double> height_m, score;
    std::vector<int64_t> appearance_row;
    std::vector<float> appearance(SHADES * LAYERS * SHADES);
    for (int look = 0; look < SHADES; ++look) appearance[look * LAYERS * SHADES + look] = 1;
    for (int person = 0; person < 8; ++person) {
        if (std::sin(0.9 * time_s + person) > 0.7) continue;
        xy_m.push_back({3 * std::sin(0.3 * time_s + person) + uniform(0, 0.1), 3 * std::sin(0.05 * person * time_s)});
        height_m.push_back(person ? uniform(1.6, 1.7) : 9);
        score.push_back(uniform(-0.6, 3));
        appearance_row.push_back(engine() % 3 ? (person + frame / 50) % SHADES : -1);
    }
    if (!xy_m.empty()) {  // a reflection
        xy_m.push_back({xy_m[0].x, 8 - xy_m[0].y}), height_m.push_back(height_m[0]);
        score.push_back(2), appearance_row.push_back(appearance_row[0]);
    }
    int64_t start[] = {0, int64_t(score.size())};
    return tracker_update(handle, 1, start[1], SHADES, LAYERS, SHADES, &frame, &time_s, start, xy_m.data(),
                          height_m.data(), score.data(), appearance_row.data(), appearance.data());
}

int main() {
    int wrong = 0, people = 0, refused = 0, accepted = 0;
    for (int trial = 0; trial < 300; ++trial) wrong += !solves_a_random_assignment();
    for (double lag_s : {0, 1}) {
        Handle* handle = open_tracker(lag_s);
        for (int64_t frame = 0; frame < 300; ++frame) {
            if (update(handle, frame).failed) return 1;
            people += handle->tracker.present().size();
            Reply saved = tracker_state(handle);
            for (int trial = 0; trial < 2; ++trial) {
                std::vector<char> state(saved.bytes, saved.bytes + saved.size - (engine() % 8 ? 0 : engine() % 40));
                for (int count = engine() % 16; count--;) state[engine() % state.size()] = engine() % 2 ? engine() : -1;
                Handle* other = open_tracker(lag_s);
                bool failed = tracker_restore(other, state.data(), state.size()).failed;
                ++(failed ? refused : accepted);
                if (!failed) {
                    for (int later : {1, 9}) update(other, frame + later);
                    tracker_present(other), tracker_finish(other);
                }
                tracker_close(other);
            }
        }
        if (tracker_finish(handle).failed) return 1;
        tracker_close(handle);
    }
    std::printf(R"({"wrong_assignments": %d, "people": %d, "states_refused": %d, "states_accepted": %d})",
                wrong, people, refused, accepted);
}
