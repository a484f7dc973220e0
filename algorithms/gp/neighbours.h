// Tries the points one step from the best trials. Between a few levels an objective is rough: a model smooths over
// what sets a point apart from its neighbours, and only a trial shows it.
#pragma once

#include "algorithms/gp/standings.h"

// False if it found none that is untried.
bool neighbours_choose(const History *history, const Standings *standings, Rng *rng, double *unit);
