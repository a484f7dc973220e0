#include "algorithms/gp/classifier.h"

#include <math.h>

#include "base/memory.h"

enum { ROUNDS = 12 };
static const double DAMPING = 0.6;
static const double LEAST_PRECISION = 1e-4;
// As if this many trials had been seen in a safe place, and that many of them had failed.
static const double PRIOR_TRIALS = 10;
static const double PRIOR_FLUKES = 0.5;
static const double FIRST_FLUKES = 0.7; // the share of failures put down to chance, until a place explains them

// Moves a row's made-up value towards the one that has the outcome's effect on `mean` and `variance`, which are what
// the other rows predict. Returns the probability that it was a failure by chance.
static double match(bool failed, double fluke_chance, double mean, double variance, double *value, double *noise) {
    double deviation = sqrt(variance), sign = failed ? 1 : -1, z = fmax(sign * mean / deviation, -8);
    double floor = failed ? fluke_chance / (1 - fluke_chance) : 0, likelihood = erfc(-z * M_SQRT1_2) / 2 + floor;
    double pull = exp(-z * z / 2) / sqrt(2 * M_PI) / likelihood, shrinking = fmin(fmax(pull * (pull + z), 0), 0.99);
    double precision = fmax(shrinking / (1 - shrinking) / variance, LEAST_PRECISION);
    double weighted = (mean + sign * pull * deviation) * (precision + 1 / variance) - mean / variance;
    weighted = DAMPING * weighted + (1 - DAMPING) * *value / *noise;
    *noise = 1 / (DAMPING * precision + (1 - DAMPING) / *noise);
    *value = weighted * *noise;
    return floor / likelihood;
}

double classifier_settle(Gp *gp, const bool *failed, const double *shape, double *values, double *noises) {
    size_t count = gp->data.count;
    AUTO_FREE double *means = NEW_ARRAY(double, 2 * count);
    double *variances = means + count, successes = 0, fluke_chance;
    for (size_t i = 0; i < count; i++) {
        values[i] = failed[i] ? 0.5 : -0.5;
        noises[i] = 0.5;
        successes += !failed[i];
    }
    fluke_chance = (FIRST_FLUKES * ((double)count - successes) + PRIOR_FLUKES) / ((double)count + PRIOR_TRIALS);
    for (int round = 0; round < ROUNDS; round++) {
        if (!isfinite(gp_set_shape(gp, shape)) || !gp_leave_out(gp, means, variances))
            return NAN;
        double flukes = 0;
        for (size_t i = 0; i < count; i++)
            flukes += match(failed[i], fluke_chance, means[i], fmax(variances[i] - noises[i], gp->noise), &values[i],
                            &noises[i]);
        fluke_chance = (flukes + PRIOR_FLUKES) / (flukes + successes + PRIOR_TRIALS);
    }
    return isfinite(gp_set_shape(gp, shape)) ? fluke_chance : NAN;
}
