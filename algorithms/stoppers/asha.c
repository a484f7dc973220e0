// Asynchronous successive halving. Rung k stands at step min_resource × reduction_factor^k. A trial that reaches a rung
// goes on only if its best loss is within the best 1/reduction_factor of those that have reached it so far.
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "algorithms/ranking.h"
#include "algorithms/stoppers/type.h"
#include "base/map.h"

enum {
    RUNGS = 64,     // the factor is at least 2, so no step lies beyond them
    FINISHERS = 25, // the newest completed trials, on which forecasts rest
};

// The share of its lag at a rung that a trial is expected never to make up.
static const double LASTING_LAG = 0.3;

typedef struct {
    int rung;
    double loss;
} Arrival;

typedef struct {
    ARRAY(Arrival) arrivals;
    double best;
} Climb;

typedef struct {
    double min_resource, factor;
    Ranking rungs[RUNGS];
    Map climbs; // by trial number
    TrialNumber finishers[FINISHERS];
    size_t finisher_count;
} Asha;

static void *create(const Settings *settings) {
    Asha *asha = NEW(Asha);
    asha->min_resource = settings_number(settings, "min_resource", 1);
    asha->factor = settings_number(settings, "reduction_factor", 3);
    return asha;
}

// The highest rung at or below the step, or -1.
static int rung_at(const Asha *asha, int64_t step) {
    int rung = -1;
    double height = asha->min_resource;
    for (; height <= step; rung++)
        height *= asha->factor;
    return rung;
}

static int highest_rung(const Climb *climb) {
    return climb->arrivals.count ? climb->arrivals.items[climb->arrivals.count - 1].rung : -1;
}

// A report that passes several rungs is judged once, at the highest: trials that report every 1,000 steps would
// otherwise be culled several times over on the same evidence.
static Verdict report(void *state, TrialNumber trial, int64_t step, double best) {
    Asha *asha = state;
    Climb *climb = map_get(&asha->climbs, ID_KEY(trial));
    if (!climb)
        map_put(&asha->climbs, ID_KEY(trial), climb = NEW(Climb));
    climb->best = best;
    int rung = rung_at(asha, step);
    if (rung <= highest_rung(climb))
        return (Verdict){0};
    array_push(&climb->arrivals, (Arrival){rung, best});
    Ranking *ranking = &asha->rungs[rung];
    ranking_add(ranking, (Ranked){best, trial});
    size_t places = fmax(1, ranking_count(ranking) / asha->factor);
    double threshold = ranking_at(ranking, places - 1).value;
    return (Verdict){.stop = best > threshold, .threshold = threshold, .rule = "the cut-off of its rung"};
}

static void complete(void *state, TrialNumber trial) {
    Asha *asha = state;
    asha->finishers[asha->finisher_count++ % FINISHERS] = trial;
}

// Compares the trial with where the completed ones stood at its last rung, and where they ended.
static double forecast(const void *state, TrialNumber trial) {
    const Asha *asha = state;
    const Climb *own = map_get(&asha->climbs, ID_KEY(trial));
    double at_rung[FINISHERS], at_end[FINISHERS];
    size_t count = 0;
    for (size_t i = 0; i < asha->finisher_count && i < FINISHERS; i++) {
        const Climb *climb = map_get(&asha->climbs, ID_KEY(asha->finishers[i]));
        if (!climb)
            continue;
        array_each (arrival, &climb->arrivals)
            if (arrival->rung == highest_rung(own) && isfinite(arrival->loss)) {
                at_rung[count] = arrival->loss;
                at_end[count++] = climb->best;
            }
    }
    if (count == 0)
        return NAN;
    return gsl_stats_median(at_end, 1, count) + LASTING_LAG * fmax(0, own->best - gsl_stats_median(at_rung, 1, count));
}

static void forget(void *state, TrialNumber trial) {
    Asha *asha = state;
    AUTO_FREE Climb *climb = map_remove(&asha->climbs, ID_KEY(trial));
    array_each (arrival, &climb->arrivals) {
        ranking_remove(&asha->rungs[arrival->rung], (Ranked){arrival->loss, trial});
    }
    array_free(&climb->arrivals);
}

static void destroy(void *state) {
    Asha *asha = state;
    map_each (entry, &asha->climbs) {
        AUTO_FREE Climb *climb = entry->value;
        array_free(&climb->arrivals);
    }
    map_free(&asha->climbs);
    for (int rung = 0; rung < RUNGS; rung++)
        ranking_free(&asha->rungs[rung]);
    free(asha);
}

static const SettingRule rules[] = {
    {"min_resource", SETTING_INTEGER, .min = 1},
    {"reduction_factor", SETTING_NUMBER, .min = 2},
    {0},
};

const StopperType asha_stopper = {"asha", rules, create, report, complete, forget, destroy, forecast};
