// How long trainings run and what they cost, as far as the reports tell. No one says what the last step is: it is read
// off the completed trials, and may follow parameters, such as a number of rounds or a batch size.
#pragma once

#include "algorithms/history.h"

enum { HORIZON_FACTORS = 2 };

// It lasts until the history changes.
typedef struct {
    const History *history;
    double origin;  // the step at which nothing is done yet
    double typical; // the length, from the origin, of a usual training
    // The length is e^log_base times each of these parameters to its power.
    double log_base;
    struct {
        size_t parameter;
        double power, usual; // `usual` stands in for the logarithm of a value that has none
    } factors[HORIZON_FACTORS];
    size_t factor_count;
    double start_cost; // what a trial costs before its first step
} Horizon;

Horizon horizon_make(const History *history);

// How much of a training is done at that step. It is above 0.
double horizon_done(const Horizon *horizon, int64_t step);
// The length of a trial that has a curve: what it was, if it completed, or else a guess.
double horizon_length(const Horizon *horizon, TrialNumber trial);
// What the whole trial cost, or would have cost; NaN if there is no telling.
double horizon_cost(const Horizon *horizon, TrialNumber trial);
