#include "server/controller/experiments/loading.h"

#include "base/log.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/experiments/resummary.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/trials/discard.h"
#include "server/controller/trials/handouts.h"
#include "server/controller/trials/jobs.h"
#include "server/controller/trials/remote_jobs.h"
#include "server/controller/trials/rereading.h"
#include "server/views/folders.h"

static void adopt(Trial *trial) {
    Store *store = trial->experiment->state->store;
    AUTO_ATTEMPT AttemptRow row = {0};
    if (!store_find_attempt(store, trial->row.id, trial->row.attempt, &row))
        return;
    if (row.outcome == ATTEMPT_RUNNING || trial_has_begun(trial)) // else it may be an earlier revision's
        trial->job = store_get_job(store, trial->row.id);
    if (row.outcome != ATTEMPT_RUNNING)
        return;
    if (!trial->experiment->spec->runner->hands_out)
        job_adopt(trial, &row);
    else if (!remote_job_adopt(trial, &row))
        handout_adopt(trial, &row);
}

// An attempt has ended without its trial if the job belongs to another copy of the database.
static void follow_disowned_attempt(Trial *trial) {
    const TrialRow *row = &trial->row;
    if (trial->attempt)
        return;
    if (row->stop > STOP_INTERRUPT || (row->stop == STOP_INTERRUPT && row->state == TRIAL_RUNNING))
        trial_stop(trial, row->stop, row->message);
    else if (row->state == TRIAL_RUNNING)
        trial_set_state(trial, TRIAL_PENDING, "Waiting to run again, since its job belongs to another data folder");
}

Experiment *experiment_get(State *state, int64_t id, Error *error) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    if (experiment)
        return experiment;
    experiment = NEW(Experiment);
    experiment->state = state;
    if (!store_get_experiment(state->store, id, &experiment->row, &experiment->progress))
        error_fill(error, ERROR_SYSTEM, "", "an experiment cannot be read from the database");
    else
        experiment->spec = spec_load(experiment->row.manifest, experiment->row.seed, error);
    if (!experiment->spec) {
        experiment_unload(experiment);
        return NULL;
    }
    experiment->folder = folder_of_experiment(state->config, &experiment->row);
    experiment->prune_due = !experiment->progress.settled;
    endings_recall(experiment);
    map_put(&state->experiments, ID_KEY(id), experiment);
    AUTO_ROWS Rows rows = store_active_trials(state->store, id);
    for (TrialRow row = {0}; rows_next(&rows, &row);)
        adopt(trial_load(experiment, &row));
    map_each (entry, &experiment->trials)
        follow_disowned_attempt(entry->value);
    experiment_touch(experiment);
    return experiment;
}

void experiment_stop_timers(Experiment *experiment) {
    Loop *loop = experiment->state->loop;
    loop_cancel_timer(loop, &experiment->wakeup);
    map_each (entry, &experiment->trials) {
        Attempt *attempt = ((Trial *)entry->value)->attempt;
        if (attempt)
            loop_cancel_timer(loop, &attempt->timer);
    }
}

void experiment_unload(Experiment *experiment) {
    State *state = experiment->state;
    experiment_stop_timers(experiment);
    map_remove(&state->experiments, ID_KEY(experiment->row.id));
    map_remove(&state->touched, ID_KEY(experiment->row.id));
    map_each (entry, &experiment->trials) {
        attempt_unload(entry->value);
        trial_unload(entry->value);
    }
    map_free(&experiment->trials);
    map_free(&experiment->changed_curves);
    deliveries_unload(experiment);
    searcher_free(experiment);
    front_free(&experiment->front);
    spec_release(experiment->spec);
    array_free(&experiment->asks);
    array_free(&experiment->imports);
    array_free(&experiment->invalidations);
    rereading_free(experiment);
    resummary_free(experiment);
    array_free(&experiment->reports);
    experiment_row_clear(&experiment->row);
    progress_row_clear(&experiment->progress);
    json_decref(experiment->units);
    free(experiment->folder);
    free(experiment);
}

void experiments_resume(State *state) {
    AUTO_ROWS Rows rows = store_unsettled_progress(state->store);
    for (ProgressRow progress = {0}; rows_next(&rows, &progress);) {
        Error error;
        Experiment *experiment = experiment_get(state, progress.experiment, &error);
        if (experiment)
            discard_again(experiment);
        else
            log_write(LOG_ERROR, NULL, "an experiment cannot be resumed: %s %s", error.field, error.message);
    }
}
