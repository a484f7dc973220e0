// A parameter's share is its total effect (Sobol's index): how much of the objective's variance over the whole space
// comes from changing it alone. That is measured on a Gaussian process rather than on the trials, which an optimiser
// crowds into one corner, so that every parameter seems to go along with good results.
//
// An early stop is a cliff in the losses that follows whatever tipped the stopper's verdict. So the step is one more
// input of the process, and the shares are measured at the last step.
#include "algorithms/importance.h"

#include <float.h>
#include <gsl/gsl_statistics_double.h>

#include "algorithms/gp/acquisition.h"
#include "algorithms/numerics.h"

enum { FEWEST_TRIALS = 4, MOST_CONSIDERED = 4000, MOST_ROWS = 200, WIDE_ROWS = 12, FIT_STEPS = 40, MOST_PROBES = 1024 };
enum { UNCERTAINTY_PROBES = 256 };

static const double WARP_MILDNESS = 1000;
// As a share of the variance. Without it, a fit would give up the whole space to match the digits around the optimum.
static const double LEAST_NOISE = 5e-5;

// Rough counts of operations, which shrink the rows, the fits and the probes in a space of very many parameters.
static const double FIT_BUDGET = 4e6, REFIT_BUDGET = 2e5, PROBE_BUDGET = 1e8;

// The shares are unsure if a fit that is nearly as probable moves this much of them; if this much of the variance is
// the process's own uncertainty; or if so few trials make up the variance.
static const double NEARLY_AS_PROBABLE = 3, MOST_MOVED = 0.15, MOST_UNCERTAINTY = 0.18, FEWEST_WITNESSES = 2.2;

typedef struct {
    Encoder encoder;
    size_t axes, width, rows; // an input is the axes and, if trials were stopped, the step
    double first_step, last_step;
    double *inputs, *values;
    double worst;
    Gp *gp;
} Surrogate;

static void encode(const Surrogate *surrogate, const double *point, double step, double *input) {
    AUTO_FREE double *unit = NEW_ARRAY(double, surrogate->axes);
    cube_encode(surrogate->encoder.cube, point, unit);
    encoder_apply(&surrogate->encoder, unit, 1, input);
    if (surrogate->width > surrogate->axes)
        input[surrogate->axes] =
            log1p(step - surrogate->first_step) / log1p(surrogate->last_step - surrogate->first_step);
}

static double distance(const double *a, const double *b, size_t axes) {
    double sum = 0;
    for (size_t i = 0; i < axes; i++)
        sum += fmin(1, (a[i] - b[i]) * (a[i] - b[i]));
    return sum;
}

// Takes each time the trial that is furthest from those taken. In a long history the early trials, which lie furthest
// apart, are all considered, and the later ones ever more sparsely.
static void choose_rows(Surrogate *surrogate, const ImportanceTrials *trials) {
    size_t count = trials->count, width = surrogate->width, considered = fmin(count, MOST_CONSIDERED);
    AUTO_FREE double *inputs = NEW_ARRAY(double, considered *(width + 2));
    double *values = inputs + considered * width, *gaps = values + considered;
    for (size_t i = 0; i < considered; i++) {
        size_t trial = i + (size_t)((count - considered) * pow((double)i / considered, 4));
        encode(surrogate, trials->points + trial * surrogate->axes, trials->steps ? trials->steps[trial] : 0,
               inputs + i * width);
        values[i] = isfinite(trials->losses[trial]) ? trials->losses[trial] : surrogate->worst;
        gaps[i] = INFINITY;
    }
    for (size_t row = 0; row < surrogate->rows; row++) {
        size_t taken = gsl_stats_max_index(gaps, 1, considered);
        memcpy(surrogate->inputs + row * width, inputs + taken * width, width * sizeof(double));
        surrogate->values[row] = values[taken];
        for (size_t i = 0; i < considered; i++)
            gaps[i] = i == taken ? -1 : fmin(gaps[i], distance(inputs + i * width, inputs + taken * width, width));
    }
}

