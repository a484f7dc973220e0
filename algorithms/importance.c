// A parameter's share is its total effect (Sobol's index): how much of the objective's variance over the whole space
// comes from changing it alone. That is measured on a Gaussian process rather than on the trials, which an optimiser
// crowds into one corner, so that every parameter seems to go along with good results.
#include "algorithms/importance.h"

#include <float.h>
#include <gsl/gsl_statistics_double.h>

#include "algorithms/gp/acquisition.h"
#include "algorithms/numerics.h"

enum { FEWEST_TRIALS = 4, MOST_CONSIDERED = 4000, MOST_ROWS = 200, WIDE_ROWS = 12, FIT_STEPS = 40, MOST_PROBES = 1024 };

static const double WARP_MILDNESS = 1000;

// Rough counts of operations, which shrink the rows and the probes in a space of very many parameters.
static const double FIT_BUDGET = 4e6, PROBE_BUDGET = 1e8;

typedef struct {
    Encoder encoder;
    size_t axes, rows;
    double *inputs, *values;
    double worst;
    Gp *gp;
} Surrogate;

static void encode(const Surrogate *surrogate, const double *point, double *input) {
    AUTO_FREE double *unit = NEW_ARRAY(double, surrogate->axes);
    cube_encode(surrogate->encoder.cube, point, unit);
    encoder_apply(&surrogate->encoder, unit, 1, input);
}

static double distance(const double *a, const double *b, size_t axes) {
    double sum = 0;
    for (size_t i = 0; i < axes; i++)
        sum += fmin(1, (a[i] - b[i]) * (a[i] - b[i]));
    return sum;
}

// Takes each time the trial that is furthest from those taken. In a long history the early trials, which lie furthest
// apart, are all considered, and the later ones ever more sparsely.
static void choose_rows(Surrogate *surrogate, const double *points, const double *losses, size_t count) {
    size_t axes = surrogate->axes, considered = fmin(count, MOST_CONSIDERED);
    AUTO_FREE double *inputs = NEW_ARRAY(double, considered *(axes + 2));
    double *values = inputs + considered * axes, *gaps = values + considered;
    for (size_t i = 0; i < considered; i++) {
        size_t trial = i + (size_t)((count - considered) * pow((double)i / considered, 4));
        encode(surrogate, points + trial * axes, inputs + i * axes);
        values[i] = isfinite(losses[trial]) ? losses[trial] : surrogate->worst;
        gaps[i] = INFINITY;
    }
    for (size_t row = 0; row < surrogate->rows; row++) {
        size_t taken = gsl_stats_max_index(gaps, 1, considered);
        memcpy(surrogate->inputs + row * axes, inputs + taken * axes, axes * sizeof(double));
        surrogate->values[row] = values[taken];
        for (size_t i = 0; i < considered; i++)
            gaps[i] = i == taken ? -1 : fmin(gaps[i], distance(inputs + i * axes, inputs + taken * axes, axes));
    }
}

static bool fit(Surrogate *surrogate) {
    size_t size = gp_shape_size(surrogate->axes);
    AUTO_FREE double *expected = NEW_ARRAY(double, size);
    gp_expect_shape(expected);
    for (size_t i = GP_LENGTHS; i < GP_LENGTHS + surrogate->axes; i++)
        expected[i] = log(1.2 * sqrt(surrogate->axes));
    AUTO_FREE double *shape = memory_copy(expected, size * sizeof(double));
    surrogate->gp = gp_new((GpData){surrogate->rows, surrogate->axes, surrogate->inputs, surrogate->values}, 0);
    // Left alone, the warp would magnify the tiny differences around an optimum. The first rows lie far apart, so they
    // show the scale of the whole space.
    Warp *warp = &surrogate->gp->warp, wide = warp_measure(surrogate->values, fmin(surrogate->rows, WIDE_ROWS));
    warp->spread = fmin(WARP_MILDNESS * fmax(warp->spread, wide.spread + wide.least - warp->least), DBL_MAX);
    return isfinite(gp_fit(surrogate->gp, expected, shape, FIT_STEPS));
}

