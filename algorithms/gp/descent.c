#include "algorithms/gp/descent.h"

#include "algorithms/gp/model.h"

enum { RECENT = 15, FIRST_SIDESTEP = 3 }; // trials since the edit
static const double FIRST_EXPLORATION = 1.25, LAST_EXPLORATION = 0.5;
// Shares of an axis.
static const double LAST_REACH = 0.15; // from the best trial
static const double UNMOVED = 0.03, SIDESTEP = 0.15;
static const double MOST_OVERHANG = 0.2; // the kernel caps distances, so trials further out put kinks in the model
// To expect, as logarithms of variances. The inputs' own terms would carry the old region's lessons too far.
static const double SEPARATE = -4, NOISE = -13;

bool descent_edit_is_recent(const History *history) {
    return history->edited_at && history->trials.count < history->edited_at + RECENT;
}

static bool has_moved(const History *history, size_t axis, double position) {
    for (size_t trial = history->edited_at; trial < history->trials.count; trial++)
        if (fabs(history_unit(history, (TrialNumber)trial)[axis] - position) > UNMOVED)
            return true;
    return false;
}

// What was best for a parameter before the edit may no longer be, but the model is sure of it. So those that no trial
// has moved since are moved together.
static bool sidestep(const History *history, const double *best, double *unit) {
    const Cube *cube = history->cube;
    bool moves = false;
    for (size_t j = 0; j < cube->count; j++) {
        const Axis *axis = &cube->axes[j];
        unit[j] = best[j];
        if (axis->categorical || axis->levels == 1 || isnan(best[j]) || has_moved(history, j, best[j]))
            continue;
        unit[j] += copysign(fmax(SIDESTEP, 1 / axis->levels), 0.5 - best[j]);
        moves = true;
    }
    AUTO_FREE double *point = NEW_ARRAY(double, cube->count);
    cube_decode(cube, unit, point);
    return moves && history_is_open(history, point);
}

static bool lies_far_outside(const History *history, TrialNumber trial) {
    const double *overhang = history->trials.items[trial].overhang;
    for (size_t j = 0; overhang && j < history->cube->count; j++)
        if (!history->cube->axes[j].categorical && fabs(overhang[j]) > MOST_OVERHANG)
            return true;
    return false;
}

static size_t choose_trials(const History *history, const Standings *standings, TrialNumber *trials) {
    size_t count = standings_sample(standings, MODEL_TRIALS, trials), kept = 1;
    for (size_t i = 1; i < count; i++)
        if (!lies_far_outside(history, trials[i]))
            trials[kept++] = trials[i];
    return kept;
}

static bool fit_smoothly(Model *model) {
    AUTO_FREE double *expected = model_expected_shape(&model->encoder);
    AUTO_FREE double *shapes = model_blank_shapes(model->history, &model->encoder);
    expected[GP_SEPARATE] = SEPARATE;
    expected[GP_NOISE] = NOISE;
    model->outputs[0].gp->kernel.smooth = true;
    return model_fit(model, expected, shapes, FIT_ONWARD);
}

bool descent_choose(const History *history, const Standings *standings, Encoder encoder, Rng *rng, double *unit) {
    if (!descent_edit_is_recent(history))
        return false;
    const Cube *cube = history->cube;
    size_t turn = history->trials.count - history->edited_at;
    const double *best = history_unit(history, standings->trials[0]);
    bool improved = (size_t)standings->trials[0] >= history->edited_at;
    if (improved && turn >= FIRST_SIDESTEP && sidestep(history, best, unit))
        return true;

    double progress = (double)turn / (RECENT - 1);
    AUTO_FREE double *lower = NEW_ARRAY(double, 2 * cube->count);
    double *upper = lower + cube->count;
    for (size_t j = 0; j < cube->count; j++) {
        double reach = fmax(pow(LAST_REACH, progress), 1.5 / cube->axes[j].levels);
        bool whole = !improved || cube->axes[j].categorical || isnan(best[j]);
        lower[j] = whole ? 0 : fmax(best[j] - reach, 0);
        upper[j] = whole ? 1 : fmin(best[j] + reach, 1);
    }
    TrialNumber trials[MODEL_TRIALS];
    Model model = model_make(history, encoder, trials, choose_trials(history, standings, trials));
    Aim aim = {GOAL_IMPROVEMENT, FIRST_EXPLORATION * pow(LAST_EXPLORATION / FIRST_EXPLORATION, progress), NULL, lower,
               upper};
    bool chosen = fit_smoothly(&model) && model_choose(&model, aim, rng, unit);
    model_free(&model);
    return chosen;
}
