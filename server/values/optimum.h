// An experiment's optimum and Pareto front, brought up to date one result at a time. For the writing connection.
#pragma once

#include "server/values/front.h"
#include "server/values/ranking.h"
#include "store/experiments.h"

// Makes the scored trial the best in `progress` if it is. `is_text` if its objective was reported, but never as a
// number. The other trials are stored.
void optimum_offer(Store *store, const ExperimentSpec *spec, ProgressRow *progress, const TrialRow *row, bool is_text);
// Sets the scored trial's `on_front`, for the caller to store, and stores that of the trials which it dominates.
// `front` starts from all zeros, and is loaded when first needed.
void optimum_offer_to_front(Store *store, const ExperimentSpec *spec, Front *front, TrialRow *row);
