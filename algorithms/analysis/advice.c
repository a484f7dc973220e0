#include "algorithms/analysis/advice.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_statistics_double.h>

#include "algorithms/analysis/surface.h"
#include "algorithms/ranking.h"

enum {
    FEWEST_RUNS = 10,
    MOST_AXES = 64, // with more, the model's rows are too few to say anything
    LEADERS = 5,
    LEAST_CROWD = 3,
    MOST_TERMS = 12, // of one parameter's effect
    FEWEST_FOR_TREND = 15,
    OPENING = 10, // runs
};
// Shares of an axis, from its end: where the best runs crowd, where the very best lies, and the last stretch.
static const double CROWDED_END = 0.25, BEST_END = 0.15, LAST_STRETCH = 0.06;
// In deviations of the model's belief: that the loss falls over the crowded end, and over the last stretch.
static const double END_CERTAINTY = 2.5, STRETCH_CERTAINTY = 1;
// Effects are in deviations of the warped losses.
static const double LEAST_GAIN = 0.03, IDLE_EFFECT = 0.05, MOST_IDLE_EFFECT = 0.7;
static const double LEAST_NOISE = 0.02; // likewise
static const double NOISE_EVIDENCE = 2; // log odds against a model with a hundredth of the noise's variance
static const double NOISE_REACH = 2.83; // two deviations of the difference of two runs
// Gains are shares of how far the best run is ahead of the first ones, or else of the best loss's own size.
static const double CLEAR_GAIN = 0.05, NO_GAIN = 0.005, NO_PREDICTED_GAIN = 0.01, NO_RELATIVE_GAIN = 0.02,
                    VANISHING_GAIN = 5e-4;
static const double IMPROVING_WINDOW = 0.25, PLATEAU_WINDOW = 0.35; // shares of the runs

typedef struct {
    Cube cube;
    ARRAY(Evaluation) runs; // those with a loss
    ARRAY(Ranked) leaders;  // the eligible ones among them, best first; of several runs of a point, only the best
    Surface surface;
    bool fitted;
    double good; // the model's warped value at the best run
} Analysis;

static const Evaluation *leader(const Analysis *analysis, size_t rank) {
    return &analysis->runs.items[analysis->leaders.items[rank].id];
}

static void list_runs(Analysis *analysis, const Evaluation *runs, size_t count) {
    for (const Evaluation *run = runs; run < runs + count; run++) {
        if (isfinite(run->loss) && run->eligible)
            array_push(&analysis->leaders, {run->loss, (int64_t)analysis->runs.count});
        if (isfinite(run->loss))
            array_push(&analysis->runs, *run);
    }
    if (!analysis->leaders.count)
        return;
    qsort(analysis->leaders.items, analysis->leaders.count, sizeof(Ranked), ranked_compare);
    size_t kept = 0;
    for (size_t rank = 0; rank < analysis->leaders.count && kept < LEADERS; rank++) {
        size_t same = 0;
        while (same < kept && leader(analysis, same)->key != leader(analysis, rank)->key)
            same++;
        if (same == kept)
            analysis->leaders.items[kept++] = analysis->leaders.items[rank];
    }
    analysis->leaders.count = kept;
}

static bool fit(Analysis *analysis) {
    size_t axes = analysis->cube.count;
    AUTO_FREE double *losses = NEW_ARRAY(double, analysis->runs.count);
    for (size_t i = 0; i < analysis->runs.count; i++)
        losses[i] = analysis->runs.items[i].loss;
    size_t rows[SURFACE_ROWS], count = surface_choose_rows(losses, NULL, analysis->runs.count, rows);
    double *inputs = NEW_ARRAY(double, count *axes), *values = NEW_ARRAY(double, count), best[MOST_AXES];
    for (size_t i = 0; i < count; i++) {
        surface_place(&analysis->cube, &analysis->runs.items[rows[i]], inputs + i * axes);
        values[i] = losses[rows[i]];
    }
    if (!surface_fit(&analysis->surface, axes, inputs, values, count, SURFACE_WARPED))
        return false;
    surface_place(&analysis->cube, leader(analysis, 0), best);
    gp_predict(analysis->surface.gp, best, 1, &analysis->good, NULL);
    return true;
}

