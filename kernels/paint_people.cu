// Whom each pixel shows: the nearest body that covers it, unless the mesh is nearer still.
#include "ellipsoid.cuh"

KERNEL paint_people(const ViewModel* __restrict__ view_models,  // [views]
                    const short* __restrict__ occluder_cm,      // [pixels]
                    const Body* __restrict__ people,            // [count]
                    int views, int count,
                    short* __restrict__ nearest_cm,             // [pixels]: scratch
                    short* __restrict__ owners) {               // [pixels]: -1 for nobody
    EACH_BLOCK(view, views) {
        const ViewModel model = view_models[view];
        BLOCK_LOOP(i, model.width * model.height) {
            owners[model.first + i] = -1;
            nearest_cm[model.first + i] = occluder_cm[model.first + i];
        }
        for (int person = 0; person < count; ++person) {
            __syncthreads();
            const Silhouette shape = silhouette_of(people[person], model);
            BLOCK_LOOP(i, shape.bottom - shape.top) {
                const Span span = span_of(shape, shape.top + i, model.width);
                const int first = model.first + (shape.top + i) * model.width;
                for (int at = first + span.begin; at < first + span.end; ++at)
                    if (shape.range_cm < nearest_cm[at]) nearest_cm[at] = shape.range_cm, owners[at] = person;
            }
        }
    }
}
