// Finds the most probable shape of a Gaussian process: its length scales, variances, noise and warp, all at once.
#include <cblas.h>
#include <f77blas.h>
#include <math.h>
#include <string.h>

#include "algorithms/gp/gp.h"
#include "algorithms/gp/minimise.h"
#include "base/memory.h"

static const double SLANT_DEVIATION = 1.2;
static const double SLANT_TRIALS = 6; // per input; with fewer, a slant would fit chance patterns
// The length scales' logarithms stray from what is expected together, by the first deviation, and each by the second.
static const double SHARED_DEVIATION = 0.8;
static const double OWN_DEVIATION = 0.65;
static const double OWN_FREEDOM = 4; // of Student's t, whose long tails let an input that does not matter drop out

typedef struct {
    double mean, deviation, lower, upper;
} Belief;

// Normal priors, for standardised values. All but the power are logarithms.
static const Belief BELIEFS[GP_LENGTHS] = {
    [GP_JOINT] = {0, 1.5, -8, 10},  [GP_SEPARATE] = {-1, 2, -12, 10}, [GP_SHARPNESS] = {1.5, 1, -3, 8},
    [GP_NOISE] = {-7, 4, -22, 0.5}, [GP_OFFSET] = {-1, 1.5, -4, 8},   [GP_POWER] = {0.3, 0.7, -1.5, 1.5},
};

static const Belief STAGE_BELIEFS[STAGE_SHAPE_SIZE] = {
    [STAGE_LENGTH] = {1.9, 0.5, -1, 4},
    [STAGE_OWN_LENGTH] = {1, 1, -3, 5},
    [STAGE_FADING] = {0.1, 0.15, -0.5, 1},
};

typedef struct {
    Gp *gp;
    const double *expected;
    double *belief_gradient;
} Fit;

void gp_expect_shape(double *shape) {
    for (size_t i = 0; i < GP_LENGTHS; i++)
        shape[i] = BELIEFS[i].mean;
}

void gp_expect_stages(double *shape) {
    for (size_t i = 0; i < STAGE_SHAPE_SIZE; i++)
        shape[i] = STAGE_BELIEFS[i].mean;
}

static size_t whole_shape_size(const Gp *gp) {
    return gp_shape_size(gp->data.dimensions) + (gp->data.stages ? STAGE_SHAPE_SIZE : 0);
}

// The belief about a part of the shape that is neither a length nor a slant; otherwise NULL.
static const Belief *belief_in(const Gp *gp, size_t index) {
    size_t stages = gp_shape_size(gp->data.dimensions);
    return index < GP_LENGTHS ? &BELIEFS[index] : index >= stages ? &STAGE_BELIEFS[index - stages] : NULL;
}

// Minus the log prior probability of a shape.
static double disbelief(const Fit *fit, const double *shape, double *gradient) {
    double cost = 0, shared = 0, pull = 0;
    for (size_t i = 0; i < whole_shape_size(fit->gp); i++) {
        const Belief *belief = belief_in(fit->gp, i);
        if (!belief)
            continue;
        double off = (shape[i] - fit->expected[i]) / belief->deviation;
        cost += off * off / 2;
        gradient[i] = off / belief->deviation;
    }
    size_t dimensions = fit->gp->data.dimensions, end = GP_LENGTHS + dimensions;
    for (size_t i = GP_LENGTHS; i < end; i++)
        shared += (shape[i] - fit->expected[i]) / (double)dimensions;
    for (size_t i = GP_LENGTHS; i < end; i++) {
        double off = shape[i] - fit->expected[i] - shared, width = OWN_FREEDOM * OWN_DEVIATION * OWN_DEVIATION;
        cost += (OWN_FREEDOM + 1) / 2 * log1p(off * off / width);
        pull -= gradient[i] = (OWN_FREEDOM + 1) * off / (width + off * off);
    }
    pull += shared / (SHARED_DEVIATION * SHARED_DEVIATION);
    for (size_t i = GP_LENGTHS; i < end; i++)
        gradient[i] += pull / (double)dimensions;
    for (size_t i = end; i < end + dimensions; i++) {
        cost += shape[i] * shape[i] / (2 * SLANT_DEVIATION * SLANT_DEVIATION);
        gradient[i] = shape[i] / (SLANT_DEVIATION * SLANT_DEVIATION);
    }
    return cost + shared * shared / (2 * SHARED_DEVIATION * SHARED_DEVIATION);
}

static double fit_value(void *argument, const double *shape) {
    Fit *fit = argument;
    return gp_set_shape(fit->gp, shape) + disbelief(fit, shape, fit->belief_gradient);
}

