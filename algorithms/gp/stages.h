// The part of a covariance that comes from how far a training has got, so that one process can learn from partial
// curves.
//
// Two reports are alike as their points are, and the less so the further apart their stages lie. All curves share a
// common shape, and what is peculiar to one trial lasts for a while too. A process predicts the end of a training.
#pragma once

#include <stddef.h>

// These follow the rest of a shape: the logarithms of two lengths, in lags, and how the signal fades with the lag.
enum { STAGE_LENGTH, STAGE_OWN_LENGTH, STAGE_FADING, STAGE_SHAPE_SIZE };

typedef struct {
    double lag;   // ln(the training's length / the part that is done), so 0 at its end
    double trial; // whose report it is; NaN for none
} Stage;

typedef struct {
    double weight, own_weight, fading;
    double *lags, *trials, *scales; // of the stored rows
} Stages;

Stages stages_make(size_t capacity);
void stages_free(Stages *stages);
// The first `count` rows keep their stages.
void stages_set_shape(Stages *stages, const double *shape, size_t count);
void stages_store(Stages *stages, size_t index, Stage stage);

// The variance of a report whose point has that `signal`, and whose trial that `noise`.
double stages_variance(const Stages *stages, Stage stage, double signal, double noise);
// Turns the covariances of a point with the first `count` stored ones into those of its report at `stage`.
void stages_apply(const Stages *stages, Stage stage, double noise, size_t count, double *row);
// For stored row `index`, whose point has the covariances `row` with those before it, and the variance `signal`.
// Adds the derivatives by the shape and by ln(noise), each times its factor; the factor at `index` is the variance's.
// Leaves in `factors` what the derivatives of the point's covariances are to be multiplied by.
void stages_add_gradient(const Stages *stages, size_t index, const double *row, double signal, double noise,
                         double *factors, double *by_shape, double *by_noise);
