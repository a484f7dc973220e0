// `confirm`: the last trials run leading points again, and the optimum is the point with the best estimate.
//
// The repeats begin when the search would otherwise end, and its trials have finished. From the first repeat on, each
// result makes the estimate stale, and the experiment does not end before it is fresh. Under cost.max, the search
// ends when only the reserve for the repeats is left.
#pragma once

#include "server/controller/core/experiment.h"
#include "server/search/repeats.h"

// How many repeats are still to begin, if its spec were `spec`.
int64_t confirm_left(const Experiment *experiment, const ExperimentSpec *spec);
bool confirm_estimate_is_stale(const Experiment *experiment);
// How much of cost.max the search is to leave for the repeats.
double confirm_reserve(const Experiment *experiment);
// Ends the search, and stops its trials, once it has spent the rest.
void confirm_keep_reserve(Experiment *experiment);
// Whether the search has ended for the reserve under that spec, and all repeats have finished.
bool confirm_has_used_reserve(const Experiment *experiment, const ExperimentSpec *spec);
// For an experiment that has ended. `stops_trials` if the running repeats will not finish.
void confirm_warn_if_incomplete(Experiment *experiment, const char *ending, bool stops_trials);
void confirm_withdraw_warning(Experiment *experiment);
// How many of `wanted` new trials may be the search's.
int64_t confirm_search_share(const Experiment *experiment, int64_t wanted);
// How many of them are to be repeats.
int64_t confirm_repeat_share(const Experiment *experiment, int64_t wanted);
// Takes the outcome of a round that saw `results` results, and makes up to `room` trials.
void confirm_take(Experiment *experiment, const RepeatRound *round, int64_t results, int64_t room);
