#include "algorithms/gp/outputs.h"

// A strong warp magnifies gains at each objective's best end, and so would draw every trial to the ends of a front.
static const double FRONT_MILDNESS = 50;
static const double GREATEST_LAG = 4.7; // a report from before a hundredth of the way says too little
static const double LEAST_GAP = 0.6;    // between the lags of one trial's rows
static const double MIDDLE = 0.4;
enum { CURVE_ROWS = 128, COST_TRIALS = 48 };

static const double *add_row(Output *output, const Evidence *evidence, TrialNumber trial, double value, double lag) {
    size_t width = encoder_width(evidence->encoder);
    output->inputs.count += width;
    output->inputs.items =
        memory_grow(output->inputs.items, &output->inputs.capacity, output->inputs.count, sizeof(double));
    double *input = output->inputs.items + output->inputs.count - width;
    encoder_apply_trial(evidence->encoder, evidence->history, trial, input);
    array_push(&output->values, value);
    array_push(&output->stages, {lag, (double)trial});
    return input;
}

static GpData data_of(const Output *output, const Evidence *evidence) {
    return (GpData){output->values.count, encoder_width(evidence->encoder), output->inputs.items, output->values.items};
}

static double lag_of(const Horizon *horizon, TrialNumber trial, const Sample *sample) {
    return log(horizon_length(horizon, trial) / horizon_done(horizon, sample->step));
}

static void add_latest(Output *output, const Evidence *evidence, TrialNumber trial) {
    const TrialRecord *record = &evidence->history->trials.items[trial];
    const Sample *latest = curve_latest(&record->curve);
    bool partial = latest && isfinite(latest->results[0]);
    if (!record->running && (record->outcome == OUTCOME_COMPLETE || !partial))
        add_row(output, evidence, trial, history_losses(evidence->history, trial)[0], 0);
    else if (partial)
        add_row(output, evidence, trial, latest->results[0],
                fmin(lag_of(evidence->encoder->horizon, trial, latest), GREATEST_LAG));
}

// Adds a report from `share` of the way, in lags, from the trial's latest one back to its first, if there is room.
static void add_earlier(Output *output, const Evidence *evidence, Stage latest, double share) {
    const Horizon *horizon = evidence->encoder->horizon;
    TrialNumber trial = (TrialNumber)latest.trial;
    const Curve *curve = history_curve(evidence->history, trial);
    if (!curve->count || output->values.count >= CURVE_ROWS)
        return;
    double span = fmin(lag_of(horizon, trial, curve_sample(curve, 0)), GREATEST_LAG) - latest.lag;
    if (span < LEAST_GAP / (share < 1 ? fmin(share, 1 - share) : 1))
        return;
    double step = horizon->origin + horizon_length(horizon, trial) * exp(-latest.lag - share * span);
    const Sample *sample = curve_at(curve, (int64_t)fmin(fmax(rint(step), -0x1p62), 0x1p62)) ?: curve_sample(curve, 0);
    double lag = lag_of(horizon, trial, sample);
    if (isfinite(sample->results[0]) && lag > latest.lag && lag < GREATEST_LAG + LEAST_GAP)
        add_row(output, evidence, trial, sample->results[0], lag);
}

// Each trial's latest report, and as many earlier ones as fit.
static void add_curves(Output *output, const Evidence *evidence) {
    for (size_t i = 0; i < evidence->running_count; i++)
        add_latest(output, evidence, evidence->running[i]);
    for (size_t i = 0; i < evidence->usable; i++)
        add_latest(output, evidence, evidence->trials[i]);
    for (size_t row = 0, latest_rows = output->values.count; row < latest_rows && !evidence->encoder->ends_only;
         row++) {
        add_earlier(output, evidence, output->stages.items[row], 1);
        add_earlier(output, evidence, output->stages.items[row], MIDDLE);
    }
}

