#include "server/controller/experiments/resummary.h"

#include "server/controller/core/trial.h"

typedef struct Resummary {
    ExperimentSpec *spec;
    int64_t last_active;              // the id of the last active trial that is done
    int64_t trial, attempt, sequence; // of the last measurement read
    Summary *summaries;               // of those read
} Resummary;

void resummary_free(Experiment *experiment) {
    AUTO_FREE Resummary *resummary = TAKE(experiment->resummary);
    if (!resummary)
        return;
    summaries_free(resummary->spec, resummary->summaries);
    spec_release(resummary->spec);
}

// A further edit has it begin again.
static Resummary *resummary_get(Experiment *experiment) {
    if (!experiment->resummary || experiment->resummary->spec != experiment->spec) {
        resummary_free(experiment);
        experiment->resummary = NEW(Resummary);
        experiment->resummary->spec = spec_retain(experiment->spec);
    }
    return experiment->resummary;
}

static bool read_measurements(Resummary *resummary, Store *store, const TrialRow *trial, Micros deadline) {
    if (resummary->trial != trial->id || resummary->attempt != trial->attempt) {
        summaries_free(resummary->spec, resummary->summaries);
        *resummary = (Resummary){resummary->spec, resummary->last_active, trial->id, trial->attempt,
                                 .summaries = summaries_load(resummary->spec, NULL)};
    }
    AUTO_ROWS Rows rows = store_measurements_after(store, trial->id, trial->attempt, resummary->sequence);
    for (AUTO_MEASUREMENT MeasurementRow row = {0}; rows_next(&rows, &row);) {
        summaries_add_row(resummary->spec, resummary->summaries, &row);
        resummary->sequence = row.sequence;
        if (clock_steady() > deadline)
            return false;
    }
    return true;
}

static void take_best_report(const Resummary *resummary, Summary *summaries) {
    const Summary *read = resummary->summaries;
    if (read->count != summaries->count)
        return;
    summaries->best_step = read->best_step;
    summaries->in_best_report = read->in_best_report;
    for (size_t i = 1; i < resummary->spec->metric_count; i++) {
        summaries[i].at_best = read[i].at_best;
        summaries[i].has_at_best = read[i].has_at_best && summaries[i].count;
    }
}

bool resummary_of_active_trials(Experiment *experiment, Micros deadline) {
    Resummary *resummary = resummary_get(experiment);
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (trial->row.id <= resummary->last_active || !trial->summaries->count)
            continue;
        if (!read_measurements(resummary, experiment->state->store, &trial->row, deadline))
            return false;
        take_best_report(resummary, trial->summaries);
        trial_metrics_changed(trial);
        resummary->last_active = trial->row.id;
    }
    return true;
}

bool resummary_of_result(Experiment *experiment, TrialRow *row, Micros deadline) {
    Resummary *resummary = resummary_get(experiment);
    if (!read_measurements(resummary, experiment->state->store, row, deadline))
        return false;
    Summary *summaries = summaries_load(resummary->spec, row->observation);
    take_best_report(resummary, summaries);
    // Metrics that are no longer declared keep their entries.
    json_object_update_new(row->observation, summaries_store(resummary->spec, summaries));
    summaries_free(resummary->spec, summaries);
    return true;
}
