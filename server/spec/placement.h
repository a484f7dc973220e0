// Where a trial stands in an experiment's space, which may not be the one that it ran in. Pure functions.
#pragma once

#include "algorithms/cube.h"
#include "server/spec/spec.h"

typedef enum {
    PLACED_INSIDE,
    PLACED_OUTSIDE, // it has a value that the space lacks or a dropped or inactive parameter, or breaks `where`
    PLACED_NOWHERE, // it lacks a parameter that has no default, or has text for a number
} Placing;

// Holds the result of the latest placement_find.
typedef struct {
    const ExperimentSpec *spec; // borrowed
    Cube cube;
    bool as_given; // the sampler sets values beyond the ranges, in a space that cannot change
    Placing placing;
    double *point;    // the nearest allowed one; meaningless for PLACED_NOWHERE
    double *overhang; // per axis, from there to the trial
    uint64_t key;     // equal for trials with the same values, defaults included
    size_t culprit;   // a parameter that kept it from being inside, or SIZE_MAX if it is none of the space's
} Placement;

Placement placement_make(const ExperimentSpec *spec);
void placement_free(Placement *placement);
#define AUTO_PLACEMENT __attribute__((cleanup(placement_free)))

// `values` is {name: text}, as trials are stored.
Placing placement_find(Placement *placement, const json_t *values);
// The stored point that would run for such a trial now, defaults filled in; NULL unless it is inside the space.
json_t *placement_runnable(Placement *placement, const json_t *values);
// As point_read, but gives a stored point, in which a missing parameter has its default. That may put it outside.
json_t *placement_read(Placement *placement, const json_t *values, Error *error);
// A copy of `values` with only the space's parameters.
json_t *placement_own_values(const Placement *placement, const json_t *values);
// A copy of a stored point, with the defaults that apply to it.
json_t *placement_with_defaults(Placement *placement, const json_t *values);