// How much lower the loss is at `end` than `depth` inside it, with the other parameters as in the best run.
static Normal fall_towards(Analysis *analysis, size_t axis, double end, double depth) {
    double inner[MOST_AXES], outer[MOST_AXES];
    surface_place(&analysis->cube, leader(analysis, 0), inner);
    memcpy(outer, inner, analysis->cube.count * sizeof(double));
    inner[axis] = end + (end > 0.5 ? -depth : depth);
    outer[axis] = end;
    return surface_difference(&analysis->surface, inner, outer);
}

static void find_bound(Analysis *analysis, size_t index, bool upper, Advice *advice) {
    const Axis *axis = &analysis->cube.axes[index];
    double end = axis_encode(axis, axis_decode(axis, upper)), level = 1 / axis->levels;
    BoundAdvice found = {index, upper, axis_decode(axis, upper), .leaders = analysis->leaders.count};
    for (size_t rank = 0; rank < found.leaders; rank++) {
        const Evaluation *run = leader(analysis, rank);
        double depth = isnan(run->point[index]) ? 1 : fabs(axis_encode(axis, run->point[index]) - end);
        if (rank == 0 && depth > BEST_END)
            return;
        found.crowd += depth <= CROWDED_END;
    }
    Normal fall = fall_towards(analysis, index, end, fmax(CROWDED_END, level));
    Normal last = fall_towards(analysis, index, end, fmax(LAST_STRETCH, level));
    found.gain = surface_unwarp_difference(&analysis->surface, analysis->good, fall.mean);
    if (found.crowd >= LEAST_CROWD && fall.mean > fmax(LEAST_GAIN, END_CERTAINTY * fall.deviation) &&
        last.mean > STRETCH_CERTAINTY * last.deviation)
        array_push(&advice->bounds, found);
}

// The terms in which a parameter's effect is written: a constant, then a line and a bow, or one for each category.
static size_t term_count(const Axis *axis) {
    return axis->categorical ? (size_t)axis->levels : axis->levels == 2 ? 2 : 3;
}

static double term_at(const Axis *axis, size_t term, double input) {
    if (term == 0)
        return 1;
    if (axis->categorical)
        return floor(input) == (double)term;
    return term == 1 ? input - 0.5 : (input - 0.5) * (input - 0.5);
}

// The largest difference between two of the parameter's values, with the deviation of the least certain one.
static Normal widest_effect(const Axis *axis, const gsl_vector *sizes, const gsl_matrix *covariances) {
    size_t places = axis->categorical ? (size_t)axis->levels : (size_t)fmin(axis->levels, 5);
    double inputs[MOST_TERMS], margin = 0.5 / axis->levels;
    for (size_t i = 0; i < places; i++)
        inputs[i] = axis->categorical ? (double)i : margin + (1 - 2 * margin) * (double)i / (double)(places - 1);
    Normal widest = {0};
    for (size_t pair = 0; pair < places * places; pair++) {
        double gaps[MOST_TERMS], mean = 0, variance = 0;
        for (size_t term = 0; term < sizes->size; term++) {
            gaps[term] = term_at(axis, term, inputs[pair / places]) - term_at(axis, term, inputs[pair % places]);
            mean += gaps[term] * gsl_vector_get(sizes, term);
        }
        for (size_t i = 0; i < sizes->size; i++)
            for (size_t k = 0; k < sizes->size; k++)
                variance += gaps[i] * gaps[k] * gsl_matrix_get(covariances, i, k);
        widest = (Normal){fmax(widest.mean, mean), fmax(widest.deviation, sqrt(fmax(variance, 0)))};
    }
    return widest;
}

