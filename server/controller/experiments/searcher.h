// Runs an experiment's search on a worker thread, one round at a time. A round reads what has been committed, judges
// the new reports and proposes points; the controller then stops and makes trials.
#pragma once

#include "server/controller/core/experiment.h"

// Starts a round after the commit, if there are reports to judge, `wanted` points or a doubt about the ending, and none
// is running. Returns whether points are still to come, from this round or from the next.
bool searcher_advance(Experiment *experiment, int64_t wanted);
// While it proposes, the search has the next trial numbers, so nothing else may add a trial.
bool searcher_is_proposing(const Experiment *experiment);
bool searcher_is_busy(const Experiment *experiment);
// The spec or past results have changed: the next round builds a new search, and a running one counts for nothing.
void searcher_rebuild(Experiment *experiment);
// No round may be running.
void searcher_free(Experiment *experiment);
