#include "server/controller/experiments.h"

#include "base/log.h"
#include "server/controller/discard.h"
#include "server/controller/folders.h"
#include "server/controller/objects.h"
#include "server/controller/sampling.h"
#include "server/controller/trials.h"
#include "store/receipts.h"

#define HOUR (3600 * SECOND)
#define RECEIPT_LIFE (24 * HOUR)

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
    map_put(&state->experiments, ID_KEY(id), experiment);
    trials_load(experiment);
    experiment_touch(experiment);
    return experiment;
}

void experiment_unload(Experiment *experiment) {
    State *state = experiment->state;
    map_remove(&state->experiments, ID_KEY(experiment->row.id));
    map_remove(&state->touched, ID_KEY(experiment->row.id));
    map_each (entry, &experiment->trials)
        trial_unload(entry->value);
    map_free(&experiment->trials);
    loop_cancel_timer(state->loop, &experiment->deadline);
    sampling_drop(experiment);
    if (experiment->stopper)
        stopper_free(experiment->stopper);
    if (experiment->spec)
        spec_release(experiment->spec);
    array_free(&experiment->asks);
    array_free(&experiment->imports);
    experiment_row_clear(&experiment->row);
    progress_row_clear(&experiment->progress);
    free(experiment->folder);
    free(experiment->obstacle);
    free(experiment);
}

static void keep_house(void *argument) {
    State *state = argument;
    store_remove_receipts_before(state->store, clock_now() - RECEIPT_LIFE);
    loop_set_timer(state->loop, &state->housekeeping, HOUR, keep_house, state);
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
    loop_set_timer(state->loop, &state->housekeeping, HOUR, keep_house, state);
}

void experiment_touch(Experiment *experiment) {
    map_put(&experiment->state->touched, ID_KEY(experiment->row.id), experiment);
}

void experiment_changed(Experiment *experiment) {
    State *state = experiment->state;
    experiment_touch(experiment);
    if (!experiment->changed)
        array_push(&state->changed_experiments, experiment->row.id);
    experiment->changed = true;
    experiment->progress.version = ++state->version;
    experiment->progress.changed_time = clock_now();
}

void experiments_save(State *state) {
    array_each (id, &state->changed_trials) {
        Trial *trial = map_get(&state->trials, ID_KEY(*id));
        if (trial)
            trial_save(trial);
    }
    array_each (id, &state->changed_experiments) {
        Experiment *experiment = map_get(&state->experiments, ID_KEY(*id));
        if (experiment) {
            store_update_progress(state->store, &experiment->progress);
            experiment->changed = false;
        }
    }
    state->changed_trials.count = state->changed_experiments.count = 0;
}

json_t *experiment_show(Experiment *experiment) {
    experiments_save(experiment->state);
    Subject subject = {&experiment->row, &experiment->progress, experiment->spec};
    return object_experiment(experiment->state->store, &subject, false);
}

bool experiment_is_open(const Experiment *experiment) {
    const State *state = experiment->state;
    bool in_scope = !state->options->only_submitted || !experiment->spec->runner ||
                    map_get(&state->submitted, ID_KEY(experiment->row.id));
    return in_scope && !experiment->row.deleted && !experiment->progress.completion_time && !experiment->spec->suspend;
}

int64_t experiment_budget_left(const Experiment *experiment, int64_t under_way) {
    if (experiment->spec->max_trials < 0)
        return INT64_MAX;
    return experiment->spec->max_trials - progress_finished_total(&experiment->progress) - under_way;
}

void experiment_queue_point(Experiment *experiment, const double *point, const TrialRow *like, int64_t lapses) {
    QueuedPointRow row = {.experiment = experiment->row.id,
                          .point = {(void *)point, experiment->spec->space.count * sizeof *point},
                          .parent = like ? like->parent : 0,
                          .lapses = lapses,
                          .labels = like ? like->labels : NULL};
    store_queue_point(experiment->state->store, &row);
    experiment->progress.queued++;
    experiment_changed(experiment);
}
