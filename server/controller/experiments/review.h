// Goes through an experiment's results again after an invalidation or an edit; core/review_plan.h says what for. It
// works a time slice at a time, and meanwhile the experiment shows no optimum, makes no trial and does not end.
#pragma once

#include "server/controller/core/experiment.h"

// True once none is due.
bool review_advance(Experiment *experiment);
// Whether a mark is for this trial.
bool review_mark_matches(const json_t *mark, const TrialRow *row);
// Sets the row's `invalidated`, which may be NULL, and what follows for the row and the counts, for the caller to
// store. False if the trial is as valid as that already.
bool review_set_validity(Experiment *experiment, TrialRow *row, json_t *invalidated);
