#include "algorithms/analysis/bearings.h"

#include <cblas.h>

#include "algorithms/analysis/surface.h"
#include "algorithms/gp/acquisition.h"

enum {
    BEARINGS = 18,   // trials
    AT_BOTTOM = 2,   // of those; one is enough if the bottom then stays where it is
    CONTENDERS = 64, // places that may be the bottom; the first is the likeliest
    PLACES = 128,    // those, and others on the slopes
    MOST_RUNNING_PLACES = 32,
    ROOM = PLACES + MOST_RUNNING_PLACES,
    BOTTOM_DRAWS = 200,
    MOST_SHRINKS = 30,
};
static const double QUIET = 1e-3; // noise with less variance, as a share of the losses', is negligible
// How far above the bottom a place may be: a contender in its own deviations, another in those of the noise.
static const double CONTENDER_RISE = 2, SLOPE_RISE = 8;
static const double LOOK_AHEAD = 5; // trials; one alone seldom moves the bottom, and so seems worth nothing

typedef struct {
    const History *history;
    const Standings *standings;
    Rng *rng;
    Gp *gp;
    size_t axes, count;
    double *units, *input; // a row for each place; scratch
    double means[ROOM], (*covariances)[ROOM];
} Chart;

static double *place_of(const Chart *chart, size_t index) {
    return chart->units + index * chart->axes;
}

static bool fit_surface(const History *history, const Standings *standings, Surface *surface) {
    TrialNumber trials[SURFACE_ROWS];
    size_t axes = history->cube->count;
    size_t count = standings_sample(&(Standings){standings->trials, standings->usable}, SURFACE_ROWS, trials);
    double *inputs = NEW_ARRAY(double, count *axes), *values = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++) {
        encoder_apply_trial(&(Encoder){history->cube}, history, trials[i], inputs + i * axes);
        values[i] = history_losses(history, trials[i])[0];
    }
    return surface_fit(surface, axes, inputs, values, count, SURFACE_WARPED | SURFACE_SMOOTH);
}

static Normal predict(const Chart *chart, const double *unit) {
    Normal belief;
    encoder_apply(&(Encoder){chart->history->cube}, unit, 1, chart->input);
    gp_predict(chart->gp, chart->input, 1, &belief.mean, &belief.deviation);
    return belief;
}

// Gives the position of a valid point about `scale` from `centre`.
static void draw_near(const Chart *chart, const double *centre, double scale, double *unit) {
    const Cube *cube = chart->history->cube;
    for (size_t j = 0; j < cube->count; j++)
        if (isnan(centre[j]) || (cube->axes[j].categorical && rng_uniform(chart->rng) < scale))
            unit[j] = rng_uniform(chart->rng);
        else
            unit[j] = centre[j] + (cube->axes[j].categorical ? 0 : scale * rng_normal(chart->rng));
    cube_decode(cube, unit, unit);
    cube_encode(cube, unit, unit);
}

// Whether the point is open, and the nearest trial did not fail: the surface knows nothing of failures.
static bool is_worth_running(const Chart *chart, const double *unit) {
    const History *history = chart->history;
    const Standings *standings = chart->standings;
    cube_decode(history->cube, unit, chart->input);
    if (!history_is_open(history, chart->input))
        return false;
    if (standings->usable == standings->count)
        return true;
    for (size_t j = 0; j < chart->axes; j++)
        chart->input[j] = 1;
    double nearest = INFINITY;
    for (size_t rank = 0; rank < standings->count; rank++) {
        double gap = scaled_distance(history->cube, chart->input, unit, history_unit(history, standings->trials[rank]));
        if (gap < nearest && rank >= standings->usable)
            return false;
        nearest = fmin(nearest, gap);
    }
    return true;
}

static void find_bottom(Chart *chart) {
    double *bottom = place_of(chart, 0), *other = place_of(chart, 1);
    size_t starts = chart->standings->usable < SURFACE_ROWS ? chart->standings->usable : SURFACE_ROWS;
    chart->means[0] = INFINITY;
    for (size_t i = 0; i < starts + BOTTOM_DRAWS; i++) {
        if (i < starts)
            memcpy(other, history_unit(chart->history, chart->standings->trials[i]), chart->axes * sizeof(double));
        else
            draw_near(chart, bottom, 0.1 * pow(0.05, rng_uniform(chart->rng)), other);
        double mean = predict(chart, other).mean;
        if (mean < chart->means[0] && (i < starts || is_worth_running(chart, other))) {
            chart->means[0] = mean;
            memcpy(bottom, other, chart->axes * sizeof(double));
        }
    }
}

