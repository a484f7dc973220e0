// The first trials after an edit of the space. A model has seen nothing of a new value, and having settled elsewhere
// it expects little there, so each is tried outright, with the other parameters as in the best trial.
#pragma once

#include "algorithms/gp/standings.h"

// False if no scout is due. At least one trial has losses.
bool scouts_choose(const History *history, const Standings *standings, double *unit);
