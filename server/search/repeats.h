// The work of `confirm` that needs a model: estimates the optimum, and chooses points to run again. For any thread.
#pragma once

#include "server/spec/spec.h"
#include "store/readers.h"

typedef struct {
    int64_t first_trial; // the id of the point's first run
    json_t *parameters;  // a stored point
} Repeat;

typedef struct {
    int64_t wanted, left; // repeats to choose now, and in all from now on

    int64_t best_trial;          // its id; 0 while no point has two results
    double mean, standard_error; // as losses
    int64_t runs;
    ARRAY(Repeat) repeats; // fewer than wanted only if no point can run again
} RepeatRound;

bool repeats_choose(RepeatRound *round, Readers *readers, const ExperimentSpec *spec, int64_t experiment, Error *error);
void repeat_round_clear(RepeatRound *round);
