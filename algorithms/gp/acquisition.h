// Scores places in the cube by what the models expect from a trial there, and finds the best untried one.
#pragma once

#include "algorithms/gp/gp.h"
#include "algorithms/horizon.h"

// An axis with no more values than this is searched by trying them all, and not by its gradient.
enum { FEW_LEVELS = 12 };

// Turns positions in the cube into the inputs of a process.
typedef struct {
    const Cube *cube;
    Gp *guide;              // if not NULL, a model of a related problem, whose prediction is one more input
    const Horizon *horizon; // if not NULL, models learn from the curves and costs that the history has
    bool ends_only;         // of each curve, only the latest report
} Encoder;

size_t encoder_width(const Encoder *encoder);
void encoder_apply(const Encoder *encoder, const double *units, size_t count, double *inputs);
void encoder_apply_trial(const Encoder *encoder, const History *history, TrialNumber trial, double *input);
// What to expect of a trial's log cost before seeing any, up to a constant: an int is mostly a count, of rounds, layers
// or units, and more of them cost more.
double encoder_cost_trend(const Encoder *encoder, const double *input);

typedef enum {
    GOAL_IMPROVEMENT, // the expected distance below the threshold
    GOAL_CHANCE,      // the chance of a result below the threshold
    GOAL_BOUND,       // the lower confidence bound
    GOAL_THRIFT,      // a low cost, and one within the threshold; the process is of costs
} GoalKind;

typedef struct {
    Gp *gp;
    GoalKind kind;
    double threshold;   // warped
    double exploration; // multiplies the predicted deviation: less is greedier
    double noise;       // variance added to the prediction's
    double power;       // of the cost
    double
        margin; // for a chance: a place with its mean fewer deviations than this below the threshold is a last resort
} Goal;

// All is borrowed.
typedef struct {
    const History *history;
    Encoder encoder;
    const Goal *goals; // their logarithms add up to the score
    size_t goal_count;
    const double *lower, *upper; // the part of the cube to search
    const double *lengths;       // per axis, how far the objective stays alike
    const TrialNumber *leaders;  // good trials to search around, best first
    size_t leader_count;
    const TrialNumber *avoided; // running trials to keep away from
    size_t avoided_count;
    double spacing; // by how much
    size_t glance;  // if not 0, take the best of this many random places, and do not climb
} Acquisition;

// False if it found no untried place.
bool acquisition_maximise(const Acquisition *acquisition, Rng *rng, double *unit);

// The logarithm of a chance or of an improvement, with that mean and deviation.
double goal_score(const Goal *goal, double mean, double deviation);
// A penalty that is above 0 if `unit` is within `spacing` of an avoided trial.
double acquisition_crowding(const Acquisition *acquisition, const double *unit, double spacing);
void acquisition_score(const Acquisition *acquisition, const double *units, size_t count, double *scores);
