// The default tracker's C interface, which `rgbdgpu/track/default.py` calls. It checks all that comes in.

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "archive.hpp"
#include "tracker.hpp"

// The bytes of a call's result, or the text of its error. They last until the tracker's next call.
struct Reply {
    const char* bytes;
    int64_t size;
    bool failed;
};

struct Handle {
    Tracker tracker;
    Writer result;

    template <class Work> Reply reply(Work work) {
        bool failed = false;
        result.bytes.clear();
        try {
            work();
        } catch (const std::exception& error) {
            result.bytes = error.what(), failed = true;
        }
        return {result.bytes.data(), int64_t(result.bytes.size()), failed};
    }

    // No bytes stand for no frames.
    void write(TrackBlock& done) {
        if (!done.frame.empty()) result(done);
    }
};

// The columns of Python's `DetectionBlock`.
struct DetectionBlock {
    int64_t frames, rows, described;
    HistogramShape shape;
    const int64_t* frame;
    const double* time_s;
    const int64_t* start;
    const Vector* xy_m;
    const double *height_m, *score;
    const int64_t* appearance_row;
    const float* appearance;

    // Before any frame is taken in, so that a block that is refused changes nothing.
    void check(const Tracker& tracker) const {
        HistogramShape known = tracker.model.shape;
        if (described && known.size() && (shape.layers != known.layers || shape.shades != known.shades))
            throw std::invalid_argument("these appearances differ in shape from the earlier ones");
        for (int64_t index = 0; index < frames; ++index) {
            auto require = [&](bool holds, const char* fault) {
                if (holds) return;
                std::string when = " at " + std::to_string(time_s[index]) + " s ";
                throw std::invalid_argument("frame " + std::to_string(frame[index]) + when + fault);
            };
            require(std::isfinite(time_s[index]), "has no finite time");
            double before_s = index ? time_s[index - 1] : tracker.latest_s;
            require(time_s[index] > before_s, "is not later than the one before it");
            require(0 <= start[index] && start[index] <= start[index + 1] && start[index + 1] <= rows,
                    "has rows that the block lacks");
            for (int64_t row = start[index]; row < start[index + 1]; ++row) {
                require(std::isfinite(xy_m[row].squared() + height_m[row]) && !std::isnan(score[row]),
                        "has a position, height or score that is not a finite number");
                require(appearance_row[row] < described, "has an appearance row that the block lacks");
            }
        }
    }

    void read(int64_t index, std::vector<Detection>& detections) const {
        detections.clear();
        for (int64_t row = start[index]; row < start[index + 1]; ++row) {
            const float* bins = appearance_row[row] < 0 ? nullptr : appearance + appearance_row[row] * shape.size();
            detections.push_back({xy_m[row], height_m[row], score[row], bins});
        }
    }
};

extern "C" {

Handle* tracker_open(const Settings* settings) { return new Handle{Tracker(*settings)}; }

void tracker_close(Handle* handle) { delete handle; }

// For a tracker that has just been opened. If this fails, it can only be closed.
Reply tracker_restore(Handle* handle, const char* state, int64_t size) {
    return handle->reply([&] {
        Reader reader(state, size);
        reader(handle->tracker);
        require_intact(reader.at_end() && handle->tracker.is_sound());
    });
}

// Without `fetch`, heads are visible everywhere. There is at least one camera.
void tracker_use_map(Handle* handle, VisibilityMap::Fetch fetch, double height_step_m, int64_t layers,
                     const Vector* eyes_m, int64_t cameras) {
    handle->tracker.model.visibility = {fetch, height_step_m, layers};
    handle->tracker.model.eyes_m.assign(eyes_m, eyes_m + cameras);
}

Reply tracker_update(Handle* handle, int64_t frames, int64_t rows, int64_t described, int64_t layers, int64_t shades,
                     const int64_t* frame, const double* time_s, const int64_t* start, const Vector* xy_m,
                     const double* height_m, const double* score, const int64_t* appearance_row,
                     const float* appearance) {
    return handle->reply([&] {
        Tracker& tracker = handle->tracker;
        DetectionBlock found{frames, rows,     described, {layers, shades}, frame,     time_s, start,
                             xy_m,   height_m, score,     appearance_row,   appearance};
        found.check(tracker);
        if (described) tracker.model.shape = found.shape;
        TrackBlock done;
        std::vector<Detection> detections;
        for (int64_t index = 0; index < frames; ++index) {
            found.read(index, detections);
            tracker.update(frame[index], time_s[index], detections, done);
        }
        handle->write(done);
    });
}

Reply tracker_finish(Handle* handle) {
    return handle->reply([&] {
        TrackBlock done;
        handle->tracker.finish(done);
        handle->write(done);
    });
}

Reply tracker_present(Handle* handle) {
    return handle->reply([&] {
        std::vector<Person> people = handle->tracker.present();
        handle->result(people);
    });
}

Reply tracker_state(Handle* handle) {
    return handle->reply([&] { handle->result(handle->tracker); });
}
}
