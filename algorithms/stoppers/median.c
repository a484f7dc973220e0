// Stops a trial whose best loss is worse than the median of its peers' best losses up to the same step.
// A peer is another trial that has a finite loss by that step, and has either reached the step or completed.
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

#include "algorithms/stoppers/type.h"

enum {
    PEERS = 500,         // in a larger experiment, a trial is compared with this many that were created around it
    IMPROVEMENTS = 4096, // kept per trial; beyond that, every other one is dropped
};

typedef struct {
    int64_t step;
    double best;
} Improvement;

typedef struct {
    TrialNumber trial;
    int64_t reached; // INT64_MAX once complete
    ARRAY(Improvement) improvements;
} Curve;

typedef struct {
    double least_peers, start_step;
    ARRAY(Curve) curves; // in the order of trial numbers
} Median;

static void *create(const Settings *settings) {
    Median *median = NEW(Median);
    median->least_peers = settings_number(settings, "min_trials_required", 3);
    median->start_step = settings_number(settings, "start_step", 4);
    return median;
}

// Adds the curve if the trial has none.
static Curve *curve_of(Median *median, TrialNumber trial) {
    size_t low = 0, count = median->curves.count;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (median->curves.items[middle].trial < trial)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == count || median->curves.items[low].trial != trial) {
        array_push(&median->curves, (Curve){0});
        memmove(median->curves.items + low + 1, median->curves.items + low, (count - low) * sizeof(Curve));
        median->curves.items[low] = (Curve){.trial = trial};
    }
    return &median->curves.items[low];
}

static double best_until(const Curve *curve, int64_t step) {
    size_t low = 0;
    for (size_t high = curve->improvements.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (curve->improvements.items[middle].step <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? curve->improvements.items[low - 1].best : INFINITY;
}

static void extend(Curve *curve, int64_t step, double best) {
    curve->reached = step;
    if (best >= best_until(curve, step))
        return;
    if (curve->improvements.count == IMPROVEMENTS) {
        curve->improvements.count /= 2;
        for (size_t i = 0; i < curve->improvements.count; i++)
            curve->improvements.items[i] = curve->improvements.items[2 * i];
    }
    array_push(&curve->improvements, (Improvement){step, best});
}

static Verdict report(void *state, TrialNumber trial, int64_t step, double best) {
    Median *median = state;
    Curve *own = curve_of(median, trial);
    extend(own, step, best);
    if (step < median->start_step)
        return (Verdict){0};

    size_t span = fmin(fmax(PEERS, 2 * median->least_peers) + 1, median->curves.count);
    size_t first = fmin(fmax(own - median->curves.items - (ptrdiff_t)(span / 2), 0), median->curves.count - span);
    AUTO_FREE double *bests = NEW_ARRAY(double, span);
    size_t count = 0, better = 0;
    for (const Curve *peer = median->curves.items + first; peer < median->curves.items + first + span; peer++) {
        double loss = peer != own && peer->reached >= step ? best_until(peer, step) : INFINITY;
        if (isfinite(loss))
            bests[count++] = loss;
        better += loss < best;
    }
    if (count < median->least_peers || 2 * better < count)
        return (Verdict){0};
    double threshold = gsl_stats_median(bests, 1, count);
    return (Verdict){.stop = best > threshold, .threshold = threshold, .rule = "the median of the other trials"};
}

static void complete(void *state, TrialNumber trial) {
    curve_of(state, trial)->reached = INT64_MAX;
}

static void forget(void *state, TrialNumber trial) {
    Curve *curve = curve_of(state, trial);
    array_free(&curve->improvements);
}

static void destroy(void *state) {
    Median *median = state;
    array_each (curve, &median->curves) {
        array_free(&curve->improvements);
    }
    array_free(&median->curves);
    free(median);
}

static const SettingRule rules[] = {
    {"min_trials_required", SETTING_INTEGER, .min = 1},
    {"start_step", SETTING_INTEGER, .min = 1},
    {0},
};

const StopperType median_stopper = {"medianstop", rules, create, report, complete, forget, destroy};
