// Learns where trials fail. A process models a hidden height, and a trial fails where that is above 0, or anywhere by
// a chance that is the same all over. Fitting a step as if it were a value would put ripples all round its edge.
//
// Expectation propagation turns each outcome into a made-up value with a noise of its own, from which the process then
// learns as usual.
#pragma once

#include "algorithms/gp/gp.h"

// `values` and `noises` are those of the process's data, and are overwritten. Sets the shape, and returns the chance
// of failing in a safe place; NaN after a numerical failure.
double classifier_settle(Gp *gp, const bool *failed, const double *shape, double *values, double *noises);
