// What a trial is told through its environment, apart from how to reach the service. Pure functions.
#pragma once

#include "server/spec/spec.h"

// TRIMPOT_SEED of the experiment's trial at that position. It is below 2^31, and no two positions share one.
int64_t trial_seed(const ExperimentSpec *spec, int64_t position);

// Whether its collector leaves reporting to the trial, which may then speak Katib's gRPC.
bool trial_sends_metrics(const ExperimentSpec *spec);

// All borrowed.
typedef struct {
    const char *name;
    int64_t attempt, seed;
    const json_t *parameters;           // a stored point
    const char *folder, *parent_folder; // the latter may be NULL
} TrialFacts;

// {name: text}
json_t *trial_variables(const ExperimentSpec *spec, const TrialFacts *trial);
