// The Kalman filter and smoother, with real time steps.
//
// Velocity fades from memory (an Ornstein-Uhlenbeck process), so a lost track slows down as its gate widens. Two half
// steps equal one whole, so the filter behaves alike at every frame rate.
//
// The two axes share one 2x2 covariance, which lets the matrix equations be written out in a few scalars. The tests
// hold them equal to filterpy's.
#pragma once

#include <cfloat>
#include <cmath>
#include <vector>

#include "settings.hpp"

inline double square(double value) { return value * value; }

struct Vector {
    double x, y;

    Vector operator+(Vector other) const { return {x + other.x, y + other.y}; }
    Vector operator-(Vector other) const { return {x - other.x, y - other.y}; }
    Vector operator*(double factor) const { return {x * factor, y * factor}; }
    double dot(Vector other) const { return x * other.x + y * other.y; }
    double squared() const { return dot(*this); }
    double length() const { return std::sqrt(squared()); }
};

// Of position and velocity along one axis.
struct Covariance {
    double pp, pv, vv;
};

struct State {
    double time_s;
    Vector place_m, velocity_m_s;
    Covariance covariance;

    // Where this velocity leads in that time.
    Vector ahead(double by_s) const { return place_m + velocity_m_s * by_s; }
};

struct Observation {
    State state;  // after this observation
    Vector place_m;
    double height_m;

    double time_s() const { return state.time_s; }
};

class MotionModel {
public:
    const double noise_m2;

    explicit MotionModel(const Settings& settings)
        : noise_m2(square(settings.position_noise_m)),
          speed_m2_s2(square(settings.speed_m_s)),
          memory_s(settings.velocity_memory_s) {}

    State start(double time_s, Vector place_m) const { return {time_s, place_m, {0, 0}, {noise_m2, 0, speed_m2_s2}}; }

    State predict(const State& state, double time_s) const {
        auto [glide_s, keep, noise] = transition(time_s - state.time_s);
        auto [pp, pv, vv] = state.covariance;
        double carried = pv + glide_s * vv;
        return {time_s, state.ahead(glide_s), state.velocity_m_s * keep,
                {pp + glide_s * (pv + carried) + noise.pp, keep * carried + noise.pv, keep * keep * vv + noise.vv}};
    }

    State correct(const State& predicted, Vector place_m) const {
        auto [pp, pv, vv] = predicted.covariance;
        double trust = pp / (pp + noise_m2), pull = pv / (pp + noise_m2);
        Vector innovation_m = place_m - predicted.place_m;
        return {predicted.time_s, predicted.place_m + innovation_m * trust,
                predicted.velocity_m_s + innovation_m * pull, {pp - trust * pp, pv - trust * pv, vv - pull * pv}};
    }

    // The Rauch-Tung-Striebel position at each observation, of which there is at least one.
    std::vector<Vector> smooth(const std::vector<Observation>& observations) const {
        std::vector<Vector> path_m(observations.size());
        State later = observations.back().state;
        path_m.back() = later.place_m;
        for (size_t index = path_m.size() - 1; index-- > 0;) {
            const State &own = observations[index].state, predicted = predict(own, later.time_s);
            auto [glide_s, keep, noise] = transition(later.time_s - own.time_s);
            auto [pp, pv, vv] = own.covariance;
            auto [a, b, c] = predicted.covariance;
            // The offsets from the prediction, times the inverse of its covariance [[a, b], [b, c]].
            Vector off_m = later.place_m - predicted.place_m, off_m_s = later.velocity_m_s - predicted.velocity_m_s;
            double scale = 1 / std::fmax(a * c - b * b, DBL_MIN);
            Vector first = (off_m * c - off_m_s * b) * scale, second = (off_m_s * a - off_m * b) * scale;
            later.time_s = own.time_s;
            later.place_m = path_m[index] = own.place_m + first * (pp + glide_s * pv) + second * (keep * pv);
            later.velocity_m_s = own.velocity_m_s + first * (pv + glide_s * vv) + second * (keep * vv);
        }
        return path_m;
    }

private:
    // The matrix [[1, glide_s], [0, keep]], and the process noise.
    struct Transition {
        double glide_s, keep;
        Covariance noise;
    };

    const double speed_m2_s2, memory_s;

    Transition transition(double step_s) const {
        double faded = -std::expm1(-step_s / memory_s);
        double pp = square(memory_s) * (2 * step_s / memory_s - 2 * faded - square(faded));
        return {memory_s * faded, 1 - faded,
                {speed_m2_s2 * pp, speed_m2_s2 * memory_s * square(faded), speed_m2_s2 * faded * (2 - faded)}};
    }
};
