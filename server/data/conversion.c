#include "server/data/conversion.h"

#include <math.h>

#include "server/spec/stored_points.h"
#include "server/spec/variables.h"
#include "server/values/optimum.h"
#include "store/attempts.h"
#include "store/format1.h"

static void convert_note(const ExperimentSpec *spec, Blob *note) {
    size_t count = 0;
    AUTO_FREE void *raw = note->data;
    note->data = note->size ? search_upgrade_note(&spec->problem, raw, note->size, &count) : NULL;
    note->size = note->data ? count * sizeof(double) : 0;
}

// Format 1 kept no metric's value at the objective's best.
static Summary *summarise(Store *store, const ExperimentSpec *spec, const TrialRow *trial) {
    if (!trial->measurement_count || spec->metric_count == 1)
        return summaries_load(spec, trial->observation);
    Summary *summaries = summaries_load(spec, NULL);
    AUTO_ROWS Rows rows = store_measurements_after(store, trial->id, trial->attempt, 0);
    for (MeasurementRow row = {0}; rows_next(&rows, &row);)
        summaries_add_row(spec, summaries, &row);
    return summaries;
}

static void add_up_costs(Store *store, TrialRow *trial) {
    trial->cost = trial->origin == ORIGIN_RUN ? 0 : NAN;
    AUTO_ROWS Rows rows = store_attempts_of(store, trial->id);
    for (AttemptRow attempt = {0}; rows_next(&rows, &attempt);) {
        trial->earlier_cost = trial->cost;
        if (attempt.run_time && attempt.completion_time > attempt.run_time)
            trial->cost += (double)(attempt.completion_time - attempt.run_time) / SECOND;
    }
}

// Scores it again, since format 1 kept a stopped trial's forecast in place of its loss, and ranked by other rules.
static void convert_result(Store *store, const ExperimentSpec *spec, ProgressRow *progress, Front *front,
                           TrialRow *trial) {
    add_up_costs(store, trial);
    if (trial->origin == ORIGIN_RUN) {
        Summary *summaries = summarise(store, spec, trial);
        json_decref(trial->observation);
        trial->observation = summaries_store(spec, summaries);
        if (trial->losses.data) {
            ranking_score(spec, summaries, trial);
            optimum_offer(store, spec, progress, trial, false);
            optimum_offer_to_front(store, spec, front, trial);
        }
        summaries_free(spec, summaries);
        progress->cost += trial->cost;
        progress->finished_cost += trial->result ? trial->cost : 0;
    }
    store_save_trial(store, trial);
}

static void convert_experiment(Store *store, const ExperimentSpec *spec, ProgressRow *progress) {
    for (Format1Point old = {0}; store_next_format1_queued(store, progress->experiment, &old);) {
        old.parameters = stored_point_make(spec, old.point.data);
        store_convert_queued(store, &old);
    }
    Front front = {0};
    progress->best_loss = NAN; // a best trial whose objective is text stays
    AUTO_TRIAL TrialRow trial = {0};
    for (Format1Point old = {0}; store_next_format1_trial(store, progress->experiment, &old);) {
        store_get_trial(store, old.id, &trial);
        old.parameters = stored_point_make(spec, old.point.data);
        old.seed = trial_seed(spec, trial.position);
        convert_note(spec, &old.note);
        store_convert_trial(store, &old);
        convert_result(store, spec, progress, &front, &trial);
    }
    front_free(&front);
    store_update_progress(store, progress);
}

bool convert_format_1(Store *store, Error *error) {
    store_convert_attempts(store);
    AUTO_EXPERIMENT ExperimentRow row = {0};
    AUTO_PROGRESS ProgressRow progress = {0};
    while (store_get_experiment(store, store_next_experiment(store, row.id), &row, &progress)) {
        AUTO_SPEC ExperimentSpec *spec = spec_load(row.manifest, row.seed, error);
        if (!spec)
            return false;
        convert_experiment(store, spec, &progress);
    }
    return true;
}
