#include "server/controller/retention.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/controller/folders.h"
#include "server/controller/front.h"

static void remove_folder(void *argument) {
    AUTO_FREE char *folder = argument;
    Error error;
    if (!file_remove_tree(folder, &error))
        log_write(LOG_WARNING, NULL, "%s", error.message);
}

static void prune(State *state, int64_t id) {
    AUTO_TRIAL TrialRow trial = {0};
    AUTO_EXPERIMENT ExperimentRow experiment = {0};
    AUTO_PROGRESS ProgressRow progress = {0};
    if (!store_get_trial(state->store, id, &trial) ||
        !store_get_experiment(state->store, trial.experiment, &experiment, &progress))
        return;
    AUTO_FREE char *folder = folder_of_experiment(state->config, &experiment);
    workers_run(state->chores, remove_folder, folder_of_trial(folder, trial.name));
}

// Any finished trial of these may yet become a parent.
static bool needs_checkpoints(const Experiment *experiment) {
    const char *algorithm = experiment->spec->problem.algorithm;
    return (text_equal(algorithm, "hyperband") || text_equal(algorithm, "pbt")) &&
           (!experiment->progress.completion_time || experiment->progress.counts[TRIAL_RUNNING]);
}

void retention_apply(Experiment *experiment) {
    State *state = experiment->state;
    size_t kept = state->config->keep_best_trials;
    if (!kept || needs_checkpoints(experiment) || experiment->row.deleted)
        return;
    ARRAY(TrialRow) trials = {0};
    Front front = {.objectives = experiment->spec->problem.objective_count};
    AUTO_ROWS Rows rows = store_trials_with_files(state->store, experiment->row.id);
    for (TrialRow row = {0}; rows_next(&rows, &row); row = (TrialRow){0}) {
        array_push(&trials, row);
        if (front.objectives > 1)
            front_offer(&front, &row);
    }
    for (size_t i = 0; i < trials.count; i++) {
        TrialRow *row = &trials.items[i];
        if (i >= kept && row->id != experiment->progress.best_trial && !front_has(&front, row->id)) {
            row->has_files = false;
            store_save_trial(state->store, row);
            state_after_commit(state, prune, row->id);
        }
        trial_row_clear(row);
    }
    array_free(&trials);
    front_free(&front);
}
