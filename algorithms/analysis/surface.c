#include "algorithms/analysis/surface.h"

#include <cblas.h>
#include <float.h>

#include "algorithms/gp/acquisition.h"
#include "algorithms/numerics.h"
#include "algorithms/ranking.h"

enum { LEADING_ROWS = 24, FIT_STEPS = 40 };
static const double LENGTH = 0.5;                        // expected, times the root of the number of axes
static const double STRAIGHTNESS = 1e4;                  // a warp whose spread is this many times too wide is a line
static const double NOISY_START = -2, QUIET_START = -16; // logarithms of the noise's variance

void surface_place(const Cube *cube, const Evaluation *run, double *input) {
    AUTO_FREE double *unit = NEW_ARRAY(double, cube->count);
    cube_encode(cube, run->point, unit);
    for (size_t j = 0; run->overhang && j < cube->count; j++)
        unit[j] += run->overhang[j];
    encoder_apply(&(Encoder){cube}, unit, 1, input);
}

size_t surface_choose_rows(const double *losses, const bool *wanted, size_t count, size_t *rows) {
    AUTO_FREE Ranked *ranked = NEW_ARRAY(Ranked, count);
    AUTO_FREE bool *taken = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (Ranked){losses[i], (int64_t)i};
    qsort(ranked, count, sizeof *ranked, ranked_compare);
    size_t chosen = 0, written = 0;
    for (size_t rank = 0; rank < count && chosen < SURFACE_ROWS / 2; rank++)
        if (rank < LEADING_ROWS || (wanted && wanted[ranked[rank].id])) {
            taken[ranked[rank].id] = true;
            chosen++;
        }
    for (size_t i = 0, credit = 0; i < count; i++) {
        if (!taken[i] && (credit += SURFACE_ROWS - chosen) >= count - chosen) {
            credit -= count - chosen;
            taken[i] = true;
        }
        if (taken[i])
            rows[written++] = i;
    }
    return written;
}

static double *expected_shape(size_t axes) {
    double *expected = NEW_ARRAY(double, gp_shape_size(axes));
    gp_expect_shape(expected);
    for (size_t j = 0; j < axes; j++)
        expected[GP_LENGTHS + j] = log(LENGTH * sqrt((double)axes));
    return expected;
}

bool surface_fit(Surface *surface, size_t axes, double *inputs, double *values, size_t count, unsigned traits) {
    numerics_prepare();
    size_t size = gp_shape_size(axes);
    AUTO_FREE double *expected = expected_shape(axes);
    Gp *gp = gp_new((GpData){count, axes, inputs, values}, 1);
    gp->kernel.smooth = traits & SURFACE_SMOOTH;
    if (!(traits & SURFACE_WARPED))
        gp->warp.spread = fmin(STRAIGHTNESS * gp->warp.spread, DBL_MAX);
    *surface = (Surface){gp, inputs, values, memory_copy(expected, size * sizeof(double))};
    surface->cost = gp_fit(gp, expected, surface->shape, FIT_STEPS);
    // Noise and fine detail are rival explanations, and a fit does not find its way from one to the other.
    AUTO_FREE double *noisy = memory_copy(expected, size * sizeof(double));
    noisy[GP_NOISE] = NOISY_START;
    double cost = gp_fit(gp, expected, noisy, FIT_STEPS);
    if (cost < surface->cost) {
        surface->cost = cost;
        memcpy(surface->shape, noisy, size * sizeof(double));
    }
    return isfinite(surface->cost) && isfinite(gp_set_shape(gp, surface->shape));
}

void surface_free(Surface *surface) {
    gp_free(surface->gp);
    free(surface->inputs);
    free(surface->values);
    free(surface->shape);
}

double surface_odds_against_quiet(Surface *surface) {
    size_t axes = surface->gp->data.dimensions;
    AUTO_FREE double *expected = expected_shape(axes);
    AUTO_FREE double *quiet = memory_copy(surface->shape, gp_shape_size(axes) * sizeof(double));
    // So far down, the noise has no pull on the fit, and stays there.
    expected[GP_NOISE] = quiet[GP_NOISE] = QUIET_START;
    double cost = gp_fit(surface->gp, expected, quiet, FIT_STEPS);
    gp_set_shape(surface->gp, surface->shape);
    return quiet[GP_NOISE] > surface->shape[GP_NOISE] - 2 ? INFINITY : cost - surface->cost;
}

Normal surface_difference(Surface *surface, const double *from, const double *to) {
    Gp *gp = surface->gp;
    size_t count = gp->count;
    double *first = gp->scratch, *second = first + gp->stride;
    kernel_store(&gp->kernel, count, to);
    kernel_row(&gp->kernel, from, count + 1, first);
    kernel_row(&gp->kernel, to, count, second);
    double variance = 2 * (kernel_variance(&gp->kernel) - first[count]);
    cblas_daxpy(count, -1, second, 1, first, 1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, gp->factor, gp->stride, first, 1);
    return (Normal){cblas_ddot(count, first, 1, gp->whitened, 1),
                    sqrt(fmax(variance - cblas_ddot(count, first, 1, first, 1), DBL_EPSILON))};
}

double surface_unwarp_difference(const Surface *surface, double at, double difference) {
    return warp_invert(&surface->gp->warp, at + difference) - warp_invert(&surface->gp->warp, at);
}
