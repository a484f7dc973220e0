#include "algorithms/gp/local.h"

#include <gsl/gsl_statistics_double.h>

#include "algorithms/gp/model.h"

static const double NEIGHBOURS = 12;
static const double NEIGHBOURS_PER_AXIS = 4;
static const double LOCAL_EXPLORATION = 0.7;
static const double RIVAL_REACH = 0.25; // keeps a rival out of the better valleys, which look unexplored to it

// The median distance of the trials from the centre, in length scales.
static double radius_of(const Landscape *landscape, const double *centre, const TrialNumber *trials, size_t count) {
    const History *history = landscape->history;
    AUTO_FREE double *squares = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++)
        squares[i] = scaled_distance(history->cube, landscape->lengths, centre, history_unit(history, trials[i]));
    return fmax(sqrt(gsl_stats_median(squares, 1, count)), 1e-12);
}

bool local_choose(const Landscape *landscape, size_t rank, Rng *rng, double *unit) {
    const History *history = landscape->history;
    const Cube *cube = history->cube;
    // At this scale, a related problem only misleads. A local model is fitted afresh each time, so it stays small.
    Encoder encoder = {cube, .horizon = landscape->horizon, .ends_only = true};
    Standings rest = {landscape->standings->trials + rank, landscape->standings->count - rank};
    const double *centre = history_unit(history, rest.trials[0]);
    size_t most = (size_t)fmin(MODEL_TRIALS, NEIGHBOURS + NEIGHBOURS_PER_AXIS * (double)cube->count);
    TrialNumber trials[MODEL_TRIALS];
    size_t count = standings_near(&rest, history, centre, landscape->lengths, most, trials);
    double radius = radius_of(landscape, centre, trials, count);

    AUTO_FREE double *expected = model_expected_shape(&encoder);
    AUTO_FREE double *lower = NEW_ARRAY(double, 2 * cube->count);
    double *upper = lower + cube->count;
    for (size_t j = 0; j < cube->count; j++) {
        const Axis *axis = &cube->axes[j];
        double length = radius * landscape->lengths[j], reach = length / sqrt((double)cube->count);
        reach = fmax(rank > 0 ? fmin(reach, RIVAL_REACH) : reach, 1.5 / axis->levels);
        bool whole = axis->categorical || isnan(centre[j]);
        lower[j] = whole ? 0 : fmax(centre[j] - reach, 0);
        upper[j] = whole ? 1 : fmin(centre[j] + reach, 1);
        expected[GP_LENGTHS + j] = log(length);
    }
    Model model = model_make(history, encoder, trials, count);
    AUTO_FREE double *shapes = model_blank_shapes(history, &encoder);
    Aim aim = {GOAL_IMPROVEMENT, LOCAL_EXPLORATION, landscape->standings->target, lower, upper};
    bool chosen = model_fit(&model, expected, shapes, FIT_ONWARD) && model_choose(&model, aim, rng, unit);
    model_free(&model);
    return chosen;
}
