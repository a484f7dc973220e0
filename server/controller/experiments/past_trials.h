// Results from elsewhere, which inform the search: imported ones, and those of a warm start.
#pragma once

#include "server/controller/core/experiment.h"
#include "server/values/summary.h"

// Scores the row, and stores it under the next number. It has its origin, state, outcome and parameters. An adopted one
// is named, and may become the optimum. The search may not be proposing.
void past_trial_add(Experiment *experiment, TrialRow *row, const Summary *summaries);
