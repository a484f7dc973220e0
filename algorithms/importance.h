// How much each parameter matters to the objective. A pure function.
#pragma once

#include "algorithms/space.h"

// `points` holds `count` points, one after another; a loss that is not finite is a bad outcome. Fills one share per
// parameter, summing to 1. False if the trials are too few or too alike to tell. Its cost is bounded for any count.
bool importance_estimate(const Space *space, const double *points, const double *losses, size_t count, double *shares);
