#include "algorithms/gp/model.h"

#include "algorithms/gp/classifier.h"
#include "algorithms/note.h"

static const double LENGTH = 0.3;        // expected, times the root of the number of axes
static const double CATEGORY_LENGTH = 2; // as a multiple of that
static const double SLANT = 0.2;         // to start from: at 0 its gradient vanishes
static const double GUIDE_TRUST = 0.8;   // how far the guide's length scales replace the usual ones
static const double SPACING = 0.03;      // from running trials, on one axis; divided by the square of the axes' number
static const double GUIDE_LENGTH = 0.5;
static const double THRIFT_FADING = 0.75;
static const double ENDLESS_THRIFT = 0.6; // the power of the cost, where no budget says how far the search has got
static const double MARGIN_GROWTH = 16;
static const double WIDEST_MARGIN = 2.2;
static const double SHORT_SHARE = 0.2; // of its length: a trial that was stopped by then was cut short
static const double FAIR_CHANCE = 0.3; // a trial that is this likely to become the best is worth going on with
enum {
    STAGED_TRIALS = 72,
    LATEST_TRIALS = 16,
    CLASSIFIER_STEPS = 5,
    GUIDED_GLANCE = 64, // places, the best of which stands for the next trial of a sampler that learns
    BLIND_GLANCE = 4,   // and of one that does not
    ONWARD_STEPS = 10,
    FRESH_STEPS = 25,
    LEADERS = 5,
    GLANCE = 32, // places that a proposal looks at while very many trials run
};

static size_t constraint_models(const History *history) {
    return history->constraint_count < MOST_CONSTRAINT_MODELS ? history->constraint_count : MOST_CONSTRAINT_MODELS;
}

static size_t crash_output(const History *history) {
    return history->objective_count + constraint_models(history);
}

static size_t output_count(const History *history, const Encoder *encoder) {
    return crash_output(history) + (encoder->horizon ? 2 : 1);
}

size_t model_most_trials(const History *history) {
    return history_has_stages(history) && history->stopped_count ? STAGED_TRIALS : MODEL_TRIALS;
}

size_t model_shape_size(const Encoder *encoder) {
    return gp_shape_size(encoder_width(encoder)) + (encoder->horizon ? STAGE_SHAPE_SIZE : 0);
}

size_t model_shapes_size(const History *history, const Encoder *encoder) {
    return output_count(history, encoder) * model_shape_size(encoder);
}

