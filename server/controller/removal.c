#include "server/controller/removal.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/controller/commands.h"
#include "server/controller/discard.h"
#include "server/controller/experiments.h"
#include "server/controller/folders.h"
#include "server/controller/objects.h"
#include "server/controller/sampling.h"
#include "server/controller/trials.h"
#include "store/versions.h"

// Rows go a few at a time, so that other requests are served in between.
enum { TRIALS_PER_TURN = 256, POINTS_PER_TURN = 100000 };

static void record_deletion(State *state, Resource resource, json_t *metadata) {
    store_add_deletion(state->store, &(DeletionRow){++state->version, resource, metadata});
    json_decref(metadata);
}

// Watchers of trials hear of each one; if there are too many for that, they are made to list again.
static void record_deletions(Experiment *experiment) {
    State *state = experiment->state;
    Subject subject = {&experiment->row, &experiment->progress, experiment->spec};
    bool few = progress_trial_total(&experiment->progress) <= DELETIONS_KEPT / 10;
    if (few) {
        AUTO_ROWS Rows rows = store_trials_from(state->store, experiment->row.id, 0);
        for (TrialRow row = {0}; rows_next(&rows, &row);)
            if (row.origin == ORIGIN_RUN)
                record_deletion(state, RESOURCE_TRIAL, object_trial_metadata(&subject, &row));
    }
    store_forget_deletions(state->store, few ? 0 : ++state->version);
    record_deletion(state, RESOURCE_SUGGESTION, object_experiment_metadata(&subject));
    record_deletion(state, RESOURCE_EXPERIMENT, object_experiment_metadata(&subject));
}

static void refuse_waiting(Calls *calls) {
    array_each (call, calls) {
        object_not_found(&(*call)->error, RESOURCE_EXPERIMENT, (*call)->command->namespace, (*call)->command->name);
        call_fail(*call);
    }
    calls->count = 0;
}

void command_delete_experiment(Call *call, Experiment *experiment) {
    if (!call_check_version(call, experiment->row.edit_version))
        return;
    json_t *reply = experiment_show(experiment);
    if (call->command->dry_run) {
        call_succeed(call, reply);
        return;
    }
    log_write(LOG_INFO, experiment->row.name, "Experiment is deleted");
    experiment->row.deleted = true;
    experiment->progress.settled = false;
    experiment_changed(experiment);
    store_update_experiment(call->state->store, &experiment->row);
    record_deletions(experiment);
    refuse_waiting(&experiment->asks);
    refuse_waiting(&experiment->imports);
    map_each (entry, &experiment->trials)
        trial_stop(entry->value, STOP_KILL, "Killed, because the experiment was deleted");
    call_await(call, reply, experiment->row.id);
}

static void remove_rows(State *state, void *event) {
    Experiment *experiment = event;
    ARRAY(int64_t) ids = {0};
    int64_t points = 0;
    AUTO_TRIAL TrialRow row = {0};
    Rows rows = store_trials_from(state->store, experiment->row.id, 0);
    while (ids.count < TRIALS_PER_TURN && points < POINTS_PER_TURN && rows_next(&rows, &row)) {
        array_push(&ids, row.id);
        points += row.point_count;
        discard_now(experiment, &row);
    }
    rows_close(&rows);
    array_each (id, &ids)
        store_remove_trial(state->store, *id);
    if (ids.count) {
        state_post(state, remove_rows, NULL, experiment);
    } else {
        store_remove_experiment(state->store, experiment->row.id);
        state_ended(state, COMMAND_DELETE, experiment->row.id, NULL);
        experiment_unload(experiment);
    }
    array_free(&ids);
}

// On a worker thread. Nothing unloads or changes the experiment meanwhile.
static void remove_files(void *argument) {
    Experiment *experiment = argument;
    AUTO_FREE char *cache = folder_of_cache(experiment->state->config);
    AUTO_FREE char *checkouts = text_format("%s/%s", cache, experiment->row.uid);
    Error error;
    if (!file_remove_tree(experiment->folder, &error) || !file_remove_tree(checkouts, &error))
        log_write(LOG_WARNING, experiment->row.name, "%s", error.message);
    state_post(experiment->state, remove_rows, NULL, experiment);
}

static void begin_removing(State *state, int64_t id) {
    workers_run(state->chores, remove_files, map_get(&state->experiments, ID_KEY(id)));
}

void removal_advance(Experiment *experiment) {
    if (experiment->removing || experiment->trials.count || sampling_is_busy(experiment))
        return;
    experiment->removing = true;
    state_after_commit(experiment->state, begin_removing, experiment->row.id);
}
