#include "algorithms/gp/survey.h"

#include "algorithms/gp/model.h"

static const double PROBES_PER_AXIS = 30; // in the first survey
static const double FEWEST_PER_AXIS = 2;  // that a model needs
static const double RECENT_PER_AXIS = 16; // that a model sees
// The probes' deviation from the centre, as a share of an axis.
static const double WIDEST = 0.22;
static const double NARROWEST = 0.003;
static const double LINGER = 2;      // a power; above 1, it leaves more probes for the wide part
static const double NO_DOUBT = 1e-3; // makes the lower bound the prediction itself

// What sets a trend apart from the usual model: logarithms, added to the expected shape.
static const double LONGER = 1.5;
static const double NOISIER = 6;
static const double LESS_WARPED = 4;

static double *expect_trend(const Encoder *encoder) {
    size_t axes = encoder->cube->count;
    double *shape = model_expected_shape(encoder), *lengths = shape + GP_LENGTHS, *slant = lengths + axes;
    shape[GP_NOISE] += NOISIER;
    shape[GP_OFFSET] += LESS_WARPED;
    shape[GP_POWER] = 1;
    for (size_t j = 0; j < axes; j++) {
        lengths[j] += LONGER;
        slant[j] = 0;
    }
    return shape;
}

static int compare_numbers(const void *a, const void *b) {
    TrialNumber first = *(const TrialNumber *)a, second = *(const TrialNumber *)b;
    return (first > second) - (first < second);
}

static bool find_centre(const History *history, const Standings *standings, const TrialNumber *probes, size_t count,
                        Rng *rng, double *centre) {
    size_t axes = history->cube->count, finished = 0, usable = 0;
    TrialNumber trials[MODEL_TRIALS];
    for (size_t i = 0; count > 0 && i < standings->count; i++)
        if (bsearch(&standings->trials[i], probes, count, sizeof *probes, compare_numbers)) {
            trials[finished++] = standings->trials[i];
            usable += i < standings->usable;
        }
    if ((double)usable < fmin(FEWEST_PER_AXIS * (double)axes, MODEL_TRIALS / 2.0))
        return false;
    Encoder encoder = {history->cube};
    Model model = model_make(history, encoder, trials, finished);
    AUTO_FREE double *expected = expect_trend(&encoder);
    AUTO_FREE double *shapes = model_blank_shapes(history, &encoder);
    // A bound cannot be multiplied by the chances of the constraints and of a crash.
    bool alone = history->constraint_count == 0 && usable == finished;
    Aim aim = {alone ? GOAL_BOUND : GOAL_IMPROVEMENT, alone ? NO_DOUBT : 1};
    bool found = model_fit(&model, expected, shapes, FIT_ONWARD) && model_choose(&model, aim, rng, centre);
    model_free(&model);
    return found;
}

static void scatter(const Cube *cube, double deviation, Rng *rng, double *unit) {
    for (size_t j = 0; j < cube->count; j++)
        if (isnan(unit[j]) || (cube->axes[j].categorical && rng_uniform(rng) < deviation))
            unit[j] = rng_uniform(rng);
        else if (!cube->axes[j].categorical)
            unit[j] = position_reflect(unit[j] + deviation * rng_normal(rng));
}

void survey_choose(const History *history, const Standings *standings, const TrialNumber *probes, size_t probe_count,
                   Rng *rng, double *unit) {
    const Cube *cube = history->cube;
    size_t length = (size_t)PROBES_PER_AXIS * cube->count, done = probe_count;
    for (; done >= length; length *= 2)
        done -= length;
    size_t recent = (size_t)fmin((double)done, fmin(MODEL_TRIALS, RECENT_PER_AXIS * (double)cube->count));
    if (!find_centre(history, standings, recent ? probes + probe_count - recent : NULL, recent, rng, unit))
        memcpy(unit, history_unit(history, standings->trials[0]), cube->count * sizeof(double));
    scatter(cube, WIDEST * pow(NARROWEST / WIDEST, pow((double)done / (double)length, LINGER)), rng, unit);
}