static void make_process(Surrogate *surrogate) {
    surrogate->gp = gp_new((GpData){surrogate->rows, surrogate->width, surrogate->inputs, surrogate->values}, 0);
    surrogate->gp->least_noise = LEAST_NOISE;
    // Left alone, the warp would magnify the tiny differences around an optimum. The first rows lie far apart, so they
    // show the scale of the whole space, even if most of it is as good as the optimum. The worst may have diverged.
    size_t count = fmin(surrogate->rows, WIDE_ROWS);
    double wide[WIDE_ROWS];
    memcpy(wide, surrogate->values, count * sizeof(double));
    Warp *warp = &surrogate->gp->warp;
    warp->spread =
        fmin(WARP_MILDNESS * fmax(warp->spread, gsl_stats_select(wide, 1, count, count - 2) - warp->least), DBL_MAX);
}

// Starts from the guess that the parameter `lead` alone matters, or that all do alike if it is not one. Returns minus
// the log probability of the fit.
static double fit(Surrogate *surrogate, size_t lead, double *shape) {
    size_t size = gp_shape_size(surrogate->width);
    AUTO_FREE double *expected = NEW_ARRAY(double, size);
    gp_expect_shape(expected);
    for (size_t i = GP_LENGTHS; i < GP_LENGTHS + surrogate->width; i++)
        expected[i] = log(1.2 * sqrt(surrogate->width));
    memcpy(shape, expected, size * sizeof(double));
    for (size_t axis = 0; lead < surrogate->axes && axis < surrogate->axes; axis++)
        shape[GP_LENGTHS + axis] += axis == lead ? -1.5 : 2;
    return gp_fit(surrogate->gp, expected, shape, FIT_STEPS);
}

