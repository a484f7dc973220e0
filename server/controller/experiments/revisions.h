// What an edit does to an experiment's active trials. One that has begun keeps the revision that it has; one that has
// not takes the new one, or is withdrawn at no cost to the budget if the space no longer holds its point.
#pragma once

#include "server/controller/core/experiment.h"

// The experiment has its new spec and revision, and `before` is the spec that it had.
void revisions_carry_trials(Experiment *experiment, ExperimentSpec *before, bool new_revision);
// The same for the trials whose attempt was under way at an edit, and then could not start.
void revisions_catch_up(Experiment *experiment);
