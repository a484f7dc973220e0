// How much each parameter matters to the objective. A pure function.
#pragma once

#include "algorithms/space.h"

typedef struct {
    size_t count;
    const double *points; // one after another
    const double *losses; // one that is not finite is a bad outcome
    // The step at which each loss was reached, the greatest standing for a whole run; NULL if all ran to their end.
    // A trial that went beyond the first step at which any was stopped should be listed with its loss there too.
    const double *steps;
} ImportanceTrials;

typedef enum {
    IMPORTANCE_UNKNOWN, // the trials are too few or too alike to tell
    IMPORTANCE_UNSURE,  // quite other shares would explain them as well
    IMPORTANCE_SOUND,
} Importance;

// Unless it is unknown, fills one share per parameter, summing to 1. Its cost is bounded for any count.
Importance importance_estimate(const Space *space, const ImportanceTrials *trials, double *shares);
