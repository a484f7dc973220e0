#include "algorithms/horizon.h"

#include <gsl/gsl_statistics_double.h>

enum {
    FINISHERS = 24, // the newest completed trials, which give the length
    RECENT = 48,    // the newest trials, which give the rest
};

static const double FIRST_GUESS = 3; // until a trial completes, the length is this many times the greatest so far
static const double OVERRUN = 1.5;   // likewise for a trial that has outlasted its expected length
static const double EXPLAINED = 0.2; // a parameter sets the length if it leaves less than this share of its variance

double horizon_done(const Horizon *horizon, int64_t step) {
    return fmax((double)step - horizon->origin, 0.5);
}

static double done_by(const Horizon *horizon, TrialNumber trial) {
    return horizon_done(horizon, curve_latest(history_curve(horizon->history, trial))->step);
}

static void read_starts(Horizon *horizon) {
    const History *history = horizon->history;
    size_t first = history->trials.count > RECENT ? history->trials.count - RECENT : 0, count = 0;
    double origin = INFINITY, start_costs[RECENT];
    for (size_t trial = first; trial < history->trials.count; trial++) {
        const Curve *curve = history_curve(history, (TrialNumber)trial);
        if (!curve->count)
            continue;
        double step = (double)curve_sample(curve, 0)->step;
        origin = fmin(origin, curve->count > 1 ? 2 * step - (double)curve_sample(curve, 1)->step : fmin(0, step - 1));
    }
    horizon->origin = isfinite(origin) ? origin : 0;
    for (size_t trial = first; trial < history->trials.count; trial++) {
        const Curve *curve = history_curve(history, (TrialNumber)trial);
        if (curve->count < 2)
            continue;
        const Sample *start = curve_sample(curve, 0), *end = curve_latest(curve);
        double pace = (end->cost - start->cost) / ((double)end->step - (double)start->step);
        if (isfinite(pace))
            start_costs[count++] = fmax(0, start->cost - pace * horizon_done(horizon, start->step));
    }
    horizon->start_cost = count ? gsl_stats_median(start_costs, 1, count) : 0;
}

// Not finite unless the parameter is a number above 0.
static double log_value(const History *history, TrialNumber trial, size_t index) {
    const Parameter *parameter = history->cube->axes[index].parameter;
    double value = history_point(history, trial)[index];
    if (parameter->choices && !isnan(value))
        value = parameter->choice_values ? parameter->choice_values[(size_t)value] : NAN;
    return log(value);
}

static double scatter(const double *values, size_t count) {
    return gsl_stats_tss(values, 1, count);
}

// Looks for the parameter that the `rests`, which are logarithms, go with or against, and takes it out of them.
static bool find_factor(Horizon *horizon, const TrialNumber *trials, size_t count, double *rests) {
    double least = EXPLAINED * scatter(rests, count), logs[FINISHERS], left[FINISHERS];
    bool found = false;
    __typeof__(*horizon->factors) *factor = &horizon->factors[horizon->factor_count];
    for (size_t index = 0; index < horizon->history->cube->count; index++)
        for (int power = 1; power >= -1; power -= 2) {
            bool equal = horizon->factor_count == 0 && horizon->history->cube->axes[index].levels > 1;
            for (size_t i = 0; i < count; i++) {
                logs[i] = log_value(horizon->history, trials[i], index);
                left[i] = rests[i] - power * logs[i];
                equal &= fabs(left[i]) < 1e-9 && rests[i] > 0;
            }
            // With few trials, only a parameter that is the length itself is no coincidence.
            if (equal || (count > 2 + horizon->factor_count && least > 1e-9 && scatter(left, count) < least)) {
                *factor = (__typeof__(*factor)){index, power, gsl_stats_mean(logs, 1, count)};
                least = scatter(left, count);
                found = true;
            }
        }
    for (size_t i = 0; found && i < count; i++)
        rests[i] -= factor->power * log_value(horizon->history, trials[i], factor->parameter);
    horizon->factor_count += found;
    return found;
}

static void read_lengths(Horizon *horizon) {
    const History *history = horizon->history;
    size_t count = history->completed.count < FINISHERS ? history->completed.count : FINISHERS;
    const TrialNumber *trials = history->completed.items + history->completed.count - count;
    double rests[FINISHERS];
    for (size_t i = 0; i < count; i++)
        rests[i] = log(done_by(horizon, trials[i]));
    horizon->typical = exp(gsl_stats_mean(rests, 1, count));
    while (horizon->factor_count < HORIZON_FACTORS && find_factor(horizon, trials, count, rests)) {
    }
    horizon->log_base = gsl_stats_median(rests, 1, count);
}

Horizon horizon_make(const History *history) {
    Horizon horizon = {history};
    read_starts(&horizon);
    if (history->completed.count) {
        read_lengths(&horizon);
        return horizon;
    }
    horizon.typical = 1;
    for (TrialNumber trial = 0; trial < (TrialNumber)history->trials.count; trial++)
        if (history_curve(history, trial)->count)
            horizon.typical = fmax(horizon.typical, FIRST_GUESS * done_by(&horizon, trial));
    horizon.log_base = log(horizon.typical);
    return horizon;
}

static bool is_complete(const TrialRecord *record) {
    return !record->running && record->outcome == OUTCOME_COMPLETE;
}

double horizon_length(const Horizon *horizon, TrialNumber trial) {
    double done = done_by(horizon, trial), logarithm = horizon->log_base;
    if (is_complete(&horizon->history->trials.items[trial]))
        return done;
    for (size_t i = 0; i < horizon->factor_count; i++) {
        double value = log_value(horizon->history, trial, horizon->factors[i].parameter);
        logarithm += horizon->factors[i].power * (isfinite(value) ? value : horizon->factors[i].usual);
    }
    double length = exp(logarithm);
    return done > length * (1 + 1e-9) ? OVERRUN * done : fmax(length, done);
}

double horizon_cost(const Horizon *horizon, TrialNumber trial) {
    const TrialRecord *record = &horizon->history->trials.items[trial];
    if (is_complete(record))
        return history_has_losses(horizon->history, trial) && record->cost > 0 ? record->cost : NAN;
    const Sample *end = curve_latest(&record->curve);
    if (!end || !(end->cost > 0))
        return NAN;
    const Sample *start = curve_sample(&record->curve, 0);
    double done = done_by(horizon, trial), pace = (end->cost - start->cost) / ((double)end->step - (double)start->step);
    if (!(pace > 0))
        pace = fmax(end->cost - horizon->start_cost, end->cost / 20) / done;
    double cost = end->cost + pace * (horizon_length(horizon, trial) - done);
    return isfinite(cost) ? cost : NAN;
}
