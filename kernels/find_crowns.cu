// Crowns: points with nothing higher within a radius, in their own layer or in the `headroom` layers above it.
// What lies higher still hides nothing, so a column may hold several. The radius is at least one and a half cells.
// It grows far from the camera, where noise would break one thing up into several crowns.
#include "disc.cuh"

#define TILE 2048
#define RUN 16  // cells that a CPU takes side by side
#define SHARE (RUN / STRANDS)

struct Columns {
    const int *tops, *occupied, *cell_start;
    const PackedPoint* sorted;
    Layering layering;
};

// Some cells taken together: the highest top, and all the layers that hold a point.
struct Summary { int top_mm; u32 layers; };

// Of the cells of a disc that `wanted` picks. Rows are too short for a loop with a remainder, so this reads past their
// ends, at most into the grid's last row.
template <class Wanted> DEVICE Summary summarise(const Columns& columns, const Disc& disc, Wanted wanted) {
    int top_mm[SHARE] = {};
    u32 layers[SHARE] = {};
    for (int row = disc.rows.begin; row < min(disc.rows.end, disc.cell_count / disc.columns - 1); ++row)
        for (Span cells = cells_in(disc, row); cells.begin < cells.end; cells.begin += SHARE) {
            KEEP_AS_LOOP
            for (int j = 0; j < SHARE; ++j) {
                const int cell = cells.begin + j, mask = -((cell < cells.end) & wanted(cell));
                top_mm[j] = max(top_mm[j], columns.tops[cell] & mask), layers[j] |= columns.occupied[cell] & mask;
            }
        }
    Summary all{};
    KEEP_AS_LOOP
    for (int j = 0; j < SHARE; ++j) all.top_mm = max(all.top_mm, top_mm[j]), all.layers |= layers[j];
    return all;
}

// A cell's layers that may hold a crown, as far as a summary of the cells round it tells.
DEVICE u32 open_layers(const Columns& columns, int cell, const Summary& around, int headroom) {
    u32 covered = around.layers >> 1;
    for (int reach = 1; reach < LAYERS; reach *= 2) covered |= covered >> min(max(headroom - reach, 0), reach);
    const u32 beaten = layer_bit(columns.layering, around.top_mm) & -(u32)(around.top_mm > columns.tops[cell]);
    return columns.occupied[cell] & ~covered & ~beaten;
}

// The highest of a cell's points in a layer that holds some. Of equal heights, the place decides.
DEVICE Point highest_in(const Columns& columns, int cell, int layer) {
    i64 best = 0;
    for (int i = columns.cell_start[cell]; i < columns.cell_start[cell + 1]; ++i) {
        const PackedPoint point = columns.sorted[i];
        const int z_mm = unpacked(point).z_mm;
        const i64 key = layer_of(columns.layering, z_mm) == layer ? (i64)z_mm << 32 | point.place : 0;
        best = key > best ? key : best;
    }
    return unpacked({(u32)best, (u32)(best >> 32)});
}

// Within one layer of a disc. Of equal heights, the first cell's wins.
DEVICE bool is_highest(const Columns& columns, const Disc& disc, int layer, int own_cell, int own_mm) {
    const auto winning_mm = [&](int cell) { return own_mm + (cell >= own_cell); };
    const auto reaches = [&](int cell) { return columns.tops[cell] >= winning_mm(cell); };
    if (!(summarise(columns, disc, reaches).layers >> layer & 1)) return true;
    for (int row = disc.rows.begin; row < disc.rows.end; ++row) {
        const Span cells = cells_in(disc, row);
        for (int cell = cells.begin; cell < cells.end; ++cell) {
            const bool rival = reaches(cell) & ((u32)columns.occupied[cell] >> layer & 1);
            if (rival && highest_in(columns, cell, layer).z_mm >= winning_mm(cell)) return false;
        }
    }
    return true;
}

