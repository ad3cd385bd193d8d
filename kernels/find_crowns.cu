// Crowns: points with nothing higher within a radius, in their own layer or in the `headroom` layers above it.
// What lies higher still hides nothing, so a column may hold several. The radius is at least one and a half cells.
#include "disc.cuh"

#define TILE 1024

// The layers that have one of these at most `headroom` layers above them.
DEVICE u32 below(u32 layers, int headroom) {
    layers >>= 1;
    for (int reach = 1; reach < LAYERS; reach *= 2) layers |= layers >> min(max(headroom - reach, 0), reach);
    return layers;
}

DEVICE u32 layers_in(const int* __restrict__ occupied, const Disc& disc) {
    u32 layers = 0;
    for (int row = disc.rows.begin; row < disc.rows.end; ++row) {
        const Span cells = cells_in(disc, row);
        for (int cell = cells.begin; cell < cells.end; ++cell) layers |= occupied[cell];
    }
    return layers;
}

// The highest of a cell's points in a layer that holds some. Of equal heights, the place decides.
DEVICE Point highest_in(const PackedPoint* sorted, const int* cell_start, int cell, const Layering& layering, int layer) {
    i64 best = 0;
    for (int i = cell_start[cell]; i < cell_start[cell + 1]; ++i) {
        const int z_mm = unpacked(sorted[i]).z_mm;
        const i64 key = layer_of(layering, z_mm) == layer ? (i64)z_mm << 32 | sorted[i].place : 0;
        best = key > best ? key : best;
    }
    return unpacked({(u32)best, (u32)(best >> 32)});
}

KERNEL find_crowns(const int* __restrict__ tops,            // [frames, cells]
                   const int* __restrict__ occupied,        // [frames, cells]
                   const PackedPoint* __restrict__ sorted,  // [frames, samples]
                   const int* __restrict__ cell_start,      // [frames, cells + 1]
                   const Grid* __restrict__ floor_grid, const Layering* __restrict__ height_layers,
                   int samples, int radius_mm, int headroom, int high_mm, int capacity,
                   Crown* __restrict__ crowns,              // [frames, capacity], in no set order
                   int* __restrict__ crown_count) {         // [frames], zeroed; counts on past the capacity
    __shared__ int highest_mm[TILE + 2], layers[TILE + 2];  // of each cell and those before and behind it
    __shared__ u32 open[TILE];                              // each cell's layers that may still hold a crown
    __shared__ u8 any_open[TILE];
    __shared__ u16 chosen[TILE];
    const Grid grid = *floor_grid;
    const Layering layering = *height_layers;
    const int columns = grid.columns, cell_count = columns * grid.rows, inner = columns * (grid.rows - 2) - 2;
    tops += FRAME * cell_count, occupied += FRAME * cell_count;
    sorted += FRAME * samples, cell_start += FRAME * (cell_count + 1);
    EACH_BLOCK(tile, (inner + TILE - 1) / TILE) {
        const int first = columns + 1 + tile * TILE, count = min(inner - tile * TILE, TILE);
        // Nearly every point loses to one in a cell that touches its own, which a CPU tests for many cells at once.
        const int *top = tops + first - 1, *held = occupied + first - 1;
        BLOCK_LOOP(i, count + 2) {
            highest_mm[i] = max(max(top[i - columns], top[i + columns]), top[i]);
            layers[i] = held[i - columns] | held[i + columns] | held[i];
        }
        __syncthreads();
        BLOCK_LOOP(i, count) {
            const int around_mm = max(max(highest_mm[i], highest_mm[i + 1]), highest_mm[i + 2]);
            const u32 beaten = layer_bit(layering, around_mm) & -(u32)(around_mm > top[i + 1]);
            open[i] = held[i + 1] & ~beaten & ~below(layers[i] | layers[i + 1] | layers[i + 2], headroom);
        }
        BLOCK_LOOP(i, count) any_open[i] = open[i] != 0;
        const int open_count = block_select(any_open, count, chosen);
        BLOCK_LOOP(k, open_count) {
            const int cell = first + chosen[k];
            const Disc disc = disc_around(grid, cell % columns, cell / columns, radius_mm);
            for (u32 left = open[chosen[k]] & ~below(layers_in(occupied, disc), headroom); left; left &= left - 1) {
                const int layer = __ffs(left) - 1;
                const Point own = highest_in(sorted, cell_start, cell, layering, layer);
                bool highest = own.z_mm <= high_mm;
                for (int row = disc.rows.begin; highest && row < disc.rows.end; ++row) {
                    const Span cells = cells_in(disc, row);
                    for (int other = cells.begin; highest && other < cells.end; ++other) {
                        if (!(occupied[other] >> layer & 1)) continue;
                        const bool is_top = layer_of(layering, tops[other]) == layer;
                        const int z_mm = is_top ? tops[other] : highest_in(sorted, cell_start, other, layering, layer).z_mm;
                        highest = z_mm < own.z_mm + (other >= cell);
                    }
                }
                if (!highest) continue;
                const int place = atomicAdd(&crown_count[FRAME], 1);
                if (place < capacity) crowns[FRAME * capacity + place] = {cell * LAYERS + layer, own.x_mm, own.y_mm, own.z_mm};
            }
        }
        __syncthreads();
    }
}