Output output_of_objective(const Evidence *evidence, size_t objective) {
    const History *history = evidence->history;
    bool staged = evidence->encoder->horizon && history_has_stages(history);
    Output output = {0};
    if (staged)
        add_curves(&output, evidence);
    for (size_t i = 0; !staged && i < evidence->usable; i++)
        add_row(&output, evidence, evidence->trials[i], history_losses(history, evidence->trials[i])[objective], 0);
    if (!output.values.count)
        return output;
    GpData data = data_of(&output, evidence);
    data.stages = staged ? output.stages.items : NULL;
    size_t crashed = (size_t)fmin(evidence->count - evidence->usable, MOST_CRASHED);
    output.gp = gp_new(data, 1 + evidence->running_count + crashed + (staged ? MOST_CUT_SHORT : 0));
    if (history->objective_count > 1)
        output.gp->warp.spread *= FRONT_MILDNESS;
    return output;
}

// An infinite violation becomes the most extreme finite one, on its own side of 0. But a trial that was cut short is
// not blamed for what it had no time to report.
Output output_of_constraint(const Evidence *evidence, size_t constraint) {
    const History *history = evidence->history;
    size_t end = constraint + 1 == MOST_CONSTRAINT_MODELS ? history->constraint_count : constraint + 1;
    Output output = {0};
    double widest = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        TrialNumber trial = evidence->trials[i];
        double violation = -INFINITY;
        for (size_t k = constraint; k < end; k++)
            violation = fmax(violation, history_violations(history, trial)[k]);
        if (isfinite(violation))
            widest = fmax(widest, fabs(violation));
        if (violation < INFINITY || (i < evidence->usable && history->trials.items[trial].outcome == OUTCOME_COMPLETE))
            add_row(&output, evidence, trial, violation, 0);
    }
    array_each (value, &output.values)
        if (isinf(*value))
            *value = copysign(widest > 0 ? widest : 1, *value);
    output.gp = output.values.count ? gp_new(data_of(&output, evidence), 0) : NULL;
    return output;
}

Output output_of_crashes(const Evidence *evidence) {
    Output output = {0};
    if (evidence->usable == evidence->count)
        return output;
    output.failed = NEW_ARRAY(bool, evidence->count);
    output.noises = NEW_ARRAY(double, evidence->count);
    for (size_t i = 0; i < evidence->count; i++) {
        add_row(&output, evidence, evidence->trials[i], 0, 0);
        output.failed[i] = i >= evidence->usable;
    }
    GpData data = data_of(&output, evidence);
    data.noises = output.noises;
    data.unwarped = true;
    output.gp = gp_new(data, 0);
    return output;
}

static void add_cost(Output *output, const Evidence *evidence, TrialNumber trial) {
    double cost = horizon_cost(evidence->encoder->horizon, trial);
    if (isnan(cost))
        return;
    const double *input = add_row(output, evidence, trial, log(cost), 0);
    output->values.items[output->values.count - 1] -= encoder_cost_trend(evidence->encoder, input);
}

Output output_of_cost(const Evidence *evidence) {
    Output output = {0};
    if (!evidence->history->weighs_cost)
        return output;
    for (size_t i = 0; i < evidence->running_count; i++)
        add_cost(&output, evidence, evidence->running[i]);
    // The best trials, around which the next will lie, and an even sample of the rest.
    size_t half = COST_TRIALS / 2, stride = evidence->usable > COST_TRIALS ? (evidence->usable - 1) / half : 1;
    for (size_t i = 0; i < evidence->usable; i += i < half ? 1 : stride)
        add_cost(&output, evidence, evidence->trials[i]);
    GpData data = data_of(&output, evidence);
    data.unwarped = true;
    output.gp = data.count ? gp_new(data, 0) : NULL;
    return output;
}

void output_free(Output *output) {
    gp_free(output->gp);
    free(output->failed);
    free(output->noises);
    array_free(&output->inputs);
    array_free(&output->values);
    array_free(&output->stages);
}
