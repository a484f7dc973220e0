// A rising map from losses to what a Gaussian process models. Losses are often skewed, with a few that are a million
// times the rest; unwarped, those would hide the differences among the good ones.
#pragma once

#include <stddef.h>

// With u = (loss - least) / spread, the map is Box-Cox's ((u + offset)^power - 1) / power, then standardised.
typedef struct {
    double least, spread;
    double offset, power;
    double mean, deviation;
} Warp;

// Sets least and spread from finite `values`.
Warp warp_measure(const double *values, size_t count);
// Sets the rest, fills `warped`, and returns the sum of the map's log slopes, which a likelihood must include.
double warp_shape(Warp *warp, double offset, double power, const double *values, size_t count, double *warped);
// Below the least value, the map goes on as a straight line.
double warp_apply(const Warp *warp, double value);
double warp_invert(const Warp *warp, double warped);
