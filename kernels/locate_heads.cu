// From crowns to candidate heads: drop specks and flat things, and find the middle of what is just below each crown.
#include "disc.cuh"

#define FLAT_MM 20  // A table top or a ceiling has nothing that lies this far below its crown.

KERNEL locate_heads(const Crown* __restrict__ crowns,        // [frames, capacity]
                    const int* __restrict__ crown_count,     // [frames]
                    const PackedPoint* __restrict__ sorted,  // [frames, samples]
                    const int* __restrict__ cell_start,      // [frames, cells + 1]
                    const Grid* __restrict__ floor_grid, int samples, int capacity, float camera_height_mm,
                    int radius_mm, int drop_mm, float min_area_mm2, int centred, float hidden_mm,
                    Head* __restrict__ heads,                // [frames, capacity], in no set order
                    int* __restrict__ head_count) {          // [frames], zeroed
    const Grid grid = *floor_grid;
    sorted += FRAME * samples;
    cell_start += FRAME * (grid.columns * grid.rows + 1);
    EACH_BLOCK(candidate, min(crown_count[FRAME], capacity)) {
        const Crown crown = crowns[FRAME * capacity + candidate];
        const Disc disc = disc_at(grid, crown.x_mm, crown.y_mm, radius_mm);
        int sums[5] = {};
        int &area = sums[0], &support = sums[1], &moved_area = sums[2], &x_moment = sums[3], &y_moment = sums[4];
        for_each(DiscPoints{disc, sorted, cell_start}, [&](const Point& point) {
            const int weight = (u32)(crown.z_mm - point.z_mm) <= (u32)drop_mm ? point.area : 0;
            // Of a head with black hair only a rim may show, so the neck below counts too.
            const int supporting = (u32)(crown.z_mm - point.z_mm - FLAT_MM) <= (u32)(2 * drop_mm - FLAT_MM) ? point.area : 0;
            area += weight, support += supporting, moved_area += weight * point.moved;
            x_moment += weight * (point.x_mm - crown.x_mm), y_moment += weight * (point.y_mm - crown.y_mm);
        });
        block_sums(sums);
        if (threadIdx.x > 0 || (float)support * AREA_UNIT_MM2 < min_area_mm2) continue;

        const float x_mm = (float)crown.x_mm + (centred ? (float)x_moment / (float)area : 0.0f);
        const float y_mm = (float)crown.y_mm + (centred ? (float)y_moment / (float)area : 0.0f);
        const float fall_mm = camera_height_mm - (float)crown.z_mm, out_mm = sqrtf(x_mm * x_mm + y_mm * y_mm);
        const float range_mm = max(sqrtf(out_mm * out_mm + fall_mm * fall_mm), 1.0f);
        // The camera sees only the near side of a head: the middle is farther along the line of sight.
        const float push = centred ? 1.0f + hidden_mm / range_mm : 1.0f;
        heads[FRAME * capacity + atomicAdd(&head_count[FRAME], 1)] = {
            crown.name, (int)rintf(x_mm * push), (int)rintf(y_mm * push), crown.z_mm, fall_mm / range_mm,
            out_mm > 0.0f ? x_mm / out_mm : 0.0f, out_mm > 0.0f ? y_mm / out_mm : 1.0f,
            (float)moved_area / (float)area};
    }
}
