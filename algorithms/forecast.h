// Where a stopped trial would have ended. Without this a slow starter looks as bad as a trial that would never have
// learned, and a trial that was stopped before it overfitted looks better than it is.
#pragma once

#include "algorithms/history.h"

// A guess at the final loss of a trial that has reached `loss`, from its curve and those of the completed trials.
double forecast_loss(const SearchProblem *problem, const History *history, TrialNumber trial, double loss);
