// Turn depth samples into world points through a table of rays, which holds the lens and the camera's pose.
#include "ensemble.cuh"

KERNEL backproject(const u16* __restrict__ samples_mm,  // [frames, samples]
                   const float* __restrict__ rays,      // [4, samples]: x, y, z, and area, per mm and mm² of depth
                   const Grid* __restrict__ floor_grid, int samples, float camera_height_mm, int low_mm, int high_mm,
                   Point* __restrict__ points,          // [frames, samples]; meaningless where the cell is -1
                   int* __restrict__ cells) {           // [frames, samples]; -1 for a sample that is left out
    const Grid grid = *floor_grid;
    const float cells_per_mm = 1.0f / (float)grid.cell_mm;
    const float *ray_y = rays + samples, *ray_z = ray_y + samples, *spread = ray_z + samples;
    samples_mm += FRAME * samples, points += FRAME * samples, cells += FRAME * samples;
    GRID_LOOP(i, samples) {
        const float depth_mm = samples_mm[i];
        const int x_mm = (int)rintf(rays[i] * depth_mm), y_mm = (int)rintf(ray_y[i] * depth_mm);
        const int z_mm = (int)rintf(ray_z[i] * depth_mm + camera_height_mm);
        const float area = spread[i] * depth_mm * depth_mm;
        const int right_mm = x_mm - grid.x_mm, ahead_mm = y_mm - grid.y_mm;
        // The half keeps the rounded product on the right side of a cell's edge.
        const int column = (int)(((float)right_mm + 0.5f) * cells_per_mm);
        const int row = (int)(((float)ahead_mm + 0.5f) * cells_per_mm);
        const bool kept = (area > 0.0f) & (z_mm >= low_mm) & (z_mm <= high_mm) & (column > 0) & (row > 0) &
                          (column < grid.columns - 1) & (row < grid.rows - 1);
        cells[i] = kept ? row * grid.columns + column : -1;
        points[i].x_mm = (short)x_mm, points[i].y_mm = (short)y_mm, points[i].z_mm = (short)z_mm;
        points[i].area = (u16)(int)min(area * (1.0f / AREA_UNIT_MM2) + 1.0f, 65535.0f);
    }
}