// A model that has written a parameter off is sure that it does nothing, on however little evidence. So the effect is
// measured afresh, by least squares on what the model leaves unexplained. False if the runs do not vary it enough.
static bool measure_leftover(const Analysis *analysis, size_t index, Normal *effect) {
    const Gp *gp = analysis->surface.gp;
    const Axis *axis = &analysis->cube.axes[index];
    size_t terms = term_count(axis), count = gp->count;
    double columns[MOST_TERMS][SURFACE_ROWS], products[MOST_TERMS * MOST_TERMS], sizes[MOST_TERMS];
    for (size_t term = 0; term < terms; term++) {
        for (size_t i = 0; i < count; i++)
            columns[term][i] = term_at(axis, term, gp->data.inputs[i * gp->data.dimensions + index]);
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, gp->factor, gp->stride, columns[term],
                    1);
        sizes[term] = cblas_ddot(count, columns[term], 1, gp->whitened, 1);
        for (size_t other = 0; other <= term; other++)
            products[term * terms + other] = cblas_ddot(count, columns[term], 1, columns[other], 1);
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(products, terms, terms);
    gsl_vector_view vector = gsl_vector_view_array(sizes, terms);
    if (gsl_linalg_cholesky_decomp1(&matrix.matrix) != 0)
        return false;
    gsl_linalg_cholesky_svx(&matrix.matrix, &vector.vector);
    gsl_linalg_cholesky_invert(&matrix.matrix);
    *effect = widest_effect(axis, &vector.vector, &matrix.matrix);
    return true;
}

// Whether a model without the parameter explains the runs as well, and leaves no room for an effect of it.
static void find_irrelevance(Analysis *analysis, size_t index, Advice *advice) {
    Surface *surface = &analysis->surface;
    size_t size = gp_shape_size(analysis->cube.count);
    AUTO_FREE double *without = memory_copy(surface->shape, size * sizeof(double));
    without[GP_LENGTHS + index] = INFINITY;
    double with_cost = gp_set_shape(surface->gp, surface->shape), cost = gp_set_shape(surface->gp, without);
    Normal effect;
    if (cost < with_cost + 1 && measure_leftover(analysis, index, &effect) &&
        effect.mean < fmax(IDLE_EFFECT, 2.5 * effect.deviation) &&
        effect.mean + 2 * effect.deviation < MOST_IDLE_EFFECT)
        array_push(&advice->irrelevant,
                   {index, surface_unwarp_difference(surface, analysis->good, effect.mean + 2 * effect.deviation)});
    gp_set_shape(surface->gp, surface->shape);
}

// Whether the parameter is active in every run, and its value does not decide whether another is.
static bool stands_alone(const Analysis *analysis, size_t index) {
    const Space *space = analysis->cube.space;
    double point[MOST_AXES];
    array_each (run, &analysis->runs) {
        if (isnan(run->point[index]))
            return false;
        memcpy(point, run->point, space->count * sizeof(double));
        point[index] = leader(analysis, 0)->point[index];
        for (size_t other = 0; analysis->cube.conditional && other < space->count; other++)
            if (space_is_active(space, point, other) == (bool)isnan(point[other]))
                return false;
    }
    return true;
}

static bool was_exceeded(const Analysis *analysis, size_t index, bool upper) {
    array_each (run, &analysis->runs)
        if (run->overhang && (upper ? run->overhang[index] > 0 : run->overhang[index] < 0))
            return true;
    return false;
}

static void advise_on_parameters(Analysis *analysis, Advice *advice) {
    for (size_t index = 0; index < analysis->cube.count; index++) {
        const Axis *axis = &analysis->cube.axes[index];
        // A bound that runs have exceeded was drawn in on purpose.
        for (int upper = 0; upper < 2; upper++)
            if (!axis->categorical && axis->levels > 2 && !was_exceeded(analysis, index, upper))
                find_bound(analysis, index, upper, advice);
        if (axis->levels > 1 && term_count(axis) <= MOST_TERMS && stands_alone(analysis, index))
            find_irrelevance(analysis, index, advice);
    }
}

// The deviation among the runs of the leading points; NaN unless they have two repeats between them.
static double measured_noise(const Analysis *analysis) {
    double squares = 0, freedom = 0;
    AUTO_FREE double *losses = NEW_ARRAY(double, analysis->runs.count);
    for (size_t rank = 0; rank < analysis->leaders.count; rank++) {
        size_t count = 0;
        array_each (run, &analysis->runs)
            if (run->key == leader(analysis, rank)->key)
                losses[count++] = run->loss;
        squares += gsl_stats_tss(losses, 1, count);
        freedom += (double)count - 1;
    }
    return freedom >= 2 ? sqrt(squares / freedom) : NAN;
}

