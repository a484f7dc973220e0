// An experiment's valid trials as the runs that advice and confirmation work on. It reads them all, so it is not for
// the controller's thread.
#pragma once

#include "algorithms/analysis/evaluation.h"
#include "server/spec/spec.h"
#include "store/trials.h"

typedef struct {
    ARRAY(Evaluation) runs; // in the order of their results, the running ones last
    ARRAY(int64_t) ids;     // of their trials
} Runs;

typedef enum {
    RUNS_FOR_ADVICE,  // the finished ones; an imported trial is eligible like any other
    RUNS_FOR_OPTIMUM, // also running ones; only a listed trial is eligible
} RunsPurpose;

// A stopped trial's loss is not what its point would have reached, so such trials are left out unless no other ranks.
Runs runs_load(Store *store, const ExperimentSpec *spec, int64_t experiment, RunsPurpose purpose);
void runs_free(Runs *runs);
#define AUTO_RUNS __attribute__((cleanup(runs_free)))
