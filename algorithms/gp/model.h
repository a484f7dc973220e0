// Gaussian processes over a set of trials: one per objective, one per constraint, and one for the chance of a crash.
#pragma once

#include "algorithms/gp/acquisition.h"

typedef struct {
    Gp *gp; // NULL if there is nothing to model
    double *values;
} Output;

typedef struct {
    const History *history;
    Encoder encoder;
    const TrialNumber *trials; // borrowed; in the order of the standings
    size_t count, usable;
    double *inputs;
    Output *outputs;
    size_t output_count;
} Model;

// The outputs' shapes lie one after another.
size_t model_output_count(const History *history);
size_t model_shape_size(const Encoder *encoder);

// At least one of the trials has finite losses.
Model model_make(const History *history, Encoder encoder, const TrialNumber *trials, size_t count);
void model_free(Model *model);

typedef enum {
    FIT_NONE,     // use the shapes as they are
    FIT_ONWARD,   // improve them
    FIT_THOROUGH, // improve them, also start afresh, and keep the better
} FitEffort;

// `expected` is one shape. One of `shapes` that starts with NaN is fitted afresh. False after a numerical failure.
bool model_fit(Model *model, const double *expected, double *shapes, FitEffort effort);

typedef struct {
    GoalKind kind;
    double doubt;
    const double *target;        // from the standings
    const double *lower, *upper; // the part of the cube to search
    bool confined;               // only trials in that part count as results to beat
} Aim;

// Finds the best untried position and returns its score, or -INFINITY. It can be called once after each fit.
double model_choose(Model *model, Aim aim, Rng *rng, double *unit);
