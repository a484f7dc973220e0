#include "server/controller/trials/retention.h"

#include "base/file.h"
#include "base/log.h"
#include "server/views/folders.h"

enum { PRUNED_AT_ONCE = 256 };

static void remove_folder(void *argument) {
    AUTO_FREE char *folder = argument;
    Error error;
    if (!file_remove_tree(folder, &error))
        log_write(LOG_WARNING, NULL, "%s", error.message);
}

static void prune(State *state, int64_t id) {
    AUTO_TRIAL TrialRow trial = {0};
    const Experiment *experiment =
        store_get_trial(state->store, id, &trial) ? map_get(&state->experiments, ID_KEY(trial.experiment)) : NULL;
    if (experiment)
        workers_run(state->file_threads, remove_folder, folder_of_trial(experiment->folder, trial.name));
}

// Any repeat may yet turn out to be the optimum.
static bool needs_checkpoints(const Experiment *experiment) {
    bool confirming = experiment->spec->confirm_trials && experiment->progress.repeats;
    return (confirming || search_capabilities(experiment->spec->problem.algorithm) & SAMPLER_PARENTS) &&
           (!experiment->progress.completion_time || experiment->progress.counts[TRIAL_RUNNING]);
}

void retention_advance(Experiment *experiment) {
    State *state = experiment->state;
    size_t kept = state->config->keep_best_trials;
    bool due = experiment->prune_due && kept && !needs_checkpoints(experiment);
    experiment->prune_due = false;
    if (!due)
        return;
    TrialIds ids = {0};
    AUTO_ROWS Rows rows = store_trials_to_prune(state->store, experiment->row.id, kept, PRUNED_AT_ONCE);
    for (TrialRow row = {0}; rows_next(&rows, &row);)
        array_push(&ids, row.id);
    array_each (id, &ids) {
        if (*id == experiment->progress.best_trial)
            continue;
        store_forget_files(state->store, *id);
        state_after_commit(state, prune, *id);
    }
    if ((experiment->prune_due = ids.count == PRUNED_AT_ONCE))
        experiment_wake_in(experiment, 0);
    array_free(&ids);
}
