// Runs an experiment's sampler on a worker thread, and turns its proposals into trials.
//
// Before it proposes, the worker reads from the database what its Search has not seen yet. So a new Search, after a
// restart, goes the same way as one that is merely a result behind. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Asks for up to `count` points after the commit, unless the sampler has already said that it has none.
void sampling_request(Experiment *experiment, int64_t count);
bool sampling_is_busy(const Experiment *experiment);
// Frees the Search. No worker may be using it.
void sampling_drop(Experiment *experiment);
