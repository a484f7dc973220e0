// After an edit of the objective's strategy, another of its reports is the one that counts. These find that report, and
// the other metrics' values there, from the stored measurements. A trial that no longer has them stays as it is.
#pragma once

#include "server/controller/core/experiment.h"

// These are false if `deadline`, by clock_steady, comes first. The same call then goes on where this one stopped.
bool resummary_of_active_trials(Experiment *experiment, Micros deadline);
// Changes the row's observation, for the caller to store.
bool resummary_of_result(Experiment *experiment, TrialRow *row, Micros deadline);
void resummary_free(Experiment *experiment);
