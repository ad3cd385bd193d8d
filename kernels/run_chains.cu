// Osawa's reversible-jump chain over the people of one frame: add, remove, position and shape; and an exchange.
// A block runs a whole chain. Its threads take every decision alike, and share the rows of the images.
// The slots hold the people of the last frame, there or not, and then the newcomers.
#include "coverage.cuh"
#include "exchange.cuh"
#include "prior.cuh"
#include "slot.cuh"

// A move's kind is drawn from 0 to SHAPE, and is the first of these that is greater.
enum Kind { ADD = 2, REMOVE = 4, ADD_OR_REMOVE_KNOWN = 5, EXCHANGE = 7, SLIDE = 9, POSITION = 14, SHAPE = 16 };

KERNEL run_chains(const ViewModel* __restrict__ view_models,  // [views]
                  const short* __restrict__ evidence,         // [pixels + RUN]: for a person, in the prior's units
                  const short* __restrict__ occluder_cm,      // [pixels + RUN]
                  const Belief* __restrict__ beliefs,         // [known]
                  const Cell* __restrict__ cells,             // [rows, columns]
                  const int* __restrict__ birth_cells,        // [DRAWS]: cells to try newcomers in
                  const float* __restrict__ log_births,       // [rows, columns]: log of each cell's share of those
                  const float* __restrict__ normals,          // [DRAWS]: quantiles
                  const float* __restrict__ logs,             // [DRAWS + 1]: of whole numbers
                  const Prior* __restrict__ prior_parameters,
                  int views, int pixels, int known, int capacity, int chains, int burn_in, int samples, int moves,
                  u32 seed,
                  short* __restrict__ bodies,                 // [chains, pixels + RUN]: scratch
                  Slot* __restrict__ all_slots,               // [chains, capacity]; each `body` ends as its mean
                  int* __restrict__ cardinality,              // [chains, samples]: how many people each sample has
                  float* __restrict__ log_posteriors) {       // [chains]: the sum of the samples' log posteriors
    const Prior prior = *prior_parameters;
    EACH_BLOCK(chain, chains) {
        const Coverage cover = {view_models, views, evidence, occluder_cm, bodies + (i64)chain * (pixels + RUN)};
        Slot* const slots = all_slots + chain * capacity;
        Rng rng = {hashed(hashed(seed) + chain)};
        int used = known;
        float log_posterior = 0.f, total = 0.f;
        const auto normal = [&] { return normals[randint(rng, DRAWS)]; };

        // All of the prior that concerns the body in slot `i`.
        const auto log_prior = [&](int i, const Body& body) {
            const int cell = cell_of(prior, body);
            if (cell < 0 || !is_human(prior, body)) return IMPOSSIBLE;
            float sum = cells[cell].floor_nats;
            if (i < known) sum += beliefs[i].log_odds + max(log_place(beliefs[i], body), -prior.leap_nats);
            else sum += cells[cell].log_arrivals;
            sum += log_shape(i < known ? beliefs[i] : prior.newcomer, body);
            for (int j = 0; j < used; ++j)
                if (j != i && slots[j].there) sum += log_apart(prior, body, slots[j].body);
            return sum;
        };
        // The odds of proposing to add this body against those of proposing to remove it, among `newcomers`.
        // The Gaussians' normalisers are those of the prior, and cancel.
        const auto log_proposal = [&](int i, const Body& body, int newcomers) {
            if (i < known) return log_place(beliefs[i], body) + log_shape(beliefs[i], body);
            const int cell = cell_of(prior, body);
            return (cell < 0 ? 0.f : log_births[cell]) + log_shape(prior.newcomer, body) + logs[newcomers];
        };
        // In these three, slot `i` goes from one body, or none, to another.
        const auto gain_of = [&](int i, const Body* from, const Body* to) {
            const float prior_gain = (to ? log_prior(i, *to) : 0.f) - (from ? log_prior(i, *from) : 0.f);
            if (prior_gain < 0.5f * IMPOSSIBLE) return IMPOSSIBLE;
            return prior_gain + prior.nats_per_unit * (float)evidence_gain(cover, from, to);
        };
        const auto apply = [&](int i, const Body* from, const Body* to) {
            const int last = used - 1;
            used += i < known ? 0 : !from - !to;
            __syncthreads();
            if (threadIdx.x == 0) {
                if (to) slots[i].body = *to;
                slots[i].there = to != nullptr;
                if (i >= known && !to) slots[i] = slots[last], slots[last] = {};
            }
            repaint(cover, from, to);
        };
        const auto try_move = [&](int i, const Body* from, const Body* to, float least_gain) {
            const float gain = gain_of(i, from, to);
            if (gain > max(least_gain, 0.5f * IMPOSSIBLE)) log_posterior += gain, apply(i, from, to);
        };

        // Somebody known, where they are expected; or a newcomer, in a cell of the birth proposal.
        const auto draw = [&](int i) {
            const Belief& belief = i < known ? beliefs[i] : prior.newcomer;
            Body body = belief.mean;
            if (i < known) {
                body.x_m += belief.place_sd_m * normal(), body.y_m += belief.place_sd_m * normal();
            } else {
                const int cell = birth_cells[randint(rng, DRAWS)];
                const auto within = [&](int whole) { return (float)whole + ((float)randint(rng, 64) + 0.5f) / 64.f; };
                body.x_m = prior.west_m + prior.cell_m * within(cell % prior.columns);
                body.y_m = prior.south_m + prior.cell_m * within(cell / prior.columns);
            }
            const float shorter_m = belief.shorter_sd_m, taller_m = belief.taller_sd_m;
            const bool short_side = (shorter_m + taller_m) * (float)randint(rng, DRAWS) / DRAWS < shorter_m;
            body.height_m += (short_side ? -shorter_m : taller_m) * fabsf(normal());
            body.radius_m = usual_radius_m(belief, body.height_m) + belief.radius_sd_m * normal();
            return body;
        };
        const auto try_exchange = [&](int i, float log_chance) {
            const int j = randint(rng, used), view = randint(rng, views);
            const ViewModel &a = view_models[view], &b = view_models[(view + 1 + randint(rng, views - 1)) % views];
            const Body one = slots[i].body, two = slots[j].body;
            Body next_one = one, next_two = two;
            if (i == j || !slots[j].there) return;
            if (!cross_bearings(a, b, two, next_one) || !cross_bearings(a, b, one, next_two)) return;
            Body back_one = next_one, back_two = next_two;
            if (!cross_bearings(a, b, next_two, back_one) || !cross_bearings(a, b, next_one, back_two)) return;
            const float jacobian = floor_per_bearing(a, b, next_one) / floor_per_bearing(a, b, one) *
                                   (floor_per_bearing(a, b, next_two) / floor_per_bearing(a, b, two));
            const float first = gain_of(i, &one, &next_one);
            if (first == IMPOSSIBLE) return;
            apply(i, &one, &next_one);
            const float gain = first + gain_of(j, &two, &next_two);
            if (gain > log_chance - log_of(jacobian, logs)) log_posterior += gain, apply(j, &two, &next_two);
            else apply(i, &next_one, &one);
        };

        BLOCK_LOOP(i, pixels + RUN) cover.bodies[i] = 0;
        BLOCK_LOOP(i, capacity) slots[i] = {};
        __syncthreads();
        for (int i = 0; i < known; ++i) try_move(i, nullptr, &beliefs[i].mean, IMPOSSIBLE);

        for (int sample = -burn_in; sample < samples; ++sample) {
            for (int move = 0; move < moves; ++move) {
                const int kind = randint(rng, SHAPE), newcomers = used - known;
                const float log_chance = logs[1 + randint(rng, DRAWS)] - logs[DRAWS];
                const int among = kind < REMOVE ? newcomers : kind < ADD_OR_REMOVE_KNOWN ? known : used;
                const int i = kind < ADD ? used : (kind < REMOVE ? known : 0) + randint(rng, among);
                if (kind < ADD ? used == capacity : among == 0) continue;
                const Body now = slots[i].body;
                if (!slots[i].there) {
                    if (kind >= ADD_OR_REMOVE_KNOWN) continue;
                    const Body next = draw(i);
                    try_move(i, nullptr, &next, log_chance + log_proposal(i, next, newcomers + 1));
                } else if (kind < ADD_OR_REMOVE_KNOWN) {
                    try_move(i, &now, nullptr, log_chance - log_proposal(i, now, newcomers));
                } else if (kind < EXCHANGE) {
                    try_exchange(i, log_chance);
                } else if (kind < SLIDE) {  // Along one camera's bearing, where that camera hardly tells a change.
                    const ViewModel& eye = view_models[randint(rng, views)];
                    const float east_m = now.x_m - eye.x_m, north_m = now.y_m - eye.y_m;
                    const float step_m = 0.2f * (float)(1 << randint(rng, 3)) * normal();
                    const float stretch = 1.f + step_m / sqrtf(east_m * east_m + north_m * north_m + 1e-6f);
                    Body next = now;
                    next.x_m = eye.x_m + stretch * east_m, next.y_m = eye.y_m + stretch * north_m;
                    if (stretch > 0.f) try_move(i, &now, &next, log_chance - log_of(stretch, logs));
                } else {
                    const float step_m = 0.025f * (float)(1 << randint(rng, kind < POSITION ? 5 : 4));
                    const float a = normal(), b = normal();
                    Body next = now;
                    if (kind < POSITION) next.x_m += step_m * a, next.y_m += step_m * b;
                    else next.height_m += 0.5f * step_m * a, next.radius_m += 0.125f * step_m * b;
                    try_move(i, &now, &next, log_chance);
                }
            }
            if (sample < 0) continue;
            total += log_posterior;
            __syncthreads();
            if (threadIdx.x == 0) cardinality[chain * samples + sample] = take_sample(slots, used);
            __syncthreads();
        }

        // The estimate: those who were there in most samples, at their means, and what each of them alone explains.
        for (int i = 0; i < used; ++i) {
            const Slot slot = slots[i];
            const Body mean = mean_of(slot);
            repaint(cover, slot.there ? &slot.body : nullptr, 2 * slot.samples > samples ? &mean : nullptr);
            if (threadIdx.x == 0) slots[i].body = mean, slots[i].there = 2 * slot.samples > samples;
        }
        __syncthreads();
        for (int i = 0; i < used; ++i) {
            const Body mean = slots[i].body;
            if (!slots[i].there) continue;
            const float log_ratio_nats = -prior.nats_per_unit * (float)evidence_gain(cover, &mean, nullptr);
            if (threadIdx.x == 0) slots[i].log_ratio_nats = log_ratio_nats;
        }
        if (threadIdx.x == 0) log_posteriors[chain] = total;
    }
}
