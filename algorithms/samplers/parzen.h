// A Parzen estimator over the cube: a weighted kernel on each of some trials, and a uniform prior.
#pragma once

#include "algorithms/history.h"

typedef struct {
    TrialNumber trial;
    double weight;
} Kernel;

typedef ARRAY(Kernel) Kernels;

typedef struct {
    const Cube *cube;
    size_t count;
    // Per axis, borrowed: the deviation of a Gaussian, or for a categorical the chance of a uniform draw instead.
    const double *widths;
    double prior_weight, total_weight;
    double *weights;
    double *columns; // a run of `count` positions for each axis; NaN where the parameter was inactive
    double *scratch;
} Parzen;

// `prior_weight` is positive.
Parzen parzen_make(const History *history, const Kernels *kernels, double prior_weight, const double *widths);
void parzen_free(Parzen *parzen);

// Both work on the marginal of the axes from `first` up to `end`, and touch only those entries of `unit`.
void parzen_draw(const Parzen *parzen, size_t first, size_t end, Rng *rng, double *unit);
// Up to a constant. Axes where `unit` is NaN are left out.
double parzen_log_density(const Parzen *parzen, size_t first, size_t end, const double *unit);
