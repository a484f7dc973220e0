// Outside workers' asks. They wait in order; the reconciler makes pending trials to meet their demand, and those are
// handed out in the same turn.
#pragma once

#include "server/controller/core/experiment.h"

// Answers from the ask's receipt, or else has it wait.
void asks_add(Call *call, Experiment *experiment);
// How many trials the waiting asks want.
int64_t asks_demand(const Experiment *experiment);
// Answers the asks that can have all that they want. With `all`, also those that get less. An ask that came after the
// sampler began is never cut short by it: the reconciler asks the sampler again first.
void asks_serve(Experiment *experiment, bool all);
