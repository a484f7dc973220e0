// Local minimisation within bounds, by projected L-BFGS. GSL's minimisers take no bounds.
#pragma once

#include <stddef.h>

typedef struct {
    size_t count;
    const double *lower, *upper;
    void *argument;
    // May return INFINITY or NaN where it is undefined.
    double (*value)(void *argument, const double *at);
    // Called only for the place of the latest `value`.
    void (*gradient)(void *argument, const double *at, double *gradient);
    int steps;        // at most
    double tolerance; // stop after a step that gains less
} Minimisation;

// Moves `at` downhill, and returns the value there.
double minimise(const Minimisation *problem, double *at);
