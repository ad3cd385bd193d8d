// A block's histogram: whole-number counts in shared memory.
#pragma once
#include "disc.cuh"

#define MAX_BINS 2048

DEVICE void start_histogram(int* counts, int bins) {
    BLOCK_LOOP(bin, bins) counts[bin] = 0;
    __syncthreads();
}

// Count a disc's contents. `find` gives an item's bin, or -1 to leave it out, and the bin gains the item's `weight`.
// In the longer form `find` gives a key, `fetch` looks that up in memory, and `place` makes a bin of the item and
// what was fetched.
#ifdef ONE_THREAD

// The CPU takes one step at a time for all items, so that `find` and `place` are vectorised.
template <class Contents, class Find, class Use>
DEVICE void gather_found(const Contents& contents, Find find, Use use) {
    gather(contents, [&](auto* held, int count) {
        alignas(64) int keys[GATHERED];
        alignas(64) u8 found[GATHERED];
        u16 chosen[GATHERED];
        for (int i = 0; i < PADDED(count); ++i) keys[i] = find(Contents::read(held[i]));
        for (int i = 0; i < PADDED(count); ++i) found[i] = keys[i] >= 0;
        use(held, keys, chosen, block_select(found, count, chosen));
    });
}

template <class Contents, class Find, class Weight>
DEVICE void count_into(int* counts, const Contents& contents, Find find, Weight weight) {
    gather_found(contents, find, [&](const auto* held, const int* bins, const u16* chosen, int count) {
        for (int i = 0; i < count; ++i) counts[bins[chosen[i]]] += weight(Contents::read(held[chosen[i]]));
    });
}

template <class Contents, class Find, class Fetch, class Place, class Weight>
DEVICE void count_into(int* counts, const Contents& contents, Find find, Fetch fetch, Place place, Weight weight) {
    gather_found(contents, find, [&](auto* held, int* keys, const u16* chosen, int count) {
        for (int i = 0; i < count; ++i) keys[i] = fetch(keys[chosen[i]]), held[i] = held[chosen[i]];
        for (int i = 0; i < count; ++i) keys[i] = place(Contents::read(held[i]), keys[i]);
        for (int i = 0; i < count; ++i) counts[keys[i]] += weight(Contents::read(held[i]));
    });
}

#else

template <class Contents, class Find, class Fetch, class Place, class Weight>
DEVICE void count_into(int* counts, const Contents& contents, Find find, Fetch fetch, Place place, Weight weight) {
    for_each(contents, [&](const auto& item) {
        const int key = find(item);
        if (key >= 0) atomicAdd(&counts[place(item, fetch(key))], weight(item));
    });
}

template <class Contents, class Find, class Weight>
DEVICE void count_into(int* counts, const Contents& contents, Find find, Weight weight) {
    count_into(counts, contents, find, [](int bin) { return bin; }, [](const auto&, int bin) { return bin; }, weight);
}

#endif

// Write the counts times `scale`. Each thread reads only the bins that it zeroes next.
DEVICE void write_scaled(const int* counts, int bins, float scale, float* __restrict__ out) {
    __syncthreads();
    BLOCK_LOOP(bin, bins) out[bin] = (float)counts[bin] * scale;
}

// Write the counts as shares that sum to one, or zeros if nothing was counted.
DEVICE void write_shares(const int* counts, int bins, float* __restrict__ out) {
    __syncthreads();
    int sum = 0;
    BLOCK_LOOP(bin, bins) sum += counts[bin];
    write_scaled(counts, bins, 1.0f / (float)max(block_sum(sum), 1), out);
}