// The warp leaves the covariances alone, so finite differences are cheap.
static void add_warp_gradient(Gp *gp, const double *shape, const double *weights, double *gradient) {
    const double step = 1e-6;
    size_t count = gp->count;
    Warp warp = gp->warp;
    double costs[3];
    for (int i = 0; i < 3; i++) {
        double offset = exp(shape[GP_OFFSET] + (i == 1) * step), power = shape[GP_POWER] + (i == 2) * step;
        costs[i] = -warp_shape(&warp, offset, power, gp->data.values, count, gp->scratch);
        for (size_t row = 0; row < count; row++)
            costs[i] += weights[row] * (gp->scratch[row] - gp->warped[row]);
    }
    gradient[GP_OFFSET] += (costs[1] - costs[0]) / step;
    gradient[GP_POWER] += (costs[2] - costs[0]) / step;
}

// Overwrites the factor with the inverse of the covariances.
static void fit_gradient(void *argument, const double *shape, double *gradient) {
    Fit *fit = argument;
    Gp *gp = fit->gp;
    size_t count = gp->count, dimensions = gp->data.dimensions;
    memcpy(gradient, fit->belief_gradient, whole_shape_size(gp) * sizeof(double));
    double *weights = gp->whitened, *factors = gp->scratch;
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, count, gp->factor, gp->stride, weights, 1);
    if (!gp->data.unwarped)
        add_warp_gradient(gp, shape, weights, gradient);

    blasint size = count, stride = gp->stride, failure;
    dtrtri_("U", "N", &size, gp->factor, &stride, &failure);
    dlauum_("U", &size, gp->factor, &stride, &failure);
    AUTO_FREE double *sums = NEW_ARRAY(double, 2 * dimensions * KERNEL_LANES);
    KernelGradient by_kernel = {sums, sums + dimensions * KERNEL_LANES};
    double diagonal = 0;
    memset(factors, 0, gp->stride * sizeof(double));
    for (size_t i = 0; i < count; i++) {
        const double *inverse = gp->factor + i * gp->stride;
        for (size_t k = 0; k < i; k++)
            factors[k] = inverse[k] - weights[i] * weights[k];
        factors[i] = (inverse[i] - weights[i] * weights[i]) / 2;
        const double *input = gp->data.inputs + i * dimensions;
        if (gp->data.stages) {
            double *row = gp->scratch + gp->stride;
            kernel_row(&gp->kernel, input, i, row);
            stages_add_gradient(&gp->stages, i, row, kernel_variance(&gp->kernel), gp->noise, factors,
                                gradient + gp_shape_size(dimensions), &gradient[GP_NOISE]);
        }
        diagonal += factors[i];
        factors[i] = 0;
        kernel_add_gradient(&gp->kernel, input, i, factors, &by_kernel);
    }
    gradient[GP_JOINT] += by_kernel.joint + diagonal * gp->kernel.joint;
    gradient[GP_SEPARATE] += by_kernel.separate + diagonal * gp->kernel.separate * (double)dimensions;
    gradient[GP_SHARPNESS] += by_kernel.sharpness;
    gradient[GP_NOISE] += diagonal * gp->noise;
    for (size_t i = 0; i < dimensions * KERNEL_LANES; i++) {
        size_t j = i / KERNEL_LANES;
        gradient[GP_LENGTHS + j] -= 2 * sums[i] + by_kernel.slant[i] * gp->kernel.slant[j];
        gradient[GP_LENGTHS + dimensions + j] += by_kernel.slant[i] * sqrt(gp->kernel.weights[j]);
    }
}

double gp_fit(Gp *gp, const double *expected, double *shape, int steps) {
    size_t count = whole_shape_size(gp);
    AUTO_FREE double *space = NEW_ARRAY(double, 3 * count);
    double *lower = space, *upper = space + count;
    for (size_t i = 0; i < count; i++) {
        const Belief *belief = belief_in(gp, i);
        lower[i] = belief ? belief->lower : expected[i] - 4;
        upper[i] = belief ? belief->upper : expected[i] + 6;
    }
    for (size_t i = GP_LENGTHS + gp->data.dimensions; i < gp_shape_size(gp->data.dimensions); i++) {
        upper[i] = expected[i] == 0 || (double)gp->data.count < SLANT_TRIALS * (double)gp->data.dimensions ? 0 : 30;
        lower[i] = -upper[i];
    }
    lower[GP_NOISE] = fmax(lower[GP_NOISE], log(gp->least_noise));
    Fit fit = {gp, expected, space + 2 * count};
    minimise(&(Minimisation){count, lower, upper, &fit, fit_value, fit_gradient, steps, .tolerance = 0.01}, shape);
    return fit_value(&fit, shape);
}
