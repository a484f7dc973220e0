// A trial's learning curve: what it would have been ranked by, and what it had cost, step by step.
// A long one is thinned, so that its size grows with the logarithm of its reports. The latest report is always there.
#pragma once

#include "algorithms/search.h"
#include "base/memory.h"

typedef struct {
    int64_t step;
    double cost;
    double results[]; // the losses, then the violations, as reported
} Sample;

// All zeros is an empty curve.
typedef struct {
    size_t count;          // of samples, in the order of their steps, which all differ
    size_t steps;          // how many different ones were reported
    int64_t previous_step; // the one before the latest, if there are two
    // Private.
    size_t sample_size, capacity, next_kept;
    char *samples;
} Curve;

void curve_add(Curve *curve, const Progress *progress, size_t objective_count, size_t constraint_count);
// Leaves it empty.
void curve_free(Curve *curve);

// Samples last until the next curve_add.
static inline const Sample *curve_sample(const Curve *curve, size_t index) {
    return (const Sample *)(curve->samples + index * curve->sample_size);
}

// NULL for an empty curve.
static inline const Sample *curve_latest(const Curve *curve) {
    return curve->count ? curve_sample(curve, curve->count - 1) : NULL;
}

// The last sample up to that step, or NULL.
const Sample *curve_at(const Curve *curve, int64_t step);
