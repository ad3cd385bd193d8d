// Crowns: points with nothing higher within a radius, in their own layer or in the `headroom` layers above it.
// What lies higher still hides nothing, so a column may hold several. The radius is at least one and a half cells.
// It grows far from the camera, where noise would break one thing up into several crowns.
#include "disc.cuh"

#define TILE 2048

struct Columns {
    const int *tops, *occupied, *cell_start;
    const PackedPoint* sorted;
    Layering layering;
};

// Some cells taken together: the highest top, and all the layers that hold a point.
struct Summary { int top_mm; u32 layers; };

DEVICE void add(Summary& summary, const Columns& columns, int cell) {
    summary.top_mm = max(summary.top_mm, columns.tops[cell]), summary.layers |= columns.occupied[cell];
}

// A cell's layers that may hold a crown, as far as a summary of the cells round it tells.
DEVICE u32 open_layers(const Columns& columns, int cell, const Summary& around, int headroom) {
    u32 covered = around.layers >> 1;
    for (int reach = 1; reach < headroom; reach *= 2) covered |= covered >> min(headroom - reach, reach);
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
    for (int row = disc.rows.begin; row < disc.rows.end; ++row) {
        const Span cells = cells_in(disc, row);
        for (int cell = cells.begin; cell < cells.end; ++cell) {
            const int winning_mm = own_mm + (cell >= own_cell);
            const bool rival = (columns.tops[cell] >= winning_mm) & ((u32)columns.occupied[cell] >> layer & 1);
            if (rival && highest_in(columns, cell, layer).z_mm >= winning_mm) return false;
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
    __shared__ u16 filled[TILE], peaks[TILE];
    const Grid grid = *floor_grid;
    const int cell_count = grid.columns * grid.rows;
    const Columns columns{tops + FRAME * cell_count, occupied + FRAME * cell_count,
                          cell_start + FRAME * (cell_count + 1), sorted + FRAME * samples, *height_layers};
    EACH_BLOCK(tile, (cell_count + TILE - 1) / TILE) {
        // Most cells are empty, and most others lose to one that touches them.
        const int first = tile * TILE, count = min(cell_count - first, TILE);
        BLOCK_LOOP(i, count) flags[i] = columns.occupied[first + i] != 0;
        const int filled_count = block_select(flags, count, filled);
        BLOCK_LOOP(k, filled_count) {
            const int cell = first + filled[k];
            Summary touching{};
            for (int down = -1; down <= 1; ++down)
                for (int across = -1; across <= 1; ++across) add(touching, columns, cell + down * grid.columns + across);
            flags[k] = open_layers(columns, cell, touching, headroom) != 0;
        }
        const int peak_count = block_select(flags, filled_count, peaks);
        BLOCK_LOOP(k, peak_count) {
            const int cell = first + filled[peaks[k]];
            const int column = cell % grid.columns, row = cell / grid.columns;
            const float x_mm = grid.x_mm + column * grid.cell_mm, y_mm = grid.y_mm + row * grid.cell_mm;
            const int far_radius_mm = (int)(radius_per_mm * sqrtf(x_mm * x_mm + y_mm * y_mm));
            const Disc disc = disc_around(grid, column, row, max(radius_mm, far_radius_mm));
            Summary around{};
            u32 open = 1;
            for (int line = disc.rows.begin; open && line < disc.rows.end; ++line) {
                const Span cells = cells_in(disc, line);
                for (int other = cells.begin; other < cells.end; ++other) add(around, columns, other);
                open = open_layers(columns, cell, around, headroom);
            }
            for (; open; open &= open - 1) {
                const int layer = __ffs(open) - 1;
                const Point own = highest_in(columns, cell, layer);
                if (own.z_mm > high_mm || !is_highest(columns, disc, layer, cell, own.z_mm)) continue;
                const int place = atomicAdd(&crown_count[FRAME], 1);
                if (place < capacity)
                    crowns[FRAME * capacity + place] = {cell * LAYERS + layer, own.x_mm, own.y_mm, own.z_mm};
            }
        }
    }
}
