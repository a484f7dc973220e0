// Values that were read as printed, but may not mean what the ranking takes them for.
#pragma once

#include "server/controller/core/trial.h"

// Adds each doubt to the message of a trial that has its result, and warns of it. Before the trial is offered as the
// optimum. `summaries` are of the metrics of `spec`.
void misreads_review(Experiment *experiment, const ExperimentSpec *spec, const Summary *summaries, TrialRow *row);
