// Asynchronous successive halving. Rung k stands at step min_resource × reduction_factor^k. A trial that reaches a rung
// goes on only if its best loss is within the best 1/reduction_factor of those that have reached it so far.
#include <math.h>

#include "algorithms/ranking.h"
#include "algorithms/stoppers/type.h"
#include "base/map.h"

enum { RUNGS = 64 }; // the factor is at least 2, so no step lies beyond them

typedef struct {
    int rung;
    double loss;
} Arrival;

typedef ARRAY(Arrival) Climb;

typedef struct {
    double min_resource, factor;
    Ranking rungs[RUNGS];
    Map climbs; // by trial number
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

// A report that passes several rungs is judged once, at the highest: trials that report every 1,000 steps would
// otherwise be culled several times over on the same evidence.
static Verdict report(void *state, TrialNumber trial, int64_t step, double best) {
    Asha *asha = state;
    Climb *climb = map_get(&asha->climbs, ID_KEY(trial));
    if (!climb)
        map_put(&asha->climbs, ID_KEY(trial), climb = NEW(Climb));
    int rung = rung_at(asha, step);
    if (rung <= (climb->count ? climb->items[climb->count - 1].rung : -1))
        return (Verdict){0};
    array_push(climb, (Arrival){rung, best});
    Ranking *ranking = &asha->rungs[rung];
    ranking_add(ranking, (Ranked){best, trial});
    size_t places = fmax(1, ranking_count(ranking) / asha->factor);
    double threshold = ranking_at(ranking, places - 1).value;
    return (Verdict){.stop = best > threshold, .threshold = threshold, .rule = "the cut-off of its rung"};
}

static void forget(void *state, TrialNumber trial) {
    Asha *asha = state;
    AUTO_FREE Climb *climb = map_remove(&asha->climbs, ID_KEY(trial));
    array_each (arrival, climb) {
        ranking_remove(&asha->rungs[arrival->rung], (Ranked){arrival->loss, trial});
    }
    array_free(climb);
}

static void destroy(void *state) {
    Asha *asha = state;
    map_each (entry, &asha->climbs) {
        AUTO_FREE Climb *climb = entry->value;
        array_free(climb);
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

const StopperType asha_stopper = {"asha", rules, create, report, .forget = forget, .destroy = destroy};
