// The Gaussian of CMA-ES and its update, in plain coordinates. Points need not have come from the current Gaussian:
// steps are measured from its mean and clipped to a likely length, so late and foreign results are safe to use.
#pragma once

#include <stdbool.h>

#include "algorithms/rng.h"

typedef struct {
    size_t dimensions, population, generation;
    double sigma;
    double *mean;
    double *covariance, *factor; // row-major, lower triangles; factor × its transpose is a recent covariance
    double *weights;             // by rank; negative for the worse half
    double *path, *sigma_path;
    double effective_count, path_rate, sigma_rate, sigma_damping, rank_one_rate, rank_many_rate;
} Strategy;

// The mean starts at 0, and the covariance as the identity.
Strategy strategy_make(size_t dimensions, size_t population, double sigma);
void strategy_free(Strategy *strategy);

// Turns a standard normal vector into a point, in place.
void strategy_shape(const Strategy *strategy, double *vector);
double strategy_deviation(const Strategy *strategy, size_t dimension);
// Stretches the Gaussian along one dimension, if its deviation there is less than this.
void strategy_widen(Strategy *strategy, size_t dimension, double deviation);
// `points` holds `population` rows, best first, and is overwritten. False after a numerical failure.
bool strategy_update(Strategy *strategy, double *points);
