#include "algorithms/gp/model.h"

static const double LENGTH = 0.3;        // expected, times the root of the number of axes
static const double CATEGORY_LENGTH = 2; // as a multiple of that
static const double SLANT = 0.2;         // to start from: at 0 its gradient vanishes
static const double GUIDE_TRUST = 0.8;   // how far the guide's length scales replace the usual ones
static const double SPACING = 0.03;      // from running trials, on one axis; divided by the square of the axes' number
// A strong warp magnifies gains at each objective's best end, and so would draw every trial to the ends of a front.
static const double FRONT_MILDNESS = 50;
static const double GUIDE_LENGTH = 0.5;
enum {
    ONWARD_STEPS = 10,
    FRESH_STEPS = 25,
    LEADERS = 5,
    MOST_CONSTRAINT_MODELS = 4, // the last stands for all further constraints
    MOST_RUNNING = 48, // stand-ins for running trials; with more of them, proposals are rough and so spread out
    MOST_CRASHED = 48,
};

static size_t constraint_models(const History *history) {
    return history->constraint_count < MOST_CONSTRAINT_MODELS ? history->constraint_count : MOST_CONSTRAINT_MODELS;
}

static size_t output_count(const History *history) {
    return history->objective_count + constraint_models(history) + 1;
}

size_t model_shape_size(const Encoder *encoder) {
    return gp_shape_size(encoder_width(encoder));
}

size_t model_shapes_size(const History *history, const Encoder *encoder) {
    return output_count(history) * model_shape_size(encoder);
}

double *model_expected_shape(const Encoder *encoder) {
    const Cube *cube = encoder->cube;
    double *shape = NEW_ARRAY(double, model_shape_size(encoder));
    double *lengths = shape + GP_LENGTHS, *slant = lengths + encoder_width(encoder);
    gp_expect_shape(shape);
    Rng rng = rng_stream(0, 0);
    for (size_t j = 0; j < cube->count; j++) {
        bool categorical = cube->axes[j].categorical;
        lengths[j] = log(LENGTH * sqrt((double)cube->count) * (categorical ? CATEGORY_LENGTH : 1));
        if (encoder->guide)
            lengths[j] += GUIDE_TRUST * (-log(encoder->guide->kernel.weights[j]) / 2 - lengths[j]);
        slant[j] = categorical ? 0 : SLANT * rng_normal(&rng);
    }
    if (encoder->guide)
        lengths[cube->count] = log(GUIDE_LENGTH);
    return shape;
}

double *model_blank_shapes(const History *history, const Encoder *encoder) {
    double *shapes = NEW_ARRAY(double, model_shapes_size(history, encoder));
    for (size_t i = 0; i < model_shapes_size(history, encoder); i++)
        shapes[i] = NAN;
    return shapes;
}

