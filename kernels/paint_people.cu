// Whom each pixel shows: the nearest body that covers it, unless the mesh is nearer still.
#include "ellipsoid.cuh"

KERNEL paint_people(const Lookout* __restrict__ lookouts,  // [views]
                    const short* __restrict__ room_cm,     // [pixels]
                    const Body* __restrict__ people,       // [count]
                    int views, int count,
                    short* __restrict__ nearest_cm,        // [pixels]: scratch
                    short* __restrict__ owners) {          // [pixels]: -1 for nobody
    EACH_BLOCK(view, views) {
        const Lookout lookout = lookouts[view];
        BLOCK_LOOP(i, lookout.width * lookout.height) {
            owners[lookout.first + i] = -1;
            nearest_cm[lookout.first + i] = room_cm[lookout.first + i];
        }
        for (int person = 0; person < count; ++person) {
            __syncthreads();
            const Silhouette shape = silhouette_of(people[person], lookout);
            BLOCK_LOOP(i, shape.bottom - shape.top) {
                const Span span = span_of(shape, shape.top + i, lookout.width);
                const int first = lookout.first + (shape.top + i) * lookout.width;
                for (int at = first + span.begin; at < first + span.end; ++at)
                    if (shape.range_cm < nearest_cm[at]) nearest_cm[at] = shape.range_cm, owners[at] = person;
            }
        }
    }
}
