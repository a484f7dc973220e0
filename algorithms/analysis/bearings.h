// The last trials before `confirm` repeats. Its winner is chosen by a model, so a trial need not be good itself: under
// noise, those on the slopes tell best where the bottom is. The very last go to that bottom, for the repeats to find.
#pragma once

#include "algorithms/gp/standings.h"

// False if none is due, or the objective shows no noise. For one objective; at least one trial has losses.
bool bearings_choose(const SearchProblem *problem, const History *history, const Standings *standings, Rng *rng,
                     double *unit);