double *model_lengths(const Cube *cube, const double *shape) {
    double *lengths = NEW_ARRAY(double, cube->count);
    for (size_t j = 0; j < cube->count; j++)
        lengths[j] = exp(shape[GP_LENGTHS + j]);
    return lengths;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

// An infinite violation becomes the most extreme finite one, on its own side of 0.
static void read_violations(const Model *model, size_t constraint, double *values) {
    const History *history = model->history;
    size_t end = constraint + 1 == MOST_CONSTRAINT_MODELS ? history->constraint_count : constraint + 1;
    double widest = 0;
    for (size_t i = 0; i < model->usable; i++) {
        values[i] = -INFINITY;
        for (size_t k = constraint; k < end; k++)
            values[i] = fmax(values[i], history_violations(history, model->trials[i])[k]);
        if (isfinite(values[i]))
            widest = fmax(widest, fabs(values[i]));
    }
    for (size_t i = 0; i < model->usable; i++)
        if (isinf(values[i]))
            values[i] = copysign(widest > 0 ? widest : 1, values[i]);
}

static Output make_output(const Model *model, size_t index) {
    const History *history = model->history;
    double *values = NEW_ARRAY(double, model->count);
    GpData data = {model->usable, encoder_width(&model->encoder), model->inputs, values};
    if (index < history->objective_count) {
        for (size_t i = 0; i < model->usable; i++)
            values[i] = history_losses(history, model->trials[i])[index];
        size_t stand_ins =
            smaller(history->running.count, MOST_RUNNING) + smaller(model->count - model->usable, MOST_CRASHED);
        Gp *gp = gp_new(data, stand_ins);
        if (history->objective_count > 1)
            gp->warp.spread *= FRONT_MILDNESS;
        return (Output){gp, values};
    }
    if (index + 1 < model->output_count) {
        read_violations(model, index - history->objective_count, values);
        return (Output){gp_new(data, 0), values};
    }
    for (size_t i = model->usable; i < model->count; i++)
        values[i] = 1;
    data.count = model->count;
    return (Output){model->usable < model->count ? gp_new(data, 0) : NULL, values};
}

Model model_make(const History *history, Encoder encoder, const TrialNumber *trials, size_t count) {
    size_t axes = history->cube->count;
    Model model = {history,
                   encoder,
                   trials,
                   count,
                   .inputs = NEW_ARRAY(double, count *encoder_width(&encoder)),
                   .output_count = output_count(history)};
    AUTO_FREE double *units = NEW_ARRAY(double, count *axes);
    for (size_t i = 0; i < count; i++) {
        history_place(history, trials[i], units + i * axes);
        model.usable += history_has_losses(history, trials[i]);
    }
    encoder_apply(&encoder, units, count, model.inputs);
    model.outputs = NEW_ARRAY(Output, model.output_count);
    for (size_t i = 0; i < model.output_count; i++)
        model.outputs[i] = make_output(&model, i);
    return model;
}

void model_free(Model *model) {
    for (size_t i = 0; i < model->output_count; i++) {
        gp_free(model->outputs[i].gp);
        free(model->outputs[i].values);
    }
    free(model->outputs);
    free(model->inputs);
}

static bool fit_output(Gp *gp, const double *expected, double *shape, size_t size, FitEffort effort) {
    double cost = INFINITY;
    if (!isnan(shape[0]))
        cost = effort == FIT_NONE ? gp_set_shape(gp, shape) : gp_fit(gp, expected, shape, ONWARD_STEPS);
    if (isfinite(cost) && effort != FIT_THOROUGH)
        return true;
    AUTO_FREE double *fresh = memory_copy(expected, size * sizeof(double));
    double fresh_cost = gp_fit(gp, expected, fresh, FRESH_STEPS);
    if (fresh_cost < cost) {
        memcpy(shape, fresh, size * sizeof(double));
        return true;
    }
    return isfinite(cost) && isfinite(gp_set_shape(gp, shape));
}

bool model_fit(Model *model, const double *expected, double *shapes, FitEffort effort) {
    size_t size = model_shape_size(&model->encoder);
    for (size_t i = 0; i < model->output_count; i++)
        if (model->outputs[i].gp && !fit_output(model->outputs[i].gp, expected, shapes + i * size, size, effort))
            return false;
    return true;
}

// The best predicted value at a feasible trial: with noise, the best observed one is partly luck.
static double value_to_beat(const Model *model) {
    const History *history = model->history;
    const Gp *gp = model->outputs[0].gp;
    AUTO_FREE double *means = NEW_ARRAY(double, model->usable);
    gp_predict(model->outputs[0].gp, gp->data.inputs, model->usable, means, NULL);
    // What a trial outside the space reached may be out of reach, so the nearest place inside stands for it.
    AUTO_FREE double *input = NEW_ARRAY(double, gp->data.dimensions);
    for (size_t i = 0; i < model->usable; i++)
        if (history->trials.items[model->trials[i]].overhang) {
            encoder_apply(&model->encoder, history_unit(history, model->trials[i]), 1, input);
            gp_predict(model->outputs[0].gp, input, 1, &means[i], NULL);
        }
    double best = INFINITY;
    for (size_t i = 0; i < model->usable && history_violation(history, model->trials[i]) == 0; i++)
        best = fmin(best, means[i]);
    return best;
}

// Neither a running trial nor a crashed one has a value, but neither place should look unexplored.
static void add_stand_ins(const Model *model, const TrialNumber *running, size_t running_count, Goal *goal) {
    const History *history = model->history;
    size_t width = encoder_width(&model->encoder);
    for (size_t i = model->usable; i < smaller(model->count, model->usable + MOST_CRASHED); i++)
        gp_add_stand_in(goal->gp, model->inputs + i * width, goal->threshold);
    AUTO_FREE double *input = NEW_ARRAY(double, width);
    bool alone = history->objective_count == 1 && history->constraint_count == 0;
    for (size_t i = 0; i < running_count; i++) {
        encoder_apply(&model->encoder, history_unit(history, running[i]), 1, input);
        goal->threshold = fmin(goal->threshold, gp_add_stand_in(goal->gp, input, alone ? -INFINITY : goal->threshold));
    }
}

static size_t list_goals(const Model *model, Aim aim, const TrialNumber *running, size_t running_count, Goal *goals) {
    const History *history = model->history;
    size_t count = 0;
    for (size_t i = 0; i < model->output_count; i++) {
        Gp *gp = model->outputs[i].gp;
        if (!gp)
            continue;
        if (i >= history->objective_count) {
            double limit = warp_apply(&gp->warp, 0);
            if (i + 1 == model->output_count)
                limit = (limit + warp_apply(&gp->warp, 1)) / 2;
            goals[count++] = (Goal){gp, GOAL_CHANCE, limit, 1, gp->noise};
        } else if (history_violation(history, model->trials[0]) == 0) {
            double threshold = aim.target     ? warp_apply(&gp->warp, aim.target[i])
                               : aim.observed ? warp_apply(&gp->warp, model->outputs[i].values[0])
                                              : value_to_beat(model);
            goals[count] = (Goal){gp, aim.kind, threshold, aim.doubt, aim.observed ? gp->noise : 0};
            add_stand_ins(model, running, running_count, &goals[count++]);
        }
    }
    return count;
}

bool model_choose(Model *model, Aim aim, Rng *rng, double *unit) {
    const History *history = model->history;
    size_t running_count = smaller(history->running.count, MOST_RUNNING);
    const TrialNumber *running = running_count ? history->running.items + history->running.count - running_count : NULL;
    AUTO_FREE Goal *goals = NEW_ARRAY(Goal, model->output_count);
    size_t axes = history->cube->count;
    AUTO_FREE double *lengths = NEW_ARRAY(double, 3 * axes);
    double *zeros = lengths + axes, *ones = zeros + axes;
    for (size_t j = 0; j < axes; j++) {
        lengths[j] = 1 / sqrt(model->outputs[0].gp->kernel.weights[j]);
        ones[j] = 1;
    }
    Acquisition acquisition = {.history = history,
                               .encoder = model->encoder,
                               .goals = goals,
                               .goal_count = list_goals(model, aim, running, running_count, goals),
                               .lower = aim.lower ?: zeros,
                               .upper = aim.upper ?: ones,
                               .lengths = lengths,
                               .leaders = model->trials,
                               .leader_count = smaller(model->usable, LEADERS),
                               .avoided = running,
                               .avoided_count = running_count,
                               .rough = history->running.count > MOST_RUNNING};
    if (!acquisition_maximise(&acquisition, rng, unit))
        return false;
    double spacing = SPACING / pow((double)axes, 2);
    if (acquisition_crowding(&acquisition, unit, spacing) == 0)
        return true;
    // Twice as far, or this trial would in its turn keep the next one from the best place, and so on for ever.
    acquisition.spacing = 2 * spacing;
    return acquisition_maximise(&acquisition, rng, unit);
}