// A probe is a random point, followed by one copy per parameter in which only that one is drawn again. Its losses are
// scaled by the worst one's distance from the best, which they do not pass.
static void probe(const Surrogate *surrogate, Rng *rng, double *losses) {
    size_t axes = surrogate->axes, width = surrogate->width;
    AUTO_FREE double *inputs = NEW_ARRAY(double, (axes + 3) * width);
    double *origin = inputs + (axes + 1) * width, *point = origin + axes;
    for (size_t i = 0; i < axes; i++)
        origin[i] = rng_uniform(rng);
    for (size_t copy = 0; copy <= axes; copy++) {
        memcpy(point, origin, axes * sizeof(double));
        if (copy > 0)
            point[copy - 1] = rng_uniform(rng);
        cube_decode(surrogate->encoder.cube, point, point);
        encode(surrogate, point, surrogate->last_step, inputs + copy * width);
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

// Whether the process is unsure of its predictions, by the measure of how much they vary over the space.
static bool is_uncertain(const Surrogate *surrogate) {
    AUTO_FREE double *inputs = NEW_ARRAY(double, (UNCERTAINTY_PROBES + 1) * surrogate->width);
    double *point = inputs + UNCERTAINTY_PROBES * surrogate->width, means[UNCERTAINTY_PROBES],
           deviations[UNCERTAINTY_PROBES];
    Rng rng = rng_stream(0, 1);
    for (size_t i = 0; i < UNCERTAINTY_PROBES; i++) {
        cube_sample(surrogate->encoder.cube, &rng, point);
        encode(surrogate, point, surrogate->last_step, inputs + i * surrogate->width);
    }
    gp_predict(surrogate->gp, inputs, UNCERTAINTY_PROBES, means, deviations);
    return gsl_stats_tss_m(deviations, 1, UNCERTAINTY_PROBES, 0) >
           MOST_UNCERTAINTY * gsl_stats_tss(means, 1, UNCERTAINTY_PROBES);
}

// One or two bad trials differ from the rest in every parameter, so they cannot tell which made them bad.
static bool has_few_witnesses(const Surrogate *surrogate) {
    const Gp *gp = surrogate->gp;
    AUTO_FREE double *copy = memory_copy(gp->warped, gp->count * sizeof(double));
    double median = gsl_stats_median(copy, 1, gp->count), squares = 0, fourths = 0;
    for (size_t i = 0; i < gp->count; i++) {
        squares += pow(copy[i] - median, 2);
        fourths += pow(copy[i] - median, 4);
    }
    return squares * squares < FEWEST_WITNESSES * fourths;
}

// Few trials can have several explanations, of which a fit finds the one nearest to its start. So there are several
// fits, and the shares are their mean by probability.
static Importance weigh_fits(Surrogate *surrogate, double *shares) {
    size_t axes = surrogate->axes, size = gp_shape_size(surrogate->width);
    size_t fits = 1 + (size_t)fmin(axes, REFIT_BUDGET / pow(surrogate->rows, 2) / surrogate->width), best = 0;
    AUTO_FREE double *costs = NEW_ARRAY(double, fits *(1 + size + axes));
    double *shapes = costs + fits, *found = shapes + fits * size, total = 0;
    for (size_t i = 0; i < fits; i++) {
        costs[i] = fit(surrogate, i ? i - 1 : axes, shapes + i * size);
        best = costs[i] < costs[best] ? i : best;
    }
    memset(shares, 0, axes * sizeof(double));
    for (size_t i = 0; i < fits; i++) {
        if (!(costs[i] < costs[best] + NEARLY_AS_PROBABLE) ||
            !isfinite(gp_set_shape(surrogate->gp, shapes + i * size)) || !measure(surrogate, found + i * axes)) {
            found[i * axes] = NAN;
            continue;
        }
        total += exp(costs[best] - costs[i]);
        for (size_t axis = 0; axis < axes; axis++)
            shares[axis] += exp(costs[best] - costs[i]) * found[i * axes + axis];
    }
    if (total == 0)
        return IMPORTANCE_UNKNOWN;
    for (size_t axis = 0; axis < axes; axis++)
        shares[axis] /= total;
    bool disputed = false;
    for (const double *other = found; other < found + fits * axes; other += axes) {
        double moved = 0;
        for (size_t axis = 0; axis < axes; axis++)
            moved += fabs(other[axis] - shares[axis]) / 2;
        disputed |= moved > MOST_MOVED;
    }
    gp_set_shape(surrogate->gp, shapes + best * size);
    return axes > 1 && (disputed || has_few_witnesses(surrogate) || is_uncertain(surrogate)) ? IMPORTANCE_UNSURE
                                                                                             : IMPORTANCE_SOUND;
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

Importance importance_estimate(const Space *space, const ImportanceTrials *trials, double *shares) {
    Surrogate surrogate = {.axes = space->count, .worst = worst_loss(trials->losses, trials->count)};
    if (trials->count < FEWEST_TRIALS || space->count == 0 || !isfinite(surrogate.worst))
        return IMPORTANCE_UNKNOWN;
    numerics_prepare();
    if (trials->steps)
        gsl_stats_minmax(&surrogate.first_step, &surrogate.last_step, trials->steps, 1, trials->count);
    surrogate.width = space->count + (surrogate.first_step < surrogate.last_step);
    surrogate.rows = fmin(fmin(trials->count, MOST_ROWS), fmax(FEWEST_TRIALS, sqrt(FIT_BUDGET / surrogate.width)));
    AUTO_FREE double *data = NEW_ARRAY(double, surrogate.rows *(surrogate.width + 1));
    Cube cube = cube_make(space);
    surrogate.encoder.cube = &cube;
    surrogate.values = data;
    surrogate.inputs = data + surrogate.rows;
    choose_rows(&surrogate, trials);
    make_process(&surrogate);
    bool differ = isfinite(worst_loss(surrogate.values, surrogate.rows));
    Importance importance = differ ? weigh_fits(&surrogate, shares) : IMPORTANCE_UNKNOWN;
    gp_free(surrogate.gp);
    cube_free(&cube);
    return importance;
}
