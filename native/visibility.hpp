// The visibility map of `rgbdgpu/geometry/visibility.py`: a raster for each height of head, fetched on first use.
#pragma once

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "motion.hpp"

// People leave by going outside or through an entrance, and come back from an occluded region.
enum Kind : int32_t { OUTSIDE, VISIBLE, ENTRANCE, OCCLUDED };

struct Region {
    Kind kind;
    int32_t closed;  // It can be entered and left only in view.
    double area_m2;

    bool followed() const { return kind == VISIBLE || kind == OCCLUDED; }
};

struct Layer {
    Vector corner_m;  // the middle of the first cell
    double cell_m;
    int64_t rows, columns;
    const int32_t* labels;
    const Region* regions;
};

class VisibilityMap {
public:
    // It leaves `layer` alone if it fails. The arrays last as long as the map.
    using Fetch = void (*)(double height_m, Layer* layer);

    // Heads are visible everywhere.
    VisibilityMap() = default;
    VisibilityMap(Fetch fetch, double height_step_m, int64_t count)
        : fetch(fetch), height_step_m(height_step_m), layers(count) {}

    // For one height, a region has one address.
    const Region& at(Vector place_m, double height_m) const {
        static constexpr Region EVERYWHERE{VISIBLE}, BEYOND{OUTSIDE};
        if (!fetch) return EVERYWHERE;
        const Layer& layer = layer_for(height_m);
        Vector from_corner_m = place_m - layer.corner_m;
        double column = std::rint(from_corner_m.x / layer.cell_m), row = std::rint(from_corner_m.y / layer.cell_m);
        if (!(0 <= column && column < layer.columns && 0 <= row && row < layer.rows)) return BEYOND;
        return layer.regions[layer.labels[int64_t(row) * layer.columns + int64_t(column)]];
    }

private:
    Fetch fetch = nullptr;
    double height_step_m = 0;
    mutable std::vector<Layer> layers;

    const Layer& layer_for(double height_m) const {
        size_t steps = std::fmin(std::fmax(std::rint(height_m / height_step_m), 0), layers.size() - 1);
        if (!layers[steps].labels) fetch(steps * height_step_m, &layers[steps]);
        if (!layers[steps].labels) throw std::runtime_error("a layer of the visibility map could not be drawn");
        return layers[steps];
    }
};