// A probe is a random point, followed by one copy per parameter in which only that one is drawn again. Its losses are
// scaled by the worst one's distance from the best, which they do not pass.
static void probe(const Surrogate *surrogate, Rng *rng, double *losses) {
    size_t axes = surrogate->axes;
    AUTO_FREE double *inputs = NEW_ARRAY(double, (axes + 3) * axes);
    double *origin = inputs + (axes + 1) * axes, *point = origin + axes;
    for (size_t i = 0; i < axes; i++)
        origin[i] = rng_uniform(rng);
    for (size_t copy = 0; copy <= axes; copy++) {
        memcpy(point, origin, axes * sizeof(double));
        if (copy > 0)
            point[copy - 1] = rng_uniform(rng);
        cube_decode(surrogate->encoder.cube, point, point);
        encode(surrogate, point, inputs + copy * axes);
    }
    gp_predict(surrogate->gp, inputs, axes + 1, losses, NULL);
    const Warp *warp = &surrogate->gp->warp;
    for (size_t copy = 0; copy <= axes; copy++)
        losses[copy] =
            fmin(1, (warp_invert(warp, losses[copy]) / 2 - warp->least / 2) / (surrogate->worst / 2 - warp->least / 2));
}

// Losses far beyond the bulk are cut off: otherwise a rare divergence would be all that the shares describe.
static double outlier_fence(const double *losses, size_t count) {
    AUTO_FREE double *copy = memory_copy(losses, count * sizeof(double));
    double low = gsl_stats_select(copy, 1, count, count / 10), high = gsl_stats_select(copy, 1, count, count * 9 / 10);
    return high + 2 * (high - low);
}

static bool measure(const Surrogate *surrogate, double *shares) {
    size_t axes = surrogate->axes, width = axes + 1;
    size_t probes = fmin(MOST_PROBES, fmax(8, PROBE_BUDGET / (width * axes * surrogate->rows)));
    AUTO_FREE double *losses = NEW_ARRAY(double, probes *width);
    Rng rng = rng_stream(0, 0);
    for (size_t i = 0; i < probes; i++)
        probe(surrogate, &rng, losses + i * width);
    double fence = outlier_fence(losses, probes * width), total = 0;
    for (size_t axis = 0; axis < axes; axis++) {
        shares[axis] = 0;
        for (const double *row = losses; row < losses + probes * width; row += width)
            shares[axis] += pow(fmin(row[1 + axis], fence) - fmin(row[0], fence), 2);
        total += shares[axis];
    }
    for (size_t axis = 0; axis < axes; axis++)
        shares[axis] /= total;
    return total > 0 && isfinite(total);
}

// What a bad outcome counts as. NaN if the losses do not differ.
static double worst_loss(const double *losses, size_t count) {
    double least = INFINITY, most = -INFINITY;
    size_t finite = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(losses[i])) {
            least = fmin(least, losses[i]);
            most = fmax(most, losses[i]);
            finite++;
        }
    return least < most ? most : finite > 0 && finite < count ? most + fabs(most) + 1 : NAN;
}

bool importance_estimate(const Space *space, const double *points, const double *losses, size_t count, double *shares) {
    double worst = worst_loss(losses, count);
    if (count < FEWEST_TRIALS || space->count == 0 || !isfinite(worst))
        return false;
    numerics_prepare();
    Cube cube = cube_make(space);
    size_t rows = fmin(fmin(count, MOST_ROWS), sqrt(FIT_BUDGET / space->count));
    AUTO_FREE double *data = NEW_ARRAY(double, rows *(space->count + 1));
    Surrogate surrogate = {{&cube}, space->count, rows, data + rows, data, worst};
    choose_rows(&surrogate, points, losses, count);
    bool told = isfinite(worst_loss(surrogate.values, rows)) && fit(&surrogate) && measure(&surrogate, shares);
    gp_free(surrogate.gp);
    cube_free(&cube);
    return told;
}
