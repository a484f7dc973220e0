// Stops a trial when going on is worth less than starting another: when the gain to expect from it, for each unit of
// what it has left to cost, is less than that of a fresh point. The model of curves and costs says what both are.
// With several objectives there is no one gain, and a trial stops when it is dominated by many of its peers.
#include "algorithms/gp/model.h"
#include "algorithms/gp/standings.h"
#include "algorithms/stoppers/peers.h"
#include "algorithms/stoppers/type.h"

static const double CHECKPOINT_RATIO = 1.45; // between the steps at which a trial is judged
static const double FIRST_CHECKPOINT = 0.01; // as a share of its length
static const double LAST_CHECKPOINT = 0.8;
static const double REFIT_GROWTH = 0.15; // new trials, as a share of the model's
static const double GAIN_MULTIPLE = 2;
static const double LEAST_WORTH = 0.5;
static const double PLENTY_OF_TRIALS = 200;
static const double DOMINATING_SHARE = 1.0 / 3;
static const double OPENING_SHARE = 0.2; // of the budget
// A trial of the opening stops at its first checkpoint between these shares of its length.
static const double SHORTEST_SKETCH = 0.13;
static const double LONGEST_SKETCH = 0.4;
enum { OPENING_TRIALS = 40, ALL_BUT_CONTINUOUS = 1000 }; // the second counts a parameter's values
enum { LARGE_EXPERIMENT = 1000, NOTE_SEARCH = 100, FEWEST_PEERS = 2, FEWEST_FINISHERS = 3, FINISHERS = 24 };

typedef struct {
    // The fit, for when the sampler's notes have none.
    double *shapes;
    size_t fitted_trials, fitted_rows;
    // The trials for the model, and how many had finished when they were chosen.
    TrialNumber trials[MODEL_TRIALS];
    size_t count, finished;
} State;

static void *create(void) {
    return NEW(State);
}

static void destroy(void *state) {
    free(((State *)state)->shapes);
    free(state);
}

static bool is_checkpoint(const Horizon *horizon, TrialNumber trial) {
    const Curve *curve = history_curve(horizon->history, trial);
    double done = horizon_done(horizon, curve_latest(curve)->step), length = horizon_length(horizon, trial);
    double before = curve->steps > 1 ? horizon_done(horizon, curve->previous_step) : 0;
    if (done < FIRST_CHECKPOINT * length || done > LAST_CHECKPOINT * length)
        return false;
    double spacing = log(CHECKPOINT_RATIO);
    return before < FIRST_CHECKPOINT * length || floor(log(done) / spacing) > floor(log(before) / spacing);
}

static bool fit(State *state, Model *model) {
    const History *history = model->history;
    AUTO_FREE double *shapes = model_blank_shapes(history, &model->encoder);
    size_t size = model_shapes_size(history, &model->encoder), rows = model->outputs[0].values.count;
    AUTO_FREE double *expected = model_expected_shape(&model->encoder);
    for (size_t age = 1; age <= NOTE_SEARCH && age <= history->trials.count; age++)
        if (model_read_note(history, (TrialNumber)(history->trials.count - age), size, shapes))
            return model_fit(model, expected, shapes, FIT_NONE);
    if (!state->shapes)
        state->shapes = TAKE(shapes);
    bool due = (double)rows > (1 + REFIT_GROWTH) * (double)state->fitted_rows ||
               (double)(history->trials.count - state->fitted_trials) > REFIT_GROWTH * (double)rows;
    if (due) {
        state->fitted_trials = history->trials.count;
        state->fitted_rows = rows;
    }
    return model_fit(model, expected, state->shapes, due ? FIT_ONWARD : FIT_NONE);
}

// The best of many guesses flatters a new trial, so a running one may be worth somewhat less. Far less, if trials will
// run out before the compute does: a stop then uses up one of the few, and not only saves.
static double least_worth(const History *history) {
    bool scarce = history_trials_used(history) > history_cost_used(history);
    return log(LEAST_WORTH) + (scarce ? 2 * log(fmin((double)history->max_trials / PLENTY_OF_TRIALS, 1)) : 0);
}

static bool is_guided(const SamplerContext *context) {
    return search_capabilities(context->problem->algorithm) & SAMPLER_LEARNS;
}

static Verdict appraise(State *state, const SamplerContext *context, const Horizon *horizon, TrialNumber trial) {
    const History *history = context->history;
    Rng rng = rng_stream(context->problem->seed ^ (uint64_t)trial, history_curve(history, trial)->steps);
    // Choosing sorts all trials, so in a very large experiment it waits for several new ones.
    if (history->finished.count > state->finished + state->finished / LARGE_EXPERIMENT) {
        Standings standings = standings_make(history, false, &rng);
        state->count = standings_sample(&standings, model_most_trials(history), state->trials);
        state->finished = history->finished.count;
        standings_free(&standings);
    }
    Encoder encoder = {context->cube, .horizon = horizon};
    Model model = model_make_around(history, encoder, state->trials, state->count, trial);
    Appraisal appraisal;
    bool guided = is_guided(context);
    bool known = model.outputs[0].gp && fit(state, &model) && model_appraise(&model, trial, guided, &rng, &appraisal);
    model_free(&model);
    if (!known || !(appraisal.worth < least_worth(history)))
        return (Verdict){0};
    return (Verdict){.stop = true,
                     .reason = STOP_UNPROMISING,
                     .threshold = appraisal.to_beat,
                     .forecast = appraisal.forecast,
                     .chance = appraisal.chance};
}

