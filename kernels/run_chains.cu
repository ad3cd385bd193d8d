// Osawa's reversible-jump chain over the people of one frame: add, remove, position and shape.
// A block runs a whole chain. Its threads take every decision alike, and share the rows of the images.
#include "cover.cuh"
#include "prior.cuh"

// The slots hold the people of the last frame, there or not, and then the newcomers.
struct Slot { Body body, sum; float sum_m2, gain_nats; int there, samples; };

KERNEL run_chains(const Lookout* __restrict__ lookouts,  // [views]
                  const short* __restrict__ evidence,    // [pixels + RUN]: for a person, in units of the rules
                  const short* __restrict__ room_cm,     // [pixels + RUN]
                  const Belief* __restrict__ beliefs,    // [known]
                  const Cell* __restrict__ cells,        // [rows, columns]
                  const int* __restrict__ offers,        // [DRAWS]: cells to try newcomers in
                  const float* __restrict__ log_offered, // [rows, columns]: each cell's share of the offers
                  const float* __restrict__ normals,     // [DRAWS]: quantiles
                  const float* __restrict__ logs,        // [DRAWS + 1]: of whole numbers
                  const Rules* __restrict__ prior,
                  int views, int pixels, int known, int capacity, int chains, int burn_in, int samples, int moves,
                  u32 seed,
                  short* __restrict__ bodies,            // [chains, pixels + RUN]: scratch
                  Slot* __restrict__ all_slots,          // [chains, capacity]; each `body` ends as its mean
                  int* __restrict__ census,              // [chains, samples]: how many people each sample has
                  float* __restrict__ merits) {          // [chains]: the sum of the samples' log densities
    const Rules rules = *prior;
    EACH_BLOCK(chain, chains) {
        const Cover cover = {lookouts, views, evidence, room_cm, bodies + (i64)chain * (pixels + RUN)};
        Slot* const slots = all_slots + chain * capacity;
        Dice dice = {scrambled(scrambled(seed) + chain)};
        int used = known;
        float density = 0.f, merit = 0.f;
        const auto normal = [&] { return normals[roll(dice, DRAWS)]; };

        // All of the prior that concerns the body in slot `i`.
        const auto log_prior = [&](int i, const Body& body) {
            const int cell = cell_of(rules, body);
            if (cell < 0 || !is_human(rules, body)) return IMPOSSIBLE;
            float sum = cells[cell].floor_nats;
            sum += i < known ? beliefs[i].log_odds + log_place(beliefs[i], body) : cells[cell].log_arrivals;
            sum += log_shape(i < known ? beliefs[i] : rules.stranger, body);
            for (int j = 0; j < used; ++j)
                if (j != i && slots[j].there) sum += log_apart(rules, body, slots[j].body);
            return sum;
        };
        // The odds of proposing to add this body against those of proposing to remove it, among `newcomers`.
        // The Gaussians' normalisers are those of the prior, and cancel.
        const auto log_proposal = [&](int i, const Body& body, int newcomers) {
            if (i < known) return log_place(beliefs[i], body) + log_shape(beliefs[i], body);
            const int cell = cell_of(rules, body);
            return (cell < 0 ? 0.f : log_offered[cell]) + log_shape(rules.stranger, body) + logs[newcomers];
        };
        // Metropolis-Hastings-Green: slot `i` goes from one body, or none, to another.
        const auto try_move = [&](int i, const Body* from, const Body* to, float log_hastings, float log_chance) {
            const float prior_gain = (to ? log_prior(i, *to) : 0.f) - (from ? log_prior(i, *from) : 0.f);
            if (prior_gain < 0.5f * IMPOSSIBLE) return;
            const float gain = prior_gain + rules.nats_per_unit * (float)evidence_gain(cover, from, to);
            if (gain + log_hastings < log_chance) return;
            const int last = used - 1;
            density += gain, used += i < known ? 0 : !from - !to;
            if (threadIdx.x == 0) {
                if (i >= known && !from) slots[i] = {};
                if (to) slots[i].body = *to;
                slots[i].there = to != nullptr;
                if (i >= known && !to) slots[i] = slots[last], slots[last] = {};
            }
            repaint(cover, from, to);
        };

        BLOCK_LOOP(i, pixels + RUN) cover.bodies[i] = 0;
        BLOCK_LOOP(i, capacity) slots[i] = {};
        __syncthreads();
        for (int i = 0; i < known; ++i) try_move(i, nullptr, &beliefs[i].mean, 0.f, IMPOSSIBLE);

        for (int sample = -burn_in; sample < samples; ++sample) {
            for (int move = 0; move < moves; ++move) {
                const int kind = roll(dice, 16), newcomers = used - known;
                const float log_chance = logs[1 + roll(dice, DRAWS)] - logs[DRAWS];
                const int among = kind < 4 ? newcomers : kind < 6 ? known : used;
                const int i = kind < 2 ? used : (kind < 4 ? known : 0) + roll(dice, among);
                if (kind < 2 ? used == capacity : among == 0) continue;
                const Body now = slots[i].body;
                const bool there = slots[i].there;
                if (kind < 6 && there) {  // Remove.
                    try_move(i, &now, nullptr, log_proposal(i, now, newcomers), log_chance);
                } else if (kind < 6) {  // Add: somebody known where they are expected, or a newcomer where offered.
                    const Belief& belief = i < known ? beliefs[i] : rules.stranger;
                    Body next = belief.mean;
                    if (i < known) {
                        next.x_m += belief.place_sd_m * normal(), next.y_m += belief.place_sd_m * normal();
                    } else {
                        const int cell = offers[roll(dice, DRAWS)];
                        const auto within = [&](int whole) { return (float)whole + ((float)roll(dice, 64) + 0.5f) / 64.f; };
                        next.x_m = rules.west_m + rules.cell_m * within(cell % rules.columns);
                        next.y_m = rules.south_m + rules.cell_m * within(cell / rules.columns);
                    }
                    const float side_m = (belief.shorter_sd_m + belief.taller_sd_m) * (float)roll(dice, DRAWS) / DRAWS;
                    next.height_m += (side_m < belief.shorter_sd_m ? -belief.shorter_sd_m : belief.taller_sd_m) * fabsf(normal());
                    next.radius_m = usual_radius_m(belief, next.height_m) + belief.radius_sd_m * normal();
                    try_move(i, nullptr, &next, -log_proposal(i, next, newcomers + 1), log_chance);
                } else if (there) {  // Position or shape, by steps of several sizes.
                    const float step_m = 0.025f * (float)(1 << roll(dice, 4)), a = normal(), b = normal();
                    Body next = now;
                    if (kind < 14) next.x_m += step_m * a, next.y_m += step_m * b;
                    else next.height_m += 0.5f * step_m * a, next.radius_m += 0.125f * step_m * b;
                    try_move(i, &now, &next, 0.f, log_chance);
                }
            }
            if (sample < 0) continue;
            merit += density;
            __syncthreads();
            if (threadIdx.x == 0) {
                int people = 0;
                for (Slot* slot = slots; slot < slots + used; ++slot) {
                    if (!slot->there) continue;
                    const Body b = slot->body, sum = slot->sum;
                    if (slot->samples) {  // Welford's update.
                        const float n = (float)slot->samples, dx = b.x_m - sum.x_m / n, dy = b.y_m - sum.y_m / n;
                        slot->sum_m2 += (dx * dx + dy * dy) * n / (n + 1.f);
                    }
                    slot->sum = {sum.x_m + b.x_m, sum.y_m + b.y_m, sum.height_m + b.height_m, sum.radius_m + b.radius_m};
                    ++slot->samples, ++people;
                }
                census[chain * samples + sample] = people;
            }
            __syncthreads();
        }

        // The estimate: those who were there in most samples, at their means, and what each of them alone explains.
        for (int i = 0; i < used; ++i) {
            const Slot slot = slots[i];
            const float n = (float)max(slot.samples, 1);
            const Body mean = {slot.sum.x_m / n, slot.sum.y_m / n, slot.sum.height_m / n, slot.sum.radius_m / n};
            repaint(cover, slot.there ? &slot.body : nullptr, 2 * slot.samples > samples ? &mean : nullptr);
            if (threadIdx.x == 0) slots[i].body = mean, slots[i].there = 2 * slot.samples > samples;
        }
        __syncthreads();
        for (int i = 0; i < used; ++i) {
            const Body mean = slots[i].body;
            if (!slots[i].there) continue;
            const float gain_nats = -rules.nats_per_unit * (float)evidence_gain(cover, &mean, nullptr);
            if (threadIdx.x == 0) slots[i].gain_nats = gain_nats;
        }
        if (threadIdx.x == 0) merits[chain] = merit;
    }
}
