// Gaussian processes over a set of trials: one per objective, one per constraint, one for the chance of a crash and,
// with a horizon, one for the cost.
#pragma once

#include "algorithms/gp/outputs.h"

typedef struct {
    const History *history;
    Encoder encoder;
    const TrialNumber *trials; // borrowed; in the order of the standings
    size_t count, usable;
    TrialNumber running[MOST_RUNNING];
    size_t running_count;
    Output *outputs;
    size_t output_count;
} Model;

// How many finished trials a model of the whole space takes. It is fewer if each brings several reports.
size_t model_most_trials(const History *history);

// Numbers in one output's shape, and in the shapes of all outputs, which lie one after another.
size_t model_shape_size(const Encoder *encoder);
size_t model_shapes_size(const History *history, const Encoder *encoder);
// The caller frees what these return: one shape to expect of any output, all shapes before they are fitted, and the
// length scales of a shape.
double *model_expected_shape(const Encoder *encoder);
double *model_blank_shapes(const History *history, const Encoder *encoder);
double *model_lengths(const Cube *cube, const double *shape);

// A proposal that refitted the global model keeps the shapes in its note, since each fit starts from the one before.
enum { NOTED_RESULTS, NOTED_FITS, NOTED_SHAPES };
// Returns the trial's note and fills `shapes` from it, if it has that many.
const double *model_read_note(const History *history, TrialNumber trial, size_t size, double *shapes);

// At least one of the trials has finite losses.
Model model_make(const History *history, Encoder encoder, const TrialNumber *trials, size_t count);
// The same, but sure to take in that running trial, and so without the need for another.
Model model_make_around(const History *history, Encoder encoder, const TrialNumber *trials, size_t count,
                        TrialNumber running);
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
    double exploration;          // as in Goal
    const double *target;        // from the standings
    const double *lower, *upper; // the part of the cube to search; NULL for all of it
    bool observed; // aims to beat the best result as it was seen, noise included, and not the best prediction
} Aim;

// Finds the best untried position; false if there is none. It can be called once after each fit.
bool model_choose(Model *model, Aim aim, Rng *rng, double *unit);

typedef struct {
    double worth; // ln of the gain to expect for each unit of cost from going on, over that from a new trial
    double forecast, to_beat; // losses
    double chance;            // of ending below `to_beat`
} Appraisal;

// Weighs a running trial against a new one, in place of model_choose; `guided` says whether the sampler learns.
// False if there is nothing to go by.
bool model_appraise(Model *model, TrialNumber trial, bool guided, Rng *rng, Appraisal *appraisal);
