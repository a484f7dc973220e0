#include "server/values/runs.h"

#include <math.h>

#include "server/spec/placement.h"

typedef struct {
    Evaluation run;
    int64_t id, order;
    bool stopped;
} Entry;

static int compare_entries(const void *a, const void *b) {
    int64_t first = ((const Entry *)a)->order, second = ((const Entry *)b)->order;
    return (first > second) - (first < second);
}

static bool is_wanted(const TrialRow *row, RunsPurpose purpose) {
    if (row->invalidated || row->origin == ORIGIN_WARM_START)
        return false;
    return row->result ? row->outcome != OUTCOME_ABANDONED : purpose == RUNS_FOR_OPTIMUM;
}

// The point and the overhang share one allocation.
static Entry make_entry(const Placement *placement, const TrialRow *row, RunsPurpose purpose) {
    size_t axes = placement->cube.count;
    bool inside = placement->placing == PLACED_INSIDE;
    double *point = NEW_ARRAY(double, inside ? axes : 2 * axes);
    memcpy(point, placement->point, axes * sizeof *point);
    if (!inside)
        memcpy(point + axes, placement->overhang, axes * sizeof *point);
    bool has_loss = row->losses.data && row->outcome != OUTCOME_CRASHED;
    Evaluation run = {point,
                      inside ? NULL : point + axes,
                      placement->key,
                      .loss = has_loss ? *(const double *)row->losses.data : NAN,
                      .running = !row->result,
                      .eligible = !isnan(row->loss) && (row->name || purpose == RUNS_FOR_ADVICE),
                      .repeatable = inside};
    return (Entry){run, row->id, row->result ?: INT64_MAX / 2 + row->number, row->outcome == OUTCOME_STOPPED};
}

Runs runs_load(Store *store, const ExperimentSpec *spec, int64_t experiment, RunsPurpose purpose) {
    AUTO_PLACEMENT Placement placement = placement_make(spec);
    ARRAY(Entry) entries = {0};
    AUTO_ROWS Rows rows = store_history_from(store, experiment, 0);
    for (TrialRow row = {0}; rows_next(&rows, &row);)
        if (is_wanted(&row, purpose) && placement_find(&placement, row.parameters) != PLACED_NOWHERE)
            array_push(&entries, make_entry(&placement, &row, purpose));
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(Entry), compare_entries);
    bool any_complete = false;
    array_each (entry, &entries)
        any_complete |= entry->run.eligible && !entry->stopped;
    Runs runs = {0};
    array_each (entry, &entries) {
        if (entry->stopped && any_complete) {
            free((double *)entry->run.point);
            continue;
        }
        array_push(&runs.runs, entry->run);
        array_push(&runs.ids, entry->id);
    }
    array_free(&entries);
    return runs;
}

void runs_free(Runs *runs) {
    array_each (run, &runs->runs)
        free((double *)run->point);
    array_free(&runs->runs);
    array_free(&runs->ids);
}
