#include "algorithms/gp/survey.h"

#include <gsl/gsl_statistics_double.h>

static const double PROBES_PER_AXIS = 36; // in the first survey
// How many of the latest probes the trend is fitted to.
static const double FEWEST_PER_AXIS = 2.5;
static const double SPAN = 1.7; // their deviation is at most this many times the present one
static const double MOST_RECENT = 1000;
static const double SPARE = 1.2; // times the fewest, since some are still running
// The probes' deviation from the centre, as a share of an axis.
static const double WIDEST = 0.22;
static const double NARROWEST = 0.003;
static const double LINGER = 1.5;  // a power; above 1, it leaves more probes for the wide part
static const double ALIKE = 4;     // how strongly each axis's curvature is held to the common one
static const double LONGEST = 0.7; // step from the probes' mean, in their deviations
enum { SWEEPS = 8 };

// A term of the trend: its value at each probe, less their mean, and its fitted factor.
typedef struct {
    double *values;
    double factor;
} Term;

static int compare_numbers(const void *a, const void *b) {
    TrialNumber first = *(const TrialNumber *)a, second = *(const TrialNumber *)b;
    return (first > second) - (first < second);
}

// Returns the mean that it took off. A NaN becomes 0.
static double centre_values(double *values, size_t count) {
    double sum = 0, known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i])) {
            sum += values[i];
            known++;
        }
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? 0 : values[i] - sum / known;
    return sum / known;
}

// One step of ridge regression by coordinate descent.
static void refit(Term *term, double shrinkage, double *residuals, size_t count) {
    double squares = 0, product = 0;
    for (size_t i = 0; i < count; i++) {
        squares += term->values[i] * term->values[i];
        product += term->values[i] * residuals[i];
    }
    double factor = squares > 0 ? (product / squares + term->factor) / (1 + shrinkage) : 0;
    for (size_t i = 0; i < count; i++)
        residuals[i] -= (factor - term->factor) * term->values[i];
    term->factor = factor;
}

// Spaced roughly as a bowl's values are under scattered probes: evenly, with a long tail of bad ones.
static double score_of_rank(size_t rank, size_t count) {
    double share = ((double)rank + 0.5) / (double)count;
    return 4 * share - log1p(-share);
}

// Fits a parabola along each ordered axis, and moves `centre` towards their lowest points. It fits the probes' ranks,
// which puts crashes, violations and huge losses in their place. `trials` are best first.
static void descend_trend(const History *history, const TrialNumber *trials, size_t count, double *centre) {
    size_t axes = history->cube->count, term_count = 2 * axes + 1;
    AUTO_FREE double *residuals = NEW_ARRAY(double, count *(term_count + 1));
    AUTO_FREE Term *slopes = NEW_ARRAY(Term, term_count);
    Term *curves = slopes + axes, *common = curves + axes;
    for (size_t k = 0; k < term_count; k++)
        slopes[k].values = residuals + (k + 1) * count;
    for (size_t j = 0; j < axes; j++) {
        if (history->cube->axes[j].categorical)
            continue;
        for (size_t i = 0; i < count; i++)
            slopes[j].values[i] = history_unit(history, trials[i])[j];
        centre[j] = centre_values(slopes[j].values, count);
        for (size_t i = 0; i < count; i++)
            common->values[i] += curves[j].values[i] = slopes[j].values[i] * slopes[j].values[i];
        centre_values(curves[j].values, count);
    }
    centre_values(common->values, count);
    for (size_t i = 0; i < count; i++)
        residuals[i] = score_of_rank(i, count);
    centre_values(residuals, count);

    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        refit(common, 0, residuals, count);
        for (size_t j = 0; j < axes; j++) {
            refit(&slopes[j], 0, residuals, count);
            refit(&curves[j], ALIKE, residuals, count);
        }
    }
    for (size_t j = 0; j < axes; j++) {
        double reach = LONGEST * gsl_stats_sd_m(slopes[j].values, 1, count, 0);
        double step = -slopes[j].factor / (2 * fmax(common->factor + curves[j].factor, 1e-9));
        centre[j] += fmax(-reach, fmin(step, reach));
    }
}

static double fewest_probes(const Cube *cube) {
    return fmin(FEWEST_PER_AXIS * (double)cube->count, MOST_RECENT / 2);
}

static void find_centre(const History *history, const Standings *standings, const TrialNumber *probes, size_t count,
                        double *centre) {
    size_t axes = history->cube->count, finished = 0;
    AUTO_FREE TrialNumber *trials = NEW_ARRAY(TrialNumber, count + 1);
    for (size_t i = 0; count > 0 && i < standings->count; i++)
        if (bsearch(&standings->trials[i], probes, count, sizeof *probes, compare_numbers))
            trials[finished++] = standings->trials[i];
    bool enough = (double)finished >= fewest_probes(history->cube);
    memcpy(centre, history_unit(history, enough ? trials[0] : standings->trials[0]), axes * sizeof(double));
    if (enough)
        descend_trend(history, trials, finished, centre);
}

static void scatter(const Cube *cube, double deviation, Rng *rng, double *unit) {
    for (size_t j = 0; j < cube->count; j++)
        if (isnan(unit[j]) || (cube->axes[j].categorical && rng_uniform(rng) < deviation))
            unit[j] = rng_uniform(rng);
        else if (!cube->axes[j].categorical)
            unit[j] = position_reflect(unit[j] + deviation * rng_normal(rng));
}

static double deviation_at(size_t probe, size_t length) {
    return WIDEST * pow(NARROWEST / WIDEST, pow((double)probe / (double)length, LINGER));
}

void survey_choose(const History *history, const Standings *standings, const TrialNumber *probes, size_t probe_count,
                   Rng *rng, double *unit) {
    const Cube *cube = history->cube;
    size_t length = (size_t)PROBES_PER_AXIS * cube->count, done = probe_count;
    for (; done >= length; length *= 2)
        done -= length;
    double deviation = deviation_at(done, length), fewest = fewest_probes(cube);
    size_t recent = 0;
    while (recent < done && (double)recent < MOST_RECENT &&
           ((double)recent < SPARE * fewest || deviation_at(done - recent, length) < SPAN * deviation))
        recent++;
    find_centre(history, standings, recent ? probes + probe_count - recent : NULL, recent, unit);
    scatter(cube, deviation, rng, unit);
}
