// Turn depth samples into world points, and take the counting sort's first step: how many points each cell holds,
// how high its top is, and which layers they occupy. Only points in the band of heights are kept, in no set order.
#include "ensemble.cuh"

#define TILE 512

KERNEL backproject(const u16* __restrict__ samples_mm,  // [frames, samples]
                   const u8* __restrict__ moved,        // [frames, samples]
                   const float* __restrict__ rays,      // [4, samples]
                   const Grid* __restrict__ floor_grid, const Layering* __restrict__ height_layers,
                   int samples, float camera_height_mm, int low_mm, int high_mm,
                   PackedPoint* __restrict__ points,    // [frames, samples]
                   Rank* __restrict__ ranks,            // [frames, samples]: one for each point
                   int* __restrict__ counts,            // [frames, cells + 1], zeroed; the last counts all points
                   int* __restrict__ tops,              // [frames, cells], zeroed: heights in mm
                   int* __restrict__ occupied) {        // [frames, cells], zeroed: a bit for each layer
    __shared__ u32 places[TILE], rests[TILE];
    __shared__ int cells[TILE];
    __shared__ u8 kept[TILE];
    __shared__ u16 chosen[TILE];
    const Grid grid = *floor_grid;
    const Layering layering = *height_layers;
    const int cell_count = grid.columns * grid.rows;
    const float cells_per_mm = 1.0f / (float)grid.cell_mm;
    samples_mm += FRAME * samples, moved += FRAME * samples, points += FRAME * samples, ranks += FRAME * samples;
    counts += FRAME * (cell_count + 1), tops += FRAME * cell_count, occupied += FRAME * cell_count;
    EACH_BLOCK(tile, (samples + TILE - 1) / TILE) {
        const int first = tile * TILE, size = min(samples - first, TILE);
        BLOCK_LOOP(i, size) {
            Point point = point_of(rays, samples, camera_height_mm, first + i, samples_mm[first + i]);
            point.moved = moved[first + i];
            // The half keeps the rounded product on the right side of a cell's edge.
            const int column = (int)(((float)(point.x_mm - grid.x_mm) + 0.5f) * cells_per_mm);
            const int row = (int)(((float)(point.y_mm - grid.y_mm) + 0.5f) * cells_per_mm);
            const bool inside = (point.area > 0) & (point.z_mm >= low_mm) & (point.z_mm <= high_mm) & (column > 0) &
                                (row > 0) & (column < grid.columns - 1) & (row < grid.rows - 1);
            cells[i] = (row * grid.columns + column) * inside;
            places[i] = packed(point).place, rests[i] = packed(point).rest;
        }
        BLOCK_LOOP(i, size) kept[i] = cells[i] > 0;
        const int count = block_select(kept, size, chosen), start = block_reserve(&counts[cell_count], count);
        BLOCK_LOOP(k, count) {
            const int i = chosen[k], cell = cells[i];
            const PackedPoint point{places[i], rests[i]};
            points[start + k] = point;
            ranks[start + k] = {cell, atomicAdd(&counts[cell], 1)};
            atomicMax(&tops[cell], unpacked(point).z_mm);
            atomicOr(&occupied[cell], (int)layer_bit(layering, unpacked(point).z_mm));
        }
        __syncthreads();
    }
}
