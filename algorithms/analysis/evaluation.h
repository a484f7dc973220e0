// One run of a point: a trial, as advice and confirmation see it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const double *point;    // for a trial outside the space, the nearest point in it
    const double *overhang; // NULL inside the space; otherwise, per axis of the cube, how far from `point` it lies
    uint64_t key;           // the same for all runs of one point
    double loss;            // of the main objective; not finite if it failed or still runs
    bool running;
    bool eligible;   // it can be the optimum
    bool repeatable; // the experiment as it is now can run its point
} Evaluation;
