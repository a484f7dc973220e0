// What each of a model's processes learns from.
#pragma once

#include "algorithms/gp/acquisition.h"

enum {
    MODEL_TRIALS = 160,         // a fit costs the cube of this
    MOST_CONSTRAINT_MODELS = 4, // the last stands for all further constraints
    MOST_RUNNING = 48, // fantasies for running trials; with more of them, proposals are rough and so spread out
    MOST_CRASHED = 48,
    MOST_CUT_SHORT = 32, // fantasies for trials that were stopped soon after their start
};

typedef struct {
    Gp *gp; // NULL if there is nothing to model
    ARRAY(double) inputs, values;
    ARRAY(Stage) stages;
    bool *failed; // these two are for a classifier, and otherwise NULL
    double *noises;
    double fluke_chance; // what it finds
} Output;

// The trials to learn from. All is borrowed.
typedef struct {
    const History *history;
    const Encoder *encoder;
    const TrialNumber *trials; // finished, in the order of the standings
    size_t count, usable;
    const TrialNumber *running;
    size_t running_count;
} Evidence;

// With partial curves, running trials count too.
Output output_of_objective(const Evidence *evidence, size_t objective);
Output output_of_constraint(const Evidence *evidence, size_t constraint);
// A classifier of the trials that gave no losses.
Output output_of_crashes(const Evidence *evidence);
// The logarithm of a whole trial's cost, less what encoder_cost_trend expects.
Output output_of_cost(const Evidence *evidence);
void output_free(Output *output);
