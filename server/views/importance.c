// How much each parameter matters to an experiment's objective.
#include <math.h>
#include <sys/param.h>

#include "algorithms/importance.h"
#include "server/spec/placement.h"
#include "server/values/ranking.h"
#include "server/views/snapshot.h"

enum { MOST_CURVES_READ = 200 };

typedef struct {
    int64_t id, attempt, step;
    double loss;
    bool stopped;
} Result;

typedef ARRAY(Result) Results;

static void read_last_step(Store *store, const ExperimentSpec *spec, Result *result) {
    AUTO_TRIAL TrialRow trial = {0};
    store_get_trial(store, result->id, &trial);
    Summary *summaries = summaries_load(spec, trial.observation);
    result->step = summaries->step;
    result->attempt = trial.attempt;
    summaries_free(spec, summaries);
}

// NaN if the trial had reported nothing by then.
static double loss_at(Store *store, const ExperimentSpec *spec, const Result *result, int64_t step) {
    Summary *summaries = summaries_load(spec, NULL);
    AUTO_ROWS Rows rows = store_measurements_of(store, result->id, result->attempt, spec->metric_names[0]);
    AUTO_MEASUREMENT MeasurementRow row = {0};
    while (rows_next(&rows, &row) && row.step <= step)
        summaries_add_row(spec, summaries, &row);
    double loss = objective_flip(spec, summary_by_strategy(summaries, spec->strategies[0]));
    summaries_free(spec, summaries);
    return loss;
}

// `points` has one for each result.
static Importance estimate(Store *store, const ExperimentSpec *spec, Results *results, const char *points,
                           double *shares) {
    bool any_stopped = false;
    array_each (result, results)
        any_stopped |= result->stopped;
    int64_t first_stop = INT64_MAX, last_step = 0;
    array_each (result, results) {
        if (any_stopped)
            read_last_step(store, spec, result);
        first_stop = result->stopped ? MIN(first_stop, result->step) : first_stop;
        last_step = MAX(last_step, result->step);
    }
    AUTO_BUFFER Buffer listed = {0}, losses = {0}, steps = {0};
    size_t size = spec->space.count * sizeof(double), curves = 0;
    array_each (result, results) {
        bool went_on = result->step > first_stop && curves++ < MOST_CURVES_READ;
        double loss[] = {result->loss, went_on ? loss_at(store, spec, result, first_stop) : NAN};
        double step[] = {(double)(result->stopped ? result->step : last_step), (double)first_stop};
        for (size_t i = 0; i < (isfinite(loss[1]) ? 2 : 1); i++) {
            buffer_append(&listed, points + (result - results->items) * size, size);
            buffer_append(&losses, &loss[i], sizeof(double));
            buffer_append(&steps, &step[i], sizeof(double));
        }
    }
    ImportanceTrials trials = {losses.length / sizeof(double), (double *)listed.data, (double *)losses.data,
                               (double *)steps.data};
    return importance_estimate(&spec->space, &trials, shares);
}

// Shares are of the variation over the space as it is now.
static bool lies_within_ranges(Placement *placement, const json_t *parameters) {
    bool within = placement_find(placement, parameters) != PLACED_NOWHERE;
    for (size_t i = 0; i < placement->cube.count; i++)
        within &= placement->overhang[i] == 0;
    return within;
}

static json_t *importance(Store *store, const Subject *subject) {
    const Space *space = &subject->spec->space;
    AUTO_BUFFER Buffer points = {0};
    Results results = {0};
    AUTO_PLACEMENT Placement placement = placement_make(subject->spec);
    AUTO_ROWS Rows rows = store_history_from(store, subject->row->id, 0);
    for (TrialRow trial = {0}; rows_next(&rows, &trial);) {
        if (!trial.result || trial.outcome == OUTCOME_ABANDONED || trial.origin == ORIGIN_WARM_START ||
            trial.invalidated || !lies_within_ranges(&placement, trial.parameters))
            continue;
        buffer_append(&points, placement.point, space->count * sizeof(double));
        array_push(&results, {trial.id, .loss = trial.losses.data ? *(double *)trial.losses.data : NAN,
                              .stopped = trial.outcome == OUTCOME_STOPPED});
    }
    json_t *named = json_object();
    AUTO_FREE double *shares = NEW_ARRAY(double, space->count);
    Importance found =
        space->count ? estimate(store, subject->spec, &results, points.data, shares) : IMPORTANCE_UNKNOWN;
    array_free(&results);
    for (size_t i = 0; found != IMPORTANCE_UNKNOWN && i < space->count; i++)
        json_object_set_new(named, space->parameters[i].name, doc_number(shares[i]));
    return json_pack("{s:o, s:o*}", "importance", named, "unsure", found == IMPORTANCE_UNSURE ? json_true() : NULL);
}

json_t *views_importance(Views *views, const char *namespace, const char *experiment, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    return snapshot_finish(&snapshot, subject ? importance(snapshot.store, subject) : NULL);
}
