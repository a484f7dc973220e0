// `confirm`: the last trials run leading points again, and the optimum is the point with the best estimate.
//
// The repeats begin when the search would otherwise end, and its trials have finished. From the first repeat on, each
// result makes the estimate stale, and the experiment does not end before it is fresh.
#pragma once

#include "server/controller/core/experiment.h"
#include "server/search/repeats.h"

// How many repeats are still to begin, if its spec were `spec`.
int64_t confirm_left(const Experiment *experiment, const ExperimentSpec *spec);
bool confirm_estimate_is_stale(const Experiment *experiment);
// How many of `wanted` new trials may be the search's.
int64_t confirm_search_share(const Experiment *experiment, int64_t wanted);
// How many of them are to be repeats.
int64_t confirm_repeat_share(const Experiment *experiment, int64_t wanted);
// Takes the outcome of a round that saw `results` results, and makes up to `room` trials.
void confirm_take(Experiment *experiment, const RepeatRound *round, int64_t results, int64_t room);