double *model_expected_shape(const Encoder *encoder) {
    const Cube *cube = encoder->cube;
    double *shape = NEW_ARRAY(double, model_shape_size(encoder));
    double *lengths = shape + GP_LENGTHS, *slant = lengths + encoder_width(encoder);
    gp_expect_shape(shape);
    if (encoder->horizon)
        gp_expect_stages(slant + encoder_width(encoder));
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

const double *model_read_note(const History *history, TrialNumber trial, size_t size, double *shapes) {
    const double *note = note_read(history, trial, NOTE_FIT, NOTED_SHAPES + size);
    for (size_t i = 0; note && i < size; i++)
        shapes[i] = note[NOTED_SHAPES + i] == NOTE_BLANK ? NAN : note[NOTED_SHAPES + i];
    return note;
}

static Output make_output(const Evidence *evidence, size_t index) {
    const History *history = evidence->history;
    if (index < history->objective_count)
        return output_of_objective(evidence, index);
    if (index < crash_output(history))
        return output_of_constraint(evidence, index - history->objective_count);
    return index == crash_output(history) ? output_of_crashes(evidence) : output_of_cost(evidence);
}

Model model_make_around(const History *history, Encoder encoder, const TrialNumber *trials, size_t count,
                        TrialNumber running) {
    Model model = {history,
                   encoder,
                   trials,
                   count,
                   .running_count = smaller(history->running.count, MOST_RUNNING),
                   .output_count = output_count(history, &encoder)};
    for (size_t i = 0; i < count; i++)
        model.usable += history_has_losses(history, trials[i]);
    bool missing = running != NO_TRIAL;
    for (size_t i = 0; i < model.running_count; i++) {
        model.running[i] = history->running.items[history->running.count - model.running_count + i];
        missing &= model.running[i] != running;
    }
    if (missing)
        model.running[0] = running;
    Evidence evidence = {history, &encoder, trials, count, model.usable, model.running, model.running_count};
    model.outputs = NEW_ARRAY(Output, model.output_count);
    for (size_t i = 0; i < model.output_count; i++)
        model.outputs[i] = make_output(&evidence, i);
    return model;
}

Model model_make(const History *history, Encoder encoder, const TrialNumber *trials, size_t count) {
    return model_make_around(history, encoder, trials, count, NO_TRIAL);
}

void model_free(Model *model) {
    for (size_t i = 0; i < model->output_count; i++)
        output_free(&model->outputs[i]);
    free(model->outputs);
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

// Log costs and the edges of failing regions are smoother than losses, and mostly a sum of one term per parameter.
static double *expected_smooth_shape(const Model *model, double joint, double separate, double noise, double longer) {
    double *shape = model_expected_shape(&model->encoder);
    size_t width = encoder_width(&model->encoder);
    shape[GP_JOINT] = joint;
    shape[GP_SEPARATE] = separate;
    shape[GP_SHARPNESS] = 0.5;
    shape[GP_NOISE] = noise;
    for (size_t j = 0; j < width; j++) {
        shape[GP_LENGTHS + j] += longer;
        shape[GP_LENGTHS + width + j] = 0;
    }
    return shape;
}

static bool fit_cost(const Model *model, Gp *gp, double *shape, FitEffort effort) {
    AUTO_FREE double *expected = expected_smooth_shape(model, -0.5, 1.5, -5, 0.5);
    return fit_output(gp, expected, shape, model_shape_size(&model->encoder),
                      effort == FIT_NONE ? FIT_NONE : FIT_ONWARD);
}

static bool fit_classifier(const Model *model, Output *output, double *shape, FitEffort effort) {
    AUTO_FREE double *expected = expected_smooth_shape(model, 0, 0, -9, 0.7);
    if (isnan(shape[0]))
        memcpy(shape, expected, model_shape_size(&model->encoder) * sizeof(double));
    output->fluke_chance = classifier_settle(output->gp, output->failed, shape, output->values.items, output->noises);
    if (effort != FIT_NONE && !isnan(output->fluke_chance)) {
        gp_fit(output->gp, expected, shape, CLASSIFIER_STEPS);
        output->fluke_chance =
            classifier_settle(output->gp, output->failed, shape, output->values.items, output->noises);
    }
    return !isnan(output->fluke_chance);
}

bool model_fit(Model *model, const double *expected, double *shapes, FitEffort effort) {
    size_t size = model_shape_size(&model->encoder), crashes = crash_output(model->history);
    for (size_t i = 0; i < model->output_count; i++) {
        Output *output = &model->outputs[i];
        double *shape = shapes + i * size;
        if (output->gp && !(i < crashes    ? fit_output(output->gp, expected, shape, size, effort)
                            : i == crashes ? fit_classifier(model, output, shape, effort)
                                           : fit_cost(model, output->gp, shape, effort)))
            return false;
    }
    return true;
}

// The best predicted value at a feasible trial: with noise, the best observed one is partly luck. A stopped trial
// counts with what it reached. With `observed`, they all do. What a trial outside the space reached may be out of
// reach, so the nearest place inside stands for it. Sets `leader` to that trial, if it ran to its end.
static double value_to_beat(const Model *model, bool observed, TrialNumber *leader) {
    const History *history = model->history;
    const Output *output = &model->outputs[0];
    size_t count = smaller(output->values.count, model->usable + model->running_count);
    AUTO_FREE double *means = NEW_ARRAY(double, count + encoder_width(&model->encoder));
    double *input = means + count, best = INFINITY;
    if (!observed)
        gp_predict(output->gp, output->inputs.items, count, means, NULL);
    for (size_t i = 0; i < count; i++) {
        TrialNumber trial = (TrialNumber)output->stages.items[i].trial;
        bool partial = output->stages.items[i].lag > 0;
        if (history_violation(history, trial) > 0 || (partial && history->ranks_by_latest))
            continue;
        if (observed || partial) {
            means[i] = output->gp->warped[i];
        } else if (history->trials.items[trial].overhang) {
            encoder_apply(&model->encoder, history_unit(history, trial), 1, input);
            gp_predict(output->gp, input, 1, &means[i], NULL);
        }
        if (means[i] < best) {
            best = means[i];
            *leader = partial ? NO_TRIAL : trial;
        }
    }
    return best;
}

static bool was_cut_short(const Horizon *horizon, TrialNumber trial) {
    const Sample *latest = curve_latest(history_curve(horizon->history, trial));
    return horizon->history->trials.items[trial].outcome == OUTCOME_STOPPED && latest &&
           horizon_done(horizon, latest->step) <= SHORT_SHARE * horizon_length(horizon, trial);
}

// A first step or two leave a trial's end in doubt, and doubt attracts. But another trial there would be stopped as
// soon, and settle nothing. So the worst of those places count as having ended no better than the threshold.
static void close_stopped_places(const Model *model, const Goal *goal, double *input) {
    for (size_t i = model->usable, closed = 0; i-- > 0 && closed < MOST_CUT_SHORT;)
        if (was_cut_short(model->encoder.horizon, model->trials[i])) {
            encoder_apply_trial(&model->encoder, model->history, model->trials[i], input);
            gp_add_fantasy(goal->gp, input, goal->threshold);
            closed++;
        }
}

// Neither a running trial nor a crashed one has a value, but neither place should look unexplored.
static void add_fantasies(const Model *model, TrialNumber leader, TrialNumber except, Goal *goal) {
    const History *history = model->history;
    AUTO_FREE double *input = NEW_ARRAY(double, encoder_width(&model->encoder));
    bool has_threshold = isfinite(goal->threshold);
    for (size_t i = model->usable; has_threshold && i < smaller(model->count, model->usable + MOST_CRASHED); i++) {
        encoder_apply_trial(&model->encoder, history, model->trials[i], input);
        gp_add_fantasy(goal->gp, input, goal->threshold);
    }
    // Where compute counts, it is not to be spent on all but repeating the best trial.
    if (leader != NO_TRIAL && history_is_frugal(history) && except == NO_TRIAL) {
        encoder_apply_trial(&model->encoder, history, leader, input);
        gp_add_fantasy(goal->gp, input, -INFINITY);
    }
    if (has_threshold && goal->gp->data.stages && except == NO_TRIAL)
        close_stopped_places(model, goal, input);
    bool alone = (history->objective_count == 1 && history->constraint_count == 0) || !has_threshold;
    for (size_t i = 0; i < model->running_count; i++) {
        TrialNumber trial = model->running[i];
        if (trial == except || (except != NO_TRIAL && !history_curve(history, trial)->count))
            continue;
        encoder_apply_trial(&model->encoder, history, trial, input);
        goal->threshold = fmin(goal->threshold, gp_add_fantasy(goal->gp, input, alone ? -INFINITY : goal->threshold));
    }
}

// Gains are greatest just past the edge of a region that fails, where the model has never been proved wrong. So the
// more of the latest trials have failed, the further inside a new one must lie. This gives that in deviations.
static double safety_margin(const Model *model) {
    const History *history = model->history;
    size_t count = smaller(history->finished.count, LATEST_TRIALS), failed = 0;
    for (size_t i = 0; i < count; i++)
        failed += !history_has_losses(history, history->finished.items[history->finished.count - 1 - i]);
    // One failure is the price of knowing, and those by chance say nothing.
    double share =
        ((double)failed - 1 - model->outputs[crash_output(history)].fluke_chance * (double)count) / LATEST_TRIALS;
    return share > 0 ? fmin(MARGIN_GROWTH * share, WIDEST_MARGIN) : -INFINITY;
}

// Cost counts in full at first, and ever less as the budget goes. Each running trial will take its share of what is
// left.
static Goal thrift(const Model *model, Gp *gp, bool judging) {
    const History *history = model->history;
    double left = fmax(history->max_cost - history->spent, 1e-3 * history->max_cost);
    double each = left / (double)(history->running.count + !judging);
    double power = 1 - THRIFT_FADING * fmax(history_cost_used(history), history_trials_used(history));
    if (isinf(left) && !history->max_trials)
        power = ENDLESS_THRIFT;
    return (Goal){gp, GOAL_THRIFT, log(each), 1, gp->noise, .power = judging ? 1 : power};
}

static bool has_result_to_beat(const Model *model) {
    const History *history = model->history;
    return history->constraint_count == 0 || (model->usable && history_violation(history, model->trials[0]) == 0);
}

// The objectives' goals come first. `judged` is the running trial that a new one would replace, or NO_TRIAL.
static size_t list_goals(const Model *model, Aim aim, TrialNumber judged, Goal *goals) {
    const History *history = model->history;
    size_t count = 0;
    for (size_t i = 0; i < model->output_count; i++) {
        Gp *gp = model->outputs[i].gp;
        if (!gp)
            continue;
        if (i > crash_output(history)) {
            goals[count++] = thrift(model, gp, judged != NO_TRIAL);
        } else if (i >= history->objective_count) {
            double limit = i == crash_output(history) ? 0 : warp_apply(&gp->warp, 0);
            goals[count++] = (Goal){gp, GOAL_CHANCE, limit, 1, gp->noise, .margin = safety_margin(model)};
        } else if (has_result_to_beat(model)) {
            TrialNumber leader = NO_TRIAL;
            double threshold =
                aim.target ? warp_apply(&gp->warp, aim.target[i]) : value_to_beat(model, aim.observed, &leader);
            goals[count] =
                (Goal){gp, aim.kind, threshold, aim.exploration, aim.observed ? gp->noise : 0, .margin = -INFINITY};
            add_fantasies(model, leader, judged, &goals[count]);
            if (isinf(goals[count].threshold))
                goals[count].threshold = warp_apply(&gp->warp, gp->warp.least);
            count++;
        }
    }
    return count;
}

// `room` is for three numbers per axis.
static Acquisition acquire(const Model *model, Aim aim, TrialNumber judged, Goal *goals, double *room) {
    size_t axes = model->history->cube->count;
    double *lengths = room, *zeros = lengths + axes, *ones = zeros + axes;
    for (size_t j = 0; j < axes; j++) {
        lengths[j] = 1 / sqrt(model->outputs[0].gp->kernel.weights[j]);
        ones[j] = 1;
    }
    return (Acquisition){.history = model->history,
                         .encoder = model->encoder,
                         .goals = goals,
                         .goal_count = list_goals(model, aim, judged, goals),
                         .lower = aim.lower ?: zeros,
                         .upper = aim.upper ?: ones,
                         .lengths = lengths,
                         .leaders = model->trials,
                         .leader_count = smaller(model->usable, LEADERS),
                         .avoided = model->running,
                         .avoided_count = model->running_count,
                         .glance = model->history->running.count > MOST_RUNNING ? GLANCE : 0};
}

bool model_choose(Model *model, Aim aim, Rng *rng, double *unit) {
    size_t axes = model->history->cube->count;
    AUTO_FREE Goal *goals = NEW_ARRAY(Goal, model->output_count);
    AUTO_FREE double *room = NEW_ARRAY(double, 3 * axes);
    Acquisition acquisition = acquire(model, aim, NO_TRIAL, goals, room);
    if (!acquisition_maximise(&acquisition, rng, unit))
        return false;
    double spacing = SPACING / pow((double)axes, 2);
    if (acquisition_crowding(&acquisition, unit, spacing) == 0)
        return true;
    // Twice as far, or this trial would in its turn keep the next one from the best place, and so on for ever.
    acquisition.spacing = 2 * spacing;
    return acquisition_maximise(&acquisition, rng, unit);
}

// The score of the rest of a trial's cost, to set beside that of a new trial's.
static double score_rest(const Model *model, const Acquisition *acquisition, TrialNumber trial) {
    const Horizon *horizon = model->encoder.horizon;
    const Sample *latest = curve_latest(history_curve(model->history, trial));
    const Goal *last = &acquisition->goals[acquisition->goal_count - 1];
    double rest = horizon_cost(horizon, trial) - latest->cost;
    if (last->kind == GOAL_THRIFT)
        return goal_score(last, log(rest), 0.1);
    return -log((horizon_length(horizon, trial) - horizon_done(horizon, latest->step)) / horizon->typical);
}

bool model_appraise(Model *model, TrialNumber trial, bool guided, Rng *rng, Appraisal *appraisal) {
    const History *history = model->history;
    if (!has_result_to_beat(model))
        return false;
    AUTO_FREE Goal *goals = NEW_ARRAY(Goal, model->output_count);
    AUTO_FREE double *room = NEW_ARRAY(double, 4 * history->cube->count + encoder_width(&model->encoder));
    double *unit = room + 3 * history->cube->count, *input = unit + history->cube->count;
    Aim aim = {GOAL_IMPROVEMENT, 1, .observed = true};
    Acquisition acquisition = acquire(model, aim, trial, goals, room);
    Goal own = goals[0];
    own.noise = 0;
    double mean, deviation, fresh;
    encoder_apply_trial(&model->encoder, history, trial, input);
    gp_predict_trial(own.gp, input, (double)trial, &mean, &deviation);
    if (!history->ranks_by_latest)
        mean = fmin(mean, warp_apply(&own.gp->warp, curve_latest(history_curve(history, trial))->results[0]));
    *appraisal = (Appraisal){INFINITY, warp_invert(&own.gp->warp, mean), warp_invert(&own.gp->warp, own.threshold),
                             erfc((mean - own.threshold) / (own.exploration * deviation) * M_SQRT1_2) / 2};
    acquisition.glance = guided ? GUIDED_GLANCE : BLIND_GLANCE;
    acquisition.leader_count *= guided;
    if (appraisal->chance < FAIR_CHANCE && acquisition_maximise(&acquisition, rng, unit)) {
        acquisition_score(&acquisition, unit, 1, &fresh);
        appraisal->worth = goal_score(&own, mean, deviation) + score_rest(model, &acquisition, trial) - fresh;
    }
    return true;
}