// Each place is drawn ever nearer to the bottom, until it is low enough.
static void scatter_places(Chart *chart) {
    for (size_t i = 1; i < PLACES; i++) {
        double scale = i < CONTENDERS ? 0.3 * pow(0.1, rng_uniform(chart->rng)) : 0.5;
        for (int shrinks = 0; shrinks < MOST_SHRINKS; shrinks++, scale *= 0.85) {
            draw_near(chart, place_of(chart, 0), scale, place_of(chart, i));
            Normal belief = predict(chart, place_of(chart, i));
            chart->means[i] = belief.mean;
            double rise = i < CONTENDERS ? CONTENDER_RISE * belief.deviation : SLOPE_RISE * sqrt(chart->gp->noise);
            if (belief.mean - chart->means[0] < rise)
                break;
        }
    }
    const History *history = chart->history;
    chart->count = PLACES;
    for (size_t i = 0; i < history->running.count && chart->count < ROOM; i++)
        memcpy(place_of(chart, chart->count++), history_unit(history, history->running.items[i]),
               chart->axes * sizeof(double));
}

static void find_covariances(Chart *chart) {
    const Gp *gp = chart->gp;
    AUTO_FREE double *blocks = NEW_ARRAY(double, ROOM * chart->axes);
    AUTO_FREE double *explained = NEW_ARRAY(double, chart->count * gp->stride);
    Kernel among = gp->kernel;
    among.blocks = blocks;
    for (size_t i = 0; i < chart->count; i++) {
        double *row = explained + i * gp->stride;
        encoder_apply(&(Encoder){chart->history->cube}, place_of(chart, i), 1, chart->input);
        kernel_store(&among, i, chart->input);
        kernel_row(&among, chart->input, i + 1, chart->covariances[i]);
        kernel_row(&gp->kernel, chart->input, gp->count, row);
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, gp->count, gp->factor, gp->stride, row, 1);
        for (size_t k = 0; k <= i; k++) {
            chart->covariances[i][k] -= cblas_ddot(gp->count, row, 1, explained + k * gp->stride, 1);
            chart->covariances[k][i] = chart->covariances[i][k];
        }
    }
    // A running trial moves no mean, but it is known how much doubt it will remove.
    for (size_t running = chart->count; running-- > PLACES;) {
        const double *column = chart->covariances[running];
        for (size_t i = 0; i < running; i++)
            cblas_daxpy(running, -column[i] / (column[running] + gp->noise), column, 1, chart->covariances[i], 1);
    }
}

// The knowledge gradient, up to a factor: by how much the least mean is expected to fall after trials at that place.
static double expected_gain(const Chart *chart, size_t place) {
    const double *covariances = chart->covariances[place];
    double deviation = sqrt(covariances[place] + chart->gp->noise / LOOK_AHEAD), gain = 0;
    for (int node = -3; node < 3; node++) {
        double z = node + 0.5, least = 0;
        for (size_t i = 1; i < CONTENDERS; i++) {
            double mean = chart->means[i] - chart->means[0] + z * (covariances[i] - covariances[0]) / deviation;
            least = mean < least ? mean : least;
        }
        gain -= exp(-z * z / 2) * least;
    }
    return gain;
}

// NULL if no place would tell anything.
static const double *find_most_telling(Chart *chart) {
    AUTO_FREE double *covariances = NEW_ARRAY(double, ROOM *ROOM);
    chart->covariances = (double(*)[ROOM])covariances;
    scatter_places(chart);
    find_covariances(chart);
    const double *chosen = NULL;
    double most = 0;
    for (size_t i = 0; i < PLACES; i++) {
        double gain = expected_gain(chart, i);
        if (gain > most && is_worth_running(chart, place_of(chart, i))) {
            chosen = place_of(chart, i);
            most = gain;
        }
    }
    return chosen;
}

bool bearings_choose(const SearchProblem *problem, const History *history, const Standings *standings, Rng *rng,
                     double *unit) {
    size_t taken = history_own_count(history) + problem->repeats, axes = history->cube->count;
    if (!problem->repeats || history->constraint_count || taken >= problem->max_trials ||
        taken + BEARINGS < problem->max_trials)
        return false;
    Surface surface;
    const double *chosen = NULL;
    AUTO_FREE double *units = NEW_ARRAY(double, (ROOM + 1) * axes);
    if (fit_surface(history, standings, &surface) && surface.gp->noise > QUIET) {
        Chart chart = {history, standings, rng, surface.gp, axes, .units = units, .input = units + ROOM * axes};
        find_bottom(&chart);
        bool last = taken + AT_BOTTOM >= problem->max_trials;
        chosen = last && is_worth_running(&chart, units) ? units : find_most_telling(&chart);
    }
    surface_free(&surface);
    if (chosen)
        memcpy(unit, chosen, axes * sizeof(double));
    return chosen;
}
