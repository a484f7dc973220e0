// A Gaussian process: it predicts a warped value at any input, and says how sure it is. One thread at a time may use
// it.
#pragma once

#include <stdbool.h>

#include "algorithms/gp/kernel.h"
#include "algorithms/gp/stages.h"
#include "algorithms/gp/warp.h"

// The shape of a process is an array: these; the logarithm of each input's length scale; and the kernel's slant along
// each input, in length scales. With stages, theirs follows.
enum { GP_JOINT, GP_SEPARATE, GP_SHARPNESS, GP_NOISE, GP_OFFSET, GP_POWER, GP_LENGTHS };

static inline size_t gp_shape_size(size_t dimensions) {
    return GP_LENGTHS + 2 * dimensions;
}

// Borrowed, for as long as a process made from it lasts.
typedef struct {
    size_t count, dimensions;
    const double *inputs; // a row each
    const double *values; // finite
    const Stage *stages;  // NULL unless some rows are from trainings under way
    const double *noises; // NULL, or a variance that each row has on top of the shape's; the mean is then 0
    bool unwarped;        // the values are modelled as they are
} GpData;

typedef struct {
    GpData data;
    Kernel kernel;
    Stages stages; // if the data has them
    Warp warp;
    double noise, mean;
    double least_noise;   // that gp_fit may choose; may be 0
    size_t count, stride; // rows in use, fantasies included; room for rows
    double *factor;       // the lower Cholesky factor of the covariances, by rows
    double *warped;       // the data's values
    double *whitened;     // factor⁻¹ × (warped - mean)
    double *inverse;      // of the factor, if `inverted`
    bool inverted;
    double *scratch;
} Gp;

// Leaves room for `fantasies` more rows. It predicts once gp_set_shape or gp_fit has succeeded.
Gp *gp_new(GpData data, size_t fantasies);
void gp_free(Gp *gp);

// Returns minus the log likelihood of the values, or INFINITY after a numerical failure. Drops the fantasies.
double gp_set_shape(Gp *gp, const double *shape);
// Fills in what to expect before seeing data, up to GP_LENGTHS.
void gp_expect_shape(double *shape);
// The same for the part that stages add.
void gp_expect_stages(double *shape);
// Moves `shape` towards the most probable one, in at most `steps`, and sets it. Returns minus its log probability.
// Where the expected slant is 0, it stays 0.
double gp_fit(Gp *gp, const double *expected, double *shape, int steps);

// `deviations` may be NULL.
void gp_predict(Gp *gp, const double *inputs, size_t count, double *means, double *deviations);
// For each row of the data, what the others predict of its warped value. False after a numerical failure.
bool gp_leave_out(Gp *gp, double *means, double *variances);
// With stages: how that trial, whose rows are among the data, will end. The deviation includes its noise.
void gp_predict_trial(Gp *gp, const double *input, double trial, double *mean, double *deviation);
// Pretends that `input` gave its predicted value, or `at_least` if that is more, and returns the value.
double gp_add_fantasy(Gp *gp, const double *input, double at_least);
