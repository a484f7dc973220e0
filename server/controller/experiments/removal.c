#include "server/controller/experiments/removal.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/controller/experiments/loading.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/experiments/warm_start.h"
#include "server/controller/trials/attempts.h"
#include "server/controller/trials/discard.h"
#include "server/data/reserve.h"
#include "server/views/folders.h"
#include "server/views/objects.h"
#include "store/receipts.h"
#include "store/versions.h"

enum { ROWS_AT_ONCE = 2000 };
#define SOURCE_PAUSE (100 * MILLISECOND)

static void record_deletion(State *state, Resource resource, json_t *metadata) {
    store_add_deletion(state->store, &(DeletionRow){++state->version, resource, metadata});
    json_decref(metadata);
}

// Watchers of trials hear of each one; if there are too many for that, they are made to list again.
static void record_deletions(Experiment *experiment) {
    State *state = experiment->state;
    Subject subject = {&experiment->row, &experiment->progress, experiment->spec};
    bool few = progress_next_position(&experiment->progress) <= DELETIONS_KEPT / 10;
    if (few) {
        AUTO_ROWS Rows rows = store_trial_metadata(state->store, experiment->row.id);
        for (TrialRow row = {0}; rows_next(&rows, &row);)
            record_deletion(state, RESOURCE_TRIAL, object_trial_metadata(&subject, &row));
    }
    store_forget_deletions(state->store, few ? 0 : ++state->version);
    record_deletion(state, RESOURCE_SUGGESTION, object_experiment_metadata(&subject));
    record_deletion(state, RESOURCE_EXPERIMENT, object_experiment_metadata(&subject));
}

static void refuse_waiting(Calls *calls) {
    array_each (call, calls) {
        object_not_found(&(*call)->error, RESOURCE_EXPERIMENT, (*call)->command->namespace, (*call)->command->name);
        json_decref((*call)->reply);
        call_fail(*call);
    }
    calls->count = 0;
}

void removal_begin(Experiment *experiment) {
    log_write(LOG_INFO, experiment->row.name, "Experiment is deleted");
    experiment->row.deleted = true;
    experiment->progress.settled = false;
    experiment_changed(experiment);
    store_update_experiment(experiment->state->store, &experiment->row);
    record_deletions(experiment);
    refuse_waiting(&experiment->asks);
    refuse_waiting(&experiment->imports);
    refuse_waiting(&experiment->invalidations);
    map_each (entry, &experiment->trials)
        trial_stop(entry->value, STOP_KILL, "Killed, because the experiment was deleted");
}

// False once only the experiment's own rows are left.
static bool remove_some_rows(Experiment *experiment) {
    Store *store = experiment->state->store;
    AUTO_TRIAL TrialRow row = {0};
    Rows rows = store_results_after(store, experiment->row.id, 0);
    bool found = rows_next(&rows, &row);
    rows_close(&rows);
    if (!found)
        return store_remove_receipts_of(store, experiment->row.id, ROWS_AT_ONCE);
    if (row.measurement_count <= ROWS_AT_ONCE || !store_remove_measurements(store, row.id, ROWS_AT_ONCE)) {
        discard_now(experiment, &row);
        store_remove_trial(store, row.id);
    }
    return true;
}

static void finish(State *state, int64_t id) {
    experiment_unload(map_get(&state->experiments, ID_KEY(id)));
}

static void remove_rows(Experiment *experiment) {
    State *state = experiment->state;
    for (Micros deadline = clock_steady() + TIME_SLICE; remove_some_rows(experiment);) {
        if (clock_steady() > deadline) {
            experiment_wake_in(experiment, 0);
            return;
        }
    }
    experiment->removal = REMOVAL_DONE;
    store_remove_experiment(state->store, experiment->row.id);
    calls_stop_awaiting(state, COMMAND_DELETE, experiment->row.id, NULL);
    state_after_commit(state, finish, experiment->row.id);
}

static void take_files_removed(State *state, void *event) {
    Experiment *experiment = event;
    experiment->removal = REMOVAL_OF_ROWS;
    experiment_touch(experiment);
}

// On a worker thread. Nothing unloads or changes the experiment meanwhile.
static void remove_files(void *argument) {
    Experiment *experiment = argument;
    AUTO_FREE char *cache = folder_of_cache(experiment->state->config);
    AUTO_FREE char *checkouts = text_format("%s/%s", cache, experiment->row.uid);
    Error error;
    if (!file_remove_tree(experiment->folder, &error) || !file_remove_tree(checkouts, &error))
        log_write(LOG_WARNING, experiment->row.name, "%s", error.message);
    reserve_keep(experiment->state->config);
    state_post(experiment->state, take_files_removed, NULL, experiment);
}

static void begin_removing(State *state, int64_t id) {
    workers_run(state->file_threads, remove_files, map_get(&state->experiments, ID_KEY(id)));
}

void removal_advance(Experiment *experiment) {
    if (experiment->removal == REMOVAL_OF_ROWS)
        remove_rows(experiment);
    if (experiment->removal != REMOVAL_NOT_BEGUN || experiment->trials.count || searcher_is_busy(experiment) ||
        experiment->rereading)
        return;
    if (warm_start_reads_from(experiment)) {
        experiment_wake_in(experiment, SOURCE_PAUSE);
        return;
    }
    experiment->removal = REMOVAL_OF_FILES;
    state_after_commit(experiment->state, begin_removing, experiment->row.id);
}