KERNEL find_crowns(const int* __restrict__ tops,            // [frames, cells]
                   const int* __restrict__ occupied,        // [frames, cells]
                   const PackedPoint* __restrict__ sorted,  // [frames, samples]
                   const int* __restrict__ cell_start,      // [frames, cells + 1]
                   const Grid* __restrict__ floor_grid, const Layering* __restrict__ height_layers,
                   int samples, int radius_mm, float radius_per_mm, int headroom, int high_mm, int capacity,
                   Crown* __restrict__ crowns,              // [frames, capacity], in no set order
                   int* __restrict__ crown_count) {         // [frames], zeroed; counts on past the capacity
    __shared__ u8 flags[TILE];
    __shared__ u32 open_nearby[TILE];
    __shared__ u16 runs[TILE / RUN], peaks[TILE];
    const Grid grid = *floor_grid;
    const int cell_count = grid.columns * grid.rows;
    const int near2 = min(radius_mm * radius_mm / (grid.cell_mm * grid.cell_mm), 8);
    const Columns columns{tops + FRAME * cell_count, occupied + FRAME * cell_count,
                          cell_start + FRAME * (cell_count + 1), sorted + FRAME * samples, *height_layers};
    EACH_BLOCK(tile, (cell_count + TILE - 1) / TILE) {
        // Most runs of cells are empty, and most cells of the others lose to one within two steps.
        const int first = tile * TILE, run_count = min(cell_count - first, TILE) / RUN;
        BLOCK_LOOP(i, run_count) flags[i] = columns.cell_start[first + i * RUN] < columns.cell_start[first + (i + 1) * RUN];
        const int filled_count = block_select(flags, run_count, runs);
        BLOCK_LOOP(strand, filled_count * STRANDS) {
            const int run = strand / STRANDS, own = strand % STRANDS, start = first + runs[run] * RUN;
            int top_mm[SHARE] = {};
            u32 layers[SHARE] = {};
            UNROLLED
            for (int step = 0; step < 25; ++step) {
                const int down = step / 5 - 2, across = step % 5 - 2, other = start + down * grid.columns + across;
                // A run that overhangs the grid lies in its first or last row, which are empty.
                const bool counts = (down * down + across * across <= near2) & (other >= 0) & (other + RUN <= cell_count);
                const int from = (counts ? other : start) + own;
                KEEP_AS_LOOP
                for (int j = 0; j < SHARE; ++j)
                    top_mm[j] = max(top_mm[j], columns.tops[from + j]), layers[j] |= columns.occupied[from + j];
            }
            KEEP_AS_LOOP
            for (int j = 0; j < SHARE; ++j)
                open_nearby[run * RUN + own + j] = open_layers(columns, start + own + j, {top_mm[j], layers[j]}, headroom);
        }
        __syncthreads();
        BLOCK_LOOP(i, filled_count * RUN) flags[i] = open_nearby[i] != 0;
        const int peak_count = block_select(flags, filled_count * RUN, peaks);
        BLOCK_LOOP(k, peak_count) {
            const int cell = first + runs[peaks[k] / RUN] * RUN + peaks[k] % RUN;
            const int column = cell % grid.columns, row = cell / grid.columns;
            const float x_mm = grid.x_mm + column * grid.cell_mm, y_mm = grid.y_mm + row * grid.cell_mm;
            const int far_radius_mm = (int)(radius_per_mm * sqrtf(x_mm * x_mm + y_mm * y_mm));
            const Disc disc = disc_around(grid, column, row, max(radius_mm, far_radius_mm));
            u32 open = open_nearby[peaks[k]];
            if (disc.radius2 > near2)
                open = open_layers(columns, cell, summarise(columns, disc, [](int) { return true; }), headroom);
            for (; open; open &= open - 1) {
                const int layer = __ffs(open) - 1;
                const Point own = highest_in(columns, cell, layer);
                if (own.z_mm > high_mm || !is_highest(columns, disc, layer, cell, own.z_mm)) continue;
                const int place = atomicAdd(&crown_count[FRAME], 1);
                if (place < capacity)
                    crowns[FRAME * capacity + place] = {cell * LAYERS + layer, own.x_mm, own.y_mm, own.z_mm};
            }
        }
        __syncthreads();
    }
}
