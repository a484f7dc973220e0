#include "server/controller/experiments/reconciler.h"

#include "server/controller/experiments/asks.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/costs.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/experiments/demand.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/experiments/imports.h"
#include "server/controller/experiments/loading.h"
#include "server/controller/experiments/removal.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/experiments/stalls.h"
#include "server/controller/experiments/warm_start.h"
#include "server/controller/trials/retention.h"
#include "server/controller/trials/verdicts.h"

static bool has_template(const Experiment *experiment) {
    AUTO_FREE char *text = NULL;
    return experiment->spec->runner->hands_out || experiment_read_template(experiment, &text, &(Error){0});
}

// Returns how many more trials it wants than were queued.
static int64_t take_queued_points(Experiment *experiment) {
    ProgressRow *progress = &experiment->progress;
    int64_t wanted = demand_for_trials(experiment);
    if (!wanted || !has_template(experiment))
        return 0;
    AUTO_QUEUED_POINT QueuedPointRow queued = {0};
    for (; wanted && progress->queued && store_take_queued_point(experiment->state->store, experiment->row.id, &queued);
         wanted--) {
        progress->queued--;
        trial_create(
            experiment,
            &(NewTrial){queued.parameters, {0}, queued.labels, queued.parent, queued.lost_leases, progress->results});
    }
    return wanted;
}

static void unload_if_settled(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    if (experiment && experiment->progress.settled && !experiment->changed && !searcher_is_busy(experiment))
        experiment_unload(experiment);
}

static void settle(Experiment *experiment) {
    if (!experiment->progress.completion_time || experiment->trials.count || experiment->prune_due)
        return;
    if (!experiment->progress.settled)
        experiment_changed(experiment);
    experiment->progress.settled = true;
    state_after_commit(experiment->state, unload_if_settled, experiment->row.id);
}

static void advance(Experiment *experiment) {
    costs_update(experiment);
    endings_check(experiment);
    int64_t wanted = 0;
    if (!searcher_is_proposing(experiment)) {
        imports_apply(experiment);
        asks_serve(experiment, false);
        wanted = take_queued_points(experiment);
    }
    asks_serve(experiment, !searcher_advance(experiment, wanted));
    costs_update(experiment); // for the attempts that have just begun or been stopped
    conditions_describe(experiment);
    retention_advance(experiment);
    stalls_check(experiment);
    if (!deliveries_advance(experiment))
        settle(experiment);
}

void reconcile(Experiment *experiment) {
    if (experiment->row.deleted) {
        removal_advance(experiment);
    } else if (warm_start_advance(experiment)) {
        if (calls_await(experiment->state, COMMAND_CREATE, experiment->row.id)) {
            json_auto_t *created = experiment_show(experiment);
            calls_stop_awaiting(experiment->state, COMMAND_CREATE, experiment->row.id, created);
        }
        advance(experiment);
    }
    verdicts_send(experiment);
    map_remove(&experiment->state->touched, ID_KEY(experiment->row.id));
}
