// `invalidate`, on one trial or on those of a time or a revision. Each waits for the review before it, so they take
// effect in the order of their arrival.
#pragma once

#include "server/controller/core/experiment.h"

// `trial` is its id, or 0 for a call on the experiment. The body has been checked.
void invalidation_add(Call *call, Experiment *experiment, int64_t trial);
// Carries out the waiting ones and any review. True once none of either is left.
bool invalidations_advance(Experiment *experiment);
// Answers those that are carried out; for when the optimum and the ending have followed.
void invalidations_answer(Experiment *experiment);
