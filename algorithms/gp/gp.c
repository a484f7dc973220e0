#include "algorithms/gp/gp.h"

#include <cblas.h>
#include <f77blas.h>
#include <math.h>

#include "base/memory.h"

enum { BATCH = 64 };

static const double STAND_IN_NOISE = 0.01; // as a share of a real trial's
static const double JITTER = 1e-11;        // as a share of the variance: keeps near-duplicates from breaking the factor

Gp *gp_new(GpData data, size_t stand_ins) {
    Gp *gp = NEW(Gp);
    gp->data = data;
    gp->stride = kernel_padded(data.count + stand_ins);
    gp->kernel = kernel_make(data.dimensions, gp->stride);
    for (size_t i = 0; i < data.count; i++)
        kernel_store(&gp->kernel, i, data.inputs + i * data.dimensions);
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
    free(gp->factor);
    free(gp->warped);
    free(gp->whitened);
    free(gp->scratch);
    free(gp);
}

static void whiten(const Gp *gp, double *vector) {
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, gp->count, gp->factor, gp->stride, vector, 1);
}

static bool factorise(Gp *gp) {
    for (size_t i = 0; i < gp->count; i++) {
        double *row = gp->factor + i * gp->stride;
        kernel_row(&gp->kernel, gp->data.inputs + i * gp->data.dimensions, i, row);
        row[i] = kernel_variance(&gp->kernel) * (1 + JITTER) + gp->noise;
    }
    // LAPACK stores by columns, so its upper triangle is our lower one.
    blasint count = gp->count, stride = gp->stride, failure;
    dpotrf_("U", &count, gp->factor, &stride, &failure);
    return failure == 0;
}

double gp_set_shape(Gp *gp, const double *shape) {
    size_t count = gp->count = gp->data.count;
    for (size_t j = 0; j < gp->data.dimensions; j++)
        gp->kernel.weights[j] = exp(-2 * shape[GP_LENGTHS + j]);
    for (size_t j = 0; j < gp->data.dimensions; j++)
        gp->kernel.slant[j] = shape[GP_LENGTHS + gp->data.dimensions + j] * sqrt(gp->kernel.weights[j]);
    gp->kernel.joint = exp(shape[GP_JOINT]);
    gp->kernel.separate = exp(shape[GP_SEPARATE]) / (double)gp->data.dimensions;
    gp->kernel.sharpness = exp(shape[GP_SHARPNESS]);
    gp->noise = exp(shape[GP_NOISE]);
    if (!factorise(gp))
        return INFINITY;

    double cost = -warp_shape(&gp->warp, exp(shape[GP_OFFSET]), shape[GP_POWER], gp->data.values, count, gp->warped);
    double *ones = gp->scratch;
    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        gp->whitened[i] = gp->warped[i];
    }
    whiten(gp, ones);
    whiten(gp, gp->whitened);
    // The likeliest mean. Unlike the plain one, it is not drawn down by a cluster of good trials.
    gp->mean = cblas_ddot(count, ones, 1, gp->whitened, 1) / cblas_ddot(count, ones, 1, ones, 1);
    for (size_t i = 0; i < count; i++) {
        gp->whitened[i] -= gp->mean * ones[i];
        cost += gp->whitened[i] * gp->whitened[i] / 2 + log(gp->factor[i * gp->stride + i]);
    }
    return isfinite(cost) ? cost : INFINITY;
}

void gp_predict(Gp *gp, const double *inputs, size_t count, double *means, double *deviations) {
    double variance = kernel_variance(&gp->kernel);
    for (size_t first = 0; first < count; first += BATCH) {
        size_t rows = count - first < BATCH ? count - first : BATCH;
        for (size_t i = 0; i < rows; i++)
            kernel_row(&gp->kernel, inputs + (first + i) * gp->data.dimensions, gp->count,
                       gp->scratch + i * gp->stride);
        if (rows == 1)
            whiten(gp, gp->scratch);
        else
            cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, rows, gp->count, 1, gp->factor,
                        gp->stride, gp->scratch, gp->stride);
        for (size_t i = 0; i < rows; i++) {
            const double *row = gp->scratch + i * gp->stride;
            means[first + i] = gp->mean + cblas_ddot(gp->count, row, 1, gp->whitened, 1);
            if (deviations)
                deviations[first + i] = sqrt(fmax(variance - cblas_ddot(gp->count, row, 1, row, 1), 1e-14 * variance));
        }
    }
}

double gp_add_stand_in(Gp *gp, const double *input, double at_least) {
    size_t index = gp->count;
    double *row = gp->factor + index * gp->stride, variance = kernel_variance(&gp->kernel);
    kernel_row(&gp->kernel, input, index, row);
    whiten(gp, row);
    double predicted = gp->mean + cblas_ddot(index, row, 1, gp->whitened, 1), value = fmax(predicted, at_least);
    double unexplained = fmax(variance - cblas_ddot(index, row, 1, row, 1), 0);
    // Nearly free of noise, so that the next proposal sees nothing to gain here.
    row[index] = sqrt(unexplained + 100 * JITTER * variance + gp->noise * STAND_IN_NOISE +
                      (value - predicted) * (value - predicted));
    gp->whitened[index] = (value - predicted) / row[index];
    kernel_store(&gp->kernel, gp->count++, input);
    return value;
}