// Needs no model: whether the trial would stay behind a completed one even if it kept its own pace, which in log steps
// seldom quickens, and on top of that made a multiple of the greatest gain that any of them made from this step.
static Verdict judge_reach(const Horizon *horizon, TrialNumber trial) {
    const History *history = horizon->history;
    const Curve *curve = history_curve(history, trial);
    const Sample *own = curve_latest(curve);
    double done = horizon_done(horizon, own->step), best = INFINITY, gain = 0;
    const Sample *before = curve_at(curve, (int64_t)fmin(fmax(horizon->origin + done / 2, -0x1p62), 0x1p62));
    size_t count = 0;
    for (size_t age = 1; before && age <= history->completed.count && age <= FINISHERS; age++) {
        TrialNumber peer = history->completed.items[history->completed.count - age];
        const Sample *sample = curve_at(history_curve(history, peer), own->step);
        if (!sample || !isfinite(sample->results[0]) || history_violation(history, peer) > 0)
            continue;
        best = fmin(best, history_losses(history, peer)[0]);
        gain = fmax(gain, sample->results[0] - history_losses(history, peer)[0]);
        count++;
    }
    if (count < FEWEST_FINISHERS)
        return (Verdict){0};
    double own_gain = fmax(before->results[0] - own->results[0], 0) * log2(horizon_length(horizon, trial) / done);
    return (Verdict){.stop = own->results[0] - own_gain - GAIN_MULTIPLE * gain > best,
                     .reason = STOP_OUT_OF_REACH,
                     .threshold = best};
}

// A stopped point never runs again, so a leader may be stopped only if the search will go on, and can try one beside
// it.
static bool can_return_to(const SamplerContext *context, TrialNumber trial) {
    if (context->problem->ends_on_plateau)
        return false;
    const double *unit = history_unit(context->history, trial);
    for (size_t j = 0; j < context->cube->count; j++)
        if (!isnan(unit[j]) && !context->cube->axes[j].categorical &&
            context->cube->axes[j].levels >= ALL_BUT_CONTINUOUS)
            return true;
    return false;
}

// At first nearly every trial leads, and is soon overtaken. Once one has shown a whole curve, the start of the others
// tells the sampler where to go next, for a fraction of the cost.
static bool is_sketched(const SamplerContext *context, const Horizon *horizon, TrialNumber trial) {
    const History *history = context->history;
    double done = horizon_done(horizon, curve_latest(history_curve(history, trial))->step);
    double share = done / horizon_length(horizon, trial);
    return history->weighs_cost && history_has_stages(history) && history->completed.count && is_guided(context) &&
           history_own_count(history) < OPENING_TRIALS &&
           fmax(history_cost_used(history), history_trials_used(history)) < OPENING_SHARE && share >= SHORTEST_SKETCH &&
           share < LONGEST_SKETCH && can_return_to(context, trial);
}

static Verdict judge(void *state, const SamplerContext *context, TrialNumber trial) {
    const History *history = context->history;
    Horizon horizon = horizon_make(history);
    if (!is_checkpoint(&horizon, trial))
        return (Verdict){0};
    if (is_sketched(context, &horizon, trial))
        return (Verdict){.stop = true, .reason = STOP_SKETCHED};
    // Where a loss cannot get worse, a slower trial that is already better is ahead too.
    int64_t step = curve_latest(history_curve(history, trial))->step;
    bool slower = history_has_stages(history) && !history->ranks_by_latest && !history->constraint_count;
    AUTO_PEERS Peers peers = peers_gather(history, trial, slower ? INT64_MIN : step, true, PEER_SPAN);
    // A trial that leads at its step goes on, whatever a model thinks.
    if (peers.count < (history->completed.count ? 1 : FEWEST_PEERS) || !(peers.losses[0] < peers.own))
        return (Verdict){0};
    if (isinf(peers.own))
        return (Verdict){.stop = true, .reason = STOP_DIVERGED};
    double cut_off = peers.losses[(size_t)(DOMINATING_SHARE * (double)peers.count)];
    if (!history_has_stages(history) || peers.losses[0] == -INFINITY)
        return peers_verdict(&peers, cut_off,
                             "which a third of the other trials had reached, doing no worse otherwise");
    Verdict verdict = judge_reach(&horizon, trial);
    return verdict.stop ? verdict : appraise(state, context, &horizon, trial);
}

const StopperType auto_stopper = {"auto", .create = create, .judge = judge, .destroy = destroy};