// 0 unless the runs cannot be explained without it.
static double modelled_noise(Analysis *analysis) {
    Surface *surface = &analysis->surface;
    double deviation = sqrt(surface->gp->noise);
    if (deviation < LEAST_NOISE || surface_odds_against_quiet(surface) < NOISE_EVIDENCE)
        return 0;
    return surface_unwarp_difference(surface, analysis->good, deviation);
}

static double predicted_loss(const Analysis *analysis, const Evaluation *run) {
    double input[MOST_AXES], mean;
    surface_place(&analysis->cube, run, input);
    gp_predict(analysis->surface.gp, input, 1, &mean, NULL);
    return warp_invert(&analysis->surface.gp->warp, mean);
}

// `before` is INFINITY if no earlier run is eligible.
static Trend trend_over(const Analysis *analysis, double share, bool predicted) {
    Trend trend = {TREND_UNCLEAR, (size_t)ceil(share * (double)analysis->runs.count), INFINITY, INFINITY};
    for (size_t i = 0; i < analysis->runs.count; i++) {
        const Evaluation *run = &analysis->runs.items[i];
        if (run->eligible)
            trend.after = fmin(trend.after, predicted ? predicted_loss(analysis, run) : run->loss);
        if (i + trend.window < analysis->runs.count)
            trend.before = trend.after;
    }
    return trend;
}

// With noise, a new best may be luck and a real gain may go unseen, so the model has to agree.
static Trend find_trend(const Analysis *analysis, double noise) {
    double opening[OPENING];
    for (size_t i = 0; i < OPENING; i++)
        opening[i] = analysis->runs.items[i].loss;
    double progress = fabs(gsl_stats_select(opening, 1, OPENING, OPENING / 3) - leader(analysis, 0)->loss);
    bool predicted = noise > 0 && analysis->fitted;
    Trend seen = trend_over(analysis, IMPROVING_WINDOW, false),
          believed = trend_over(analysis, IMPROVING_WINDOW, predicted);
    double gain = fmin(seen.before - seen.after, believed.before - believed.after);
    if (isfinite(gain) && gain > fmax(CLEAR_GAIN * progress, noise / 2)) {
        seen.kind = TREND_IMPROVING;
        return seen;
    }
    seen = trend_over(analysis, PLATEAU_WINDOW, false);
    believed = trend_over(analysis, PLATEAU_WINDOW, predicted);
    double negligible = fmax(VANISHING_GAIN * progress, fmin(NO_GAIN * progress, NO_RELATIVE_GAIN * fabs(seen.after)));
    if (seen.window >= OPENING && seen.before - seen.after <= fmax(negligible, NOISE_REACH * noise) &&
        believed.before - believed.after <= (predicted ? NO_PREDICTED_GAIN * progress : INFINITY))
        seen.kind = TREND_PLATEAU;
    return seen;
}

static void advise_on_results(Analysis *analysis, Advice *advice) {
    analysis->fitted = analysis->cube.count <= MOST_AXES && fit(analysis);
    if (analysis->fitted)
        advise_on_parameters(analysis, advice);
    NoiseAdvice noise = {measured_noise(analysis), leader(analysis, 1)->loss - leader(analysis, 0)->loss, true};
    if (isnan(noise.deviation))
        noise = (NoiseAdvice){analysis->fitted ? modelled_noise(analysis) : 0, noise.lead, false};
    if (noise.lead < NOISE_REACH * noise.deviation)
        advice->noise = noise;
    if (analysis->runs.count >= FEWEST_FOR_TREND)
        advice->trend = find_trend(analysis, noise.deviation);
}

Advice advice_make(const Space *space, const Evaluation *runs, size_t count, bool ranked) {
    Analysis analysis = {cube_make(space)};
    list_runs(&analysis, runs, count);
    Advice advice = {analysis.runs.count, .failing = advice_failing_region(space, runs, count)};
    if (ranked && space->count && analysis.runs.count >= FEWEST_RUNS && analysis.leaders.count >= LEAST_CROWD)
        advise_on_results(&analysis, &advice);
    surface_free(&analysis.surface);
    array_free(&analysis.runs);
    array_free(&analysis.leaders);
    cube_free(&analysis.cube);
    return advice;
}

void advice_free(Advice *advice) {
    array_free(&advice->bounds);
    array_free(&advice->irrelevant);
}
