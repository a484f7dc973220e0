#include "server/controller/trials/discard.h"

#include "base/log.h"
#include "server/controller/core/runner_pool.h"
#include "store/attempts.h"

void discard_now(Experiment *experiment, const TrialRow *row) {
    const RunnerType *type = experiment->spec->runner;
    AUTO_ATTEMPT AttemptRow attempt = {0};
    if (!type->discard || !store_find_attempt(experiment->state->store, row->id, row->attempt, &attempt))
        return;
    Error error;
    void *runner = runner_pool_get(experiment->state, type, &error);
    if (runner)
        type->discard(runner, experiment->row.namespace, row->name, attempt.memo);
    else
        log_write(LOG_WARNING, row->name, "its job cannot be removed: %s", error.message);
}

static void discard_by_id(State *state, int64_t id) {
    AUTO_TRIAL TrialRow row = {0};
    Experiment *experiment =
        store_get_trial(state->store, id, &row) ? map_get(&state->experiments, ID_KEY(row.experiment)) : NULL;
    if (experiment)
        discard_now(experiment, &row);
}

static bool discards_jobs(const ExperimentSpec *spec) {
    return spec->runner->discard && !spec->retain;
}

void discard_later(Experiment *experiment, int64_t trial) {
    if (discards_jobs(experiment->spec))
        state_after_commit(experiment->state, discard_by_id, trial);
}

void discard_again(Experiment *experiment) {
    if (!discards_jobs(experiment->spec))
        return;
    int64_t recent = experiment->progress.results - experiment->spec->parallel_trials;
    AUTO_ROWS Rows rows = store_results_after(experiment->state->store, experiment->row.id, recent > 0 ? recent : 0);
    for (TrialRow row = {0}; rows_next(&rows, &row);)
        discard_later(experiment, row.id);
}
