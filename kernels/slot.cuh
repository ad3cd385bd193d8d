// A place for one person in a chain's state, with the sums over its samples.
#pragma once
#include "ellipsoid.cuh"

struct Slot { Body body, sum; float sum_m2, log_ratio_nats; int there, samples; };

DEVICE Body mean_of(const Slot& slot) {
    const float n = (float)max(slot.samples, 1);
    return {slot.sum.x_m / n, slot.sum.y_m / n, slot.sum.height_m / n, slot.sum.radius_m / n};
}

// Takes a sample, with Welford's update of the squared distances from the mean. Gives how many people it has.
DEVICE int take_sample(Slot* slots, int used) {
    int people = 0;
    for (Slot* slot = slots; slot < slots + used; ++slot) {
        if (!slot->there) continue;
        const Body b = slot->body, sum = slot->sum, mean = mean_of(*slot);
        const float n = (float)slot->samples, east_m = b.x_m - mean.x_m, north_m = b.y_m - mean.y_m;
        slot->sum_m2 += (east_m * east_m + north_m * north_m) * n / (n + 1.f);
        slot->sum = {sum.x_m + b.x_m, sum.y_m + b.y_m, sum.height_m + b.height_m, sum.radius_m + b.radius_m};
        ++slot->samples, ++people;
    }
    return people;
}
