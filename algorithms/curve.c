#include "algorithms/curve.h"

#include <string.h>

enum { DENSE_STEPS = 256 }; // this many are all kept; later samples lie apart by this fraction of the steps so far

void curve_add(Curve *curve, const Progress *progress, size_t objective_count, size_t constraint_count) {
    const Sample *latest = curve_latest(curve);
    int64_t step = latest && latest->step > progress->step ? latest->step : progress->step;
    if (!latest || step > latest->step) {
        curve->previous_step = latest ? latest->step : step;
        if (curve->steps >= curve->next_kept) {
            curve->next_kept = curve->steps + 1 + curve->steps / DENSE_STEPS;
            curve->sample_size = sizeof(Sample) + (objective_count + constraint_count) * sizeof(double);
            curve->samples = memory_grow(curve->samples, &curve->capacity, ++curve->count, curve->sample_size);
        }
        curve->steps++;
    }
    Sample *sample = (Sample *)curve_sample(curve, curve->count - 1);
    *sample = (Sample){step, progress->cost};
    memcpy(sample->results, progress->losses, objective_count * sizeof(double));
    if (constraint_count)
        memcpy(sample->results + objective_count, progress->violations, constraint_count * sizeof(double));
}

void curve_free(Curve *curve) {
    free(curve->samples);
    *curve = (Curve){0};
}

const Sample *curve_at(const Curve *curve, int64_t step) {
    size_t low = 0;
    for (size_t high = curve->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (curve_sample(curve, middle)->step <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? curve_sample(curve, low - 1) : NULL;
}
