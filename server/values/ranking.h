// The one definition of what a trial is worth, for the optimum, the front, the search and every client. Pure functions.
//
// A trial ranks if its objective is finite and it meets the constraints. Trials compare by their losses, the main
// objective's first, so the best one is never dominated; ties go to the earlier trial. Where the latest value counts,
// that of a stopped trial is from another step than the others', so it is provisional and ranks after all of them.
#pragma once

#include "server/values/summary.h"
#include "store/trials.h"

// Fills `losses` with one per objective, lower being better, then a violation per constraint, met when at most 0.
void ranking_losses(const ExperimentSpec *spec, const Summary *summaries, double *losses);
// Whether a constraint's metric was reported, and is out of bounds.
bool ranking_breaks_constraint(const ExperimentSpec *spec, const Summary *summaries);
// Sets the row's `losses`, `loss` and `provisional`. Its state is final.
void ranking_score(const ExperimentSpec *spec, const Summary *summaries, TrialRow *row);
// Sets the row's `outcome`, and scores it if it has anything to tell the search. An invalidated trial does not rank.
void ranking_judge(const ExperimentSpec *spec, const Summary *summaries, Outcome outcome, TrialRow *row);
// The same for a stored finished trial, under a spec that may have changed.
void ranking_rescore(const ExperimentSpec *spec, TrialRow *row);
// Whether a judged trial reported its objective, but never as a number.
bool trial_has_text_result(const TrialRow *row);
// The latest value of the cost metric; NaN if there is none.
double ranking_reported_cost(const ExperimentSpec *spec, const Summary *summaries);

// These take scored trials.
bool trial_is_feasible(const ExperimentSpec *spec, const TrialRow *row);
// Both trials rank.
bool trial_ranks_before(const ExperimentSpec *spec, const TrialRow *a, const TrialRow *b);
// A list of numbers that orders trials in the same way, but for ties. NULL if it does not rank.
json_t *trial_rank_key(const ExperimentSpec *spec, const TrialRow *row);

// Turns a value of the main objective into a loss, or a loss back into the value.
double objective_flip(const ExperimentSpec *spec, double value);
