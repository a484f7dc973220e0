// Outside workers' asks. They wait in order; the reconciler makes pending trials to meet their demand, and those are
// handed out in the same turn. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// How many trials the waiting asks want.
int64_t asks_demand(const Experiment *experiment);
// Answers the asks that can have all that they want. With `all`, also those that get less. An ask that came after the
// sampler began is never cut short by it: the reconciler asks the sampler again first.
void asks_serve(Experiment *experiment, bool all);
