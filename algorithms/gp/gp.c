#include "algorithms/gp/gp.h"

#include <cblas.h>
#include <f77blas.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { BATCH = 64 };

static const double FANTASY_NOISE = 0.01;    // as a share of a real trial's
static const double INVERTIBLE_NOISE = 1e-8; // as a share of the variance
static const double JITTER = 1e-11; // as a share of the variance: keeps near-duplicates from breaking the factor

Gp *gp_new(GpData data, size_t fantasies) {
    Gp *gp = NEW(Gp);
    gp->data = data;
    gp->stride = kernel_padded(data.count + fantasies);
    gp->kernel = kernel_make(data.dimensions, gp->stride);
    for (size_t i = 0; i < data.count; i++)
        kernel_store(&gp->kernel, i, data.inputs + i * data.dimensions);
    if (data.stages)
        gp->stages = stages_make(gp->stride);
    for (size_t i = 0; data.stages && i < data.count; i++)
        stages_store(&gp->stages, i, data.stages[i]);
    gp->warp = warp_measure(data.values, data.count);
    gp->factor = NEW_ARRAY(double, gp->stride * gp->stride);
    gp->warped = NEW_ARRAY(double, gp->stride);
    gp->whitened = NEW_ARRAY(double, gp->stride);
    gp->scratch = NEW_ARRAY(double, BATCH * gp->stride);
    return gp;
}

void gp_free(Gp *gp) {
    if (!gp)
        return;
    kernel_free(&gp->kernel);
    stages_free(&gp->stages);
    free(gp->factor);
    free(gp->inverse);
    free(gp->warped);
    free(gp->whitened);
    free(gp->scratch);
    free(gp);
}

static void whiten(const Gp *gp, double *vector) {
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, gp->count, gp->factor, gp->stride, vector, 1);
}

static const Stage END = {0, NAN};

static void covariances(const Gp *gp, const double *input, Stage stage, size_t count, double *row) {
    kernel_row(&gp->kernel, input, count, row);
    if (gp->data.stages)
        stages_apply(&gp->stages, stage, gp->noise, count, row);
}

static double variance_at(const Gp *gp, Stage stage, double noise) {
    double signal = kernel_variance(&gp->kernel);
    return gp->data.stages ? stages_variance(&gp->stages, stage, signal, noise) : signal + noise;
}

static bool factorise(Gp *gp) {
    for (size_t i = 0; i < gp->count; i++) {
        double *row = gp->factor + i * gp->stride;
        Stage stage = gp->data.stages ? gp->data.stages[i] : END;
        covariances(gp, gp->data.inputs + i * gp->data.dimensions, stage, i, row);
        row[i] = variance_at(gp, stage, gp->noise) + JITTER * variance_at(gp, stage, 0);
        row[i] += gp->data.noises ? gp->data.noises[i] : 0;
    }
    // LAPACK stores by columns, so its upper triangle is our lower one.
    blasint count = gp->count, stride = gp->stride, failure;
    dpotrf_("U", &count, gp->factor, &stride, &failure);
    return failure == 0;
}

double gp_set_shape(Gp *gp, const double *shape) {
    size_t count = gp->count = gp->data.count;
    gp->inverted = false;
    for (size_t j = 0; j < gp->data.dimensions; j++)
        gp->kernel.weights[j] = exp(-2 * shape[GP_LENGTHS + j]);
    for (size_t j = 0; j < gp->data.dimensions; j++)
        gp->kernel.slant[j] = shape[GP_LENGTHS + gp->data.dimensions + j] * sqrt(gp->kernel.weights[j]);
    gp->kernel.joint = exp(shape[GP_JOINT]);
    gp->kernel.separate = exp(shape[GP_SEPARATE]) / (double)gp->data.dimensions;
    gp->kernel.sharpness = exp(shape[GP_SHARPNESS]);
    gp->noise = exp(shape[GP_NOISE]);
    if (gp->data.stages)
        stages_set_shape(&gp->stages, shape + gp_shape_size(gp->data.dimensions), count);
    if (!factorise(gp))
        return INFINITY;

    double cost = 0;
    if (gp->data.unwarped)
        memcpy(gp->warped, gp->data.values, count * sizeof(double));
    else
        cost = -warp_shape(&gp->warp, exp(shape[GP_OFFSET]), shape[GP_POWER], gp->data.values, count, gp->warped);
    double *ones = gp->scratch;
    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        gp->whitened[i] = gp->warped[i];
    }
    whiten(gp, ones);
    whiten(gp, gp->whitened);
    // The likeliest mean. Unlike the plain one, it is not drawn down by a cluster of good trials.
    gp->mean = gp->data.noises ? 0 : cblas_ddot(count, ones, 1, gp->whitened, 1) / cblas_ddot(count, ones, 1, ones, 1);
    for (size_t i = 0; i < count; i++) {
        gp->whitened[i] -= gp->mean * ones[i];
        cost += gp->whitened[i] * gp->whitened[i] / 2 + log(gp->factor[i * gp->stride + i]);
    }
    return isfinite(cost) ? cost : INFINITY;
}

