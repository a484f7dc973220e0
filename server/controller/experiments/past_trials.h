// Results from elsewhere, which inform the search: imported ones, and those of a warm start.
#pragma once

#include "server/controller/core/experiment.h"
#include "server/values/summary.h"

// A scored row, for the caller to clear.
TrialRow past_trial_make(const ExperimentSpec *spec, Origin origin, const double *point, const Summary *summaries);
// Stores it under the next number. The search may not be proposing.
void past_trial_add(Experiment *experiment, TrialRow *row);
