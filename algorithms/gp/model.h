// Gaussian processes over a set of trials: one per objective, one per constraint, and one for the chance of a crash.
#pragma once

#include "algorithms/gp/acquisition.h"

enum { MODEL_TRIALS = 160 }; // a fit costs the cube of this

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

// Numbers in one output's shape, and in the shapes of all outputs, which lie one after another.
size_t model_shape_size(const Encoder *encoder);
size_t model_shapes_size(const History *history, const Encoder *encoder);
// The caller frees what these return: one shape to expect of any output, all shapes before they are fitted, and the
// length scales of a shape.
double *model_expected_shape(const Encoder *encoder);
double *model_blank_shapes(const History *history, const Encoder *encoder);
double *model_lengths(const Cube *cube, const double *shape);

// At least one of the trials has finite losses.
Model model_make(const History *history, Encoder encoder, const TrialNumber *trials, size_t count);
void model_free(Model *model);

typedef enum {
    FIT_NONE,     // use the shapes as they are
    FIT_ONWARD,   // improve them
    FIT_THOROUGH, // improve them, also start afresh, and keep the better
} FitEffort;

// `expected` is one shape. A blank one among `shapes` is fitted afresh. False after a numerical failure.
bool model_fit(Model *model, const double *expected, double *shapes, FitEffort effort);

typedef struct {
    GoalKind kind;
    double doubt;
    const double *target;        // from the standings
    const double *lower, *upper; // the part of the cube to search; NULL for all of it
    bool observed; // aims to beat the best result as it was seen, noise included, and not the best prediction
} Aim;

// Finds the best untried position; false if there is none. It can be called once after each fit.
bool model_choose(Model *model, Aim aim, Rng *rng, double *unit);
