#include "algorithms/gp/acquisition.h"

static const double BOUND_DEVIATIONS = 1.96;
static const double GUIDE_SCALE = 0.3; // brings standardised predictions within the kernel's cap on distances

static const double COST_POWER = 0.4; // of an int, to expect before seeing costs
static const double STEEPEST_TREND = 3;
static const double COST_RISK = 0.25;    // how much the variance of a log cost adds to it
static const double OVERRUN_PENALTY = 8; // past it, the penalty grows slowly, or cheapness alone would count
static const double EDGE_PENALTY = 0.5;
static const double EDGE_TRIALS = 70; // by then it has faded away
static const double LAST_RESORT = 1e9;
static const double GUIDE_PULL = 30; // towards what the guide likes; divided by the number of trials, so it fades

size_t encoder_width(const Encoder *encoder) {
    return encoder->cube->count + (encoder->guide ? 1 : 0);
}

static void encode(const Cube *cube, const double *unit, double *input) {
    for (size_t j = 0; j < cube->count; j++) {
        const Axis *axis = &cube->axes[j];
        if (axis->categorical)
            input[j] = isnan(unit[j]) ? -1 : unit[j] * axis->levels;
        else
            input[j] = isnan(unit[j]) ? 0.5 : unit[j];
    }
}

void encoder_apply(const Encoder *encoder, const double *units, size_t count, double *inputs) {
    size_t axes = encoder->cube->count;
    for (size_t i = 0; i < count; i++)
        encode(encoder->cube, units + i * axes, inputs + i * axes);
    if (!encoder->guide)
        return;
    AUTO_FREE double *predictions = NEW_ARRAY(double, count);
    gp_predict(encoder->guide, inputs, count, predictions, NULL);
    for (size_t i = count; i-- > 0;) {
        memmove(inputs + i * (axes + 1), inputs + i * axes, axes * sizeof(double));
        inputs[i * (axes + 1) + axes] = tanh(GUIDE_SCALE * predictions[i]) / 2;
    }
}

void encoder_apply_trial(const Encoder *encoder, const History *history, TrialNumber trial, double *input) {
    AUTO_FREE double *place = NEW_ARRAY(double, encoder->cube->count);
    history_place(history, trial, place);
    encoder_apply(encoder, place, 1, input);
}

double encoder_cost_trend(const Encoder *encoder, const double *input) {
    double trend = 0;
    for (size_t j = 0; j < encoder->cube->count; j++) {
        const Parameter *parameter = encoder->cube->axes[j].parameter;
        if (parameter->type == PARAMETER_INT && parameter->min > 0)
            trend += fmin(COST_POWER * log(parameter->max / parameter->min), STEEPEST_TREND) * (input[j] - 0.5);
    }
    return trend;
}

// Far in the tail the plain forms underflow, which would leave nothing to climb; there we use their expansions.
static const double TAIL = -20;

static double log_density(double z) {
    return -z * z / 2 - 0.9189385332046727;
}

static double log_chance(double z) {
    return z < TAIL ? log_density(z) - log(-z) - 1 / (z * z) : log(erfc(-z * M_SQRT1_2) / 2);
}

static double log_improvement(double z, double deviation) {
    if (z < TAIL)
        return log_density(z) + log(deviation / (z * z)) - 3 / (z * z);
    return log(deviation * (exp(log_density(z)) + z * erfc(-z * M_SQRT1_2) / 2));
}

double goal_score(const Goal *goal, double mean, double deviation) {
    deviation = goal->exploration * sqrt(deviation * deviation + goal->noise);
    double z = (goal->threshold - mean) / deviation;
    if (goal->kind == GOAL_BOUND)
        return BOUND_DEVIATIONS * deviation - mean;
    if (goal->kind == GOAL_THRIFT)
        return (isfinite(z) ? fmax(log_chance(z), fmin(goal->threshold - mean, 0) - OVERRUN_PENALTY) : 0) -
               goal->power * (mean + COST_RISK * deviation * deviation);
    return goal->kind == GOAL_CHANCE ? log_chance(z) - LAST_RESORT * fmax(goal->margin - z, 0)
                                     : log_improvement(z, deviation);
}

double acquisition_crowding(const Acquisition *acquisition, const double *unit, double spacing) {
    size_t axes = acquisition->history->cube->count;
    double penalty = 0;
    for (size_t i = 0; spacing > 0 && i < acquisition->avoided_count; i++) {
        const double *other = history_unit(acquisition->history, acquisition->avoided[i]);
        double square = 0;
        for (size_t j = 0; j < axes && square < 1; j++) {
            double gap = (unit[j] - other[j]) / spacing;
            square += isnan(gap) ? 0 : gap * gap;
        }
        if (square < 1)
            penalty += 1e12 * (1 - square);
    }
    return penalty;
}

// A model is least sure at the ends of a range, and so is drawn there. But people put their ranges around what they
// expect to work, and a short budget has little to spare for the corners.
static double edge_penalty(const Cube *cube, const double *unit) {
    double sum = 0;
    for (size_t j = 0; j < cube->count; j++) {
        double square = (2 * unit[j] - 1) * (2 * unit[j] - 1);
        sum += cube->axes[j].categorical || isnan(square) ? 0 : square * square;
    }
    return EDGE_PENALTY * sum;
}

void acquisition_score(const Acquisition *acquisition, const double *units, size_t count, double *scores) {
    size_t width = encoder_width(&acquisition->encoder), axes = acquisition->history->cube->count;
    AUTO_FREE double *inputs = memory_resize(NULL, count * (width + 2), sizeof(double));
    double *means = inputs + count * width, *deviations = means + count;
    double pull = GUIDE_PULL / (double)(history_own_count(acquisition->history) + 1);
    encoder_apply(&acquisition->encoder, units, count, inputs);
    for (size_t i = 0; i < count; i++)
        scores[i] = -acquisition_crowding(acquisition, units + i * axes, acquisition->spacing) -
                    (width > axes ? pull * inputs[i * width + axes] : 0);
    double youth = 1 - (double)history_own_count(acquisition->history) / EDGE_TRIALS;
    for (size_t i = 0; history_is_frugal(acquisition->history) && youth > 0 && i < count; i++)
        scores[i] -= youth * edge_penalty(acquisition->history->cube, units + i * axes);
    for (const Goal *goal = acquisition->goals; goal < acquisition->goals + acquisition->goal_count; goal++) {
        gp_predict(goal->gp, inputs, count, means, deviations);
        for (size_t i = 0; goal->kind == GOAL_THRIFT && i < count; i++)
            means[i] += encoder_cost_trend(&acquisition->encoder, inputs + i * width);
        for (size_t i = 0; i < count; i++)
            scores[i] += goal_score(goal, means[i], deviations[i]);
    }
}