static bool invert(Gp *gp) {
    blasint count = gp->count, stride = gp->stride, failure;
    gp->inverse = memory_resize(gp->inverse, gp->stride * gp->stride, sizeof(double));
    memcpy(gp->inverse, gp->factor, gp->count * gp->stride * sizeof(double));
    dtrtri_("U", "N", &count, gp->inverse, &stride, &failure);
    return gp->inverted = failure == 0;
}

bool gp_leave_out(Gp *gp, double *means, double *variances) {
    if (!invert(gp))
        return false;
    for (size_t i = 0; i < gp->count; i++) {
        const double *column = gp->inverse + i * gp->stride + i;
        variances[i] = 1 / cblas_ddot(gp->count - i, column, gp->stride, column, gp->stride);
        means[i] = gp->warped[i] - variances[i] * cblas_ddot(gp->count - i, column, gp->stride, gp->whitened + i, 1);
    }
    return true;
}

// To multiply by the inverse is several times quicker than to solve, but is only as exact where there is some noise.
static void whiten_scratch(Gp *gp, size_t rows, size_t total) {
    blasint count = gp->count, stride = gp->stride;
    if (!gp->inverted && total > gp->count / 2 && gp->noise > INVERTIBLE_NOISE * kernel_variance(&gp->kernel))
        invert(gp);
    if (rows == 1)
        whiten(gp, gp->scratch);
    else
        (gp->inverted ? cblas_dtrmm : cblas_dtrsm)(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                                                   rows, count, 1, gp->inverted ? gp->inverse : gp->factor, stride,
                                                   gp->scratch, stride);
}

void gp_predict(Gp *gp, const double *inputs, size_t count, double *means, double *deviations) {
    double variance = variance_at(gp, END, 0);
    for (size_t first = 0; first < count; first += BATCH) {
        size_t rows = count - first < BATCH ? count - first : BATCH;
        for (size_t i = 0; i < rows; i++)
            covariances(gp, inputs + (first + i) * gp->data.dimensions, END, gp->count, gp->scratch + i * gp->stride);
        whiten_scratch(gp, rows, count);
        for (size_t i = 0; i < rows; i++) {
            const double *row = gp->scratch + i * gp->stride;
            means[first + i] = gp->mean + cblas_ddot(gp->count, row, 1, gp->whitened, 1);
            if (deviations)
                deviations[first + i] = sqrt(fmax(variance - cblas_ddot(gp->count, row, 1, row, 1), 1e-14 * variance));
        }
    }
}

void gp_predict_trial(Gp *gp, const double *input, double trial, double *mean, double *deviation) {
    double *row = gp->scratch, variance = variance_at(gp, END, gp->noise);
    covariances(gp, input, (Stage){0, trial}, gp->count, row);
    whiten(gp, row);
    *mean = gp->mean + cblas_ddot(gp->count, row, 1, gp->whitened, 1);
    *deviation = sqrt(fmax(variance - cblas_ddot(gp->count, row, 1, row, 1), 1e-14 * variance));
}

double gp_add_fantasy(Gp *gp, const double *input, double at_least) {
    size_t index = gp->count;
    gp->inverted = false;
    double *row = gp->factor + index * gp->stride, variance = variance_at(gp, END, 0);
    covariances(gp, input, END, index, row);
    whiten(gp, row);
    double predicted = gp->mean + cblas_ddot(index, row, 1, gp->whitened, 1), value = fmax(predicted, at_least);
    double unexplained = fmax(variance - cblas_ddot(index, row, 1, row, 1), 0);
    // Nearly free of noise, so that the next proposal sees nothing to gain here.
    row[index] = sqrt(unexplained + 100 * JITTER * variance + gp->noise * FANTASY_NOISE +
                      (value - predicted) * (value - predicted));
    gp->whitened[index] = (value - predicted) / row[index];
    if (gp->data.stages)
        stages_store(&gp->stages, index, END);
    kernel_store(&gp->kernel, gp->count++, input);
    return value;
}
