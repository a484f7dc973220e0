// Asks for a review of an experiment's results, which experiments/review.h carries out.
//
// ProgressRow.review holds what is asked for until all of it is done, so that a review begins again after a crash:
//   elect      the optimum, the front and the count for `patience` are to be found anew
//   rescore    so are the losses of each trial
//   summarise  and before that, the other metrics' values at its best report
//   marks      a list of {first, end, before, revision, warmStart, invalidated}: the finished trials with those numbers
//              that match are to get `invalidated`, or lose it if there is none
//   reread     the number from which the output of trials without metrics is to be read again
//   offered    the count of results when the election was asked for; a later one has had no NewBest
//   doubt      Experiment.doubts_exhaustion. That outlasts the review in memory, so it is added only when saving
#pragma once

#include "server/controller/core/experiment.h"

// With none of the above: the search is rebuilt, and the ending reconsidered.
void review_plan_begin(Experiment *experiment);
void review_plan_elect(Experiment *experiment);
void review_plan_rescore(Experiment *experiment);
void review_plan_summarise(Experiment *experiment);
// Takes `mark`.
void review_plan_mark(Experiment *experiment, json_t *mark);
void review_plan_reread(Experiment *experiment, int64_t number);
