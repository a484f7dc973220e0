#include "server/controller/experiments/reconciler.h"

#include "server/controller/experiments/asks.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/confirm.h"
#include "server/controller/experiments/costs.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/experiments/demand.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/experiments/imports.h"
#include "server/controller/experiments/invalidation.h"
#include "server/controller/experiments/loading.h"
#include "server/controller/experiments/removal.h"
#include "server/controller/experiments/revisions.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/experiments/stalls.h"
#include "server/controller/experiments/warm_start.h"
#include "server/controller/trials/retention.h"
#include "server/controller/trials/verdicts.h"
#include "server/spec/placement.h"

static bool has_template(const Experiment *experiment) {
    return experiment->spec->runner->hands_out || experiment_can_read_template(experiment, &(Error){0});
}

// An edit may have changed the space since the point was queued.
static void create_queued_trial(Experiment *experiment, Placement *placement, const QueuedPointRow *queued) {
    json_auto_t *parameters = placement_runnable(placement, queued->parameters);
    experiment->progress.queued--;
    experiment_changed(experiment);
    if (parameters)
        trial_create(
            experiment,
            &(NewTrial){
                parameters, {0}, queued->labels, queued->parent, queued->lost_leases, experiment->progress.results});
    else
        experiment_warn(experiment, "queue", "A queued point was not run, since an edit has left it outside the space");
}

// Returns how many more trials it wants than were queued.
static int64_t take_queued_points(Experiment *experiment) {
    if (!demand_for_trials(experiment) || !has_template(experiment))
        return 0;
    if (ending_due(experiment, experiment->spec).type) // though not yet for certain
        return 0;
    if (!experiment->progress.queued)
        return demand_for_trials(experiment);
    AUTO_PLACEMENT Placement placement = placement_make(experiment->spec);
    AUTO_QUEUED_POINT QueuedPointRow queued = {0};
    while (confirm_search_share(experiment, demand_for_trials(experiment)) &&
           store_take_queued_point(experiment->state->store, experiment->row.id, &queued))
        create_queued_trial(experiment, &placement, &queued);
    return demand_for_trials(experiment);
}

static void unload_if_settled(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    if (experiment && experiment->progress.settled && !experiment->changed && !searcher_is_busy(experiment))
        experiment_unload(experiment);
}

static void settle(Experiment *experiment) {
    if (!experiment->progress.completion_time || experiment->trials.count || experiment->prune_due ||
        endings_are_in_doubt(experiment))
        return;
    if (!experiment->progress.settled)
        experiment_changed(experiment);
    experiment->progress.settled = true;
    state_after_commit(experiment->state, unload_if_settled, experiment->row.id);
}

// An edit or an invalidation is answered once the optimum and the ending have followed it.
static void answer_changes(Experiment *experiment) {
    if (experiment->progress.review || experiment->doubts_exhaustion ||
        (confirm_estimate_is_stale(experiment) && experiment->progress.estimated_results < 0))
        return;
    invalidations_answer(experiment);
    if (calls_await(experiment->state, COMMAND_UPDATE, experiment->row.id)) {
        json_auto_t *edited = experiment_show(experiment);
        calls_stop_awaiting(experiment->state, COMMAND_UPDATE, experiment->row.id, edited);
    }
}

static void advance(Experiment *experiment) {
    costs_update(experiment);
    endings_check(experiment);
    confirm_keep_reserve(experiment);
    int64_t wanted = 0;
    if (!searcher_is_proposing(experiment)) {
        imports_apply(experiment);
        endings_check(experiment);
        asks_serve(experiment, false);
        wanted = take_queued_points(experiment);
    }
    asks_serve(experiment, !searcher_advance(experiment, wanted));
    costs_update(experiment); // for the attempts that have just begun or been stopped
    conditions_describe(experiment);
    answer_changes(experiment);
    if (!endings_are_in_doubt(experiment))
        retention_advance(experiment);
    stalls_check(experiment);
    if (!deliveries_advance(experiment))
        settle(experiment);
}

// What cannot wait for a review or a warm start, since trials run on meanwhile.
static void keep_watch(Experiment *experiment) {
    costs_update(experiment);
    endings_check(experiment);
    deliveries_advance(experiment);
}

void reconcile(Experiment *experiment) {
    revisions_catch_up(experiment);
    if (experiment->row.deleted) {
        removal_advance(experiment);
    } else if (invalidations_advance(experiment) && warm_start_advance(experiment)) {
        if (calls_await(experiment->state, COMMAND_CREATE, experiment->row.id)) {
            json_auto_t *created = experiment_show(experiment);
            calls_stop_awaiting(experiment->state, COMMAND_CREATE, experiment->row.id, created);
        }
        advance(experiment);
    } else {
        keep_watch(experiment);
    }
    verdicts_send(experiment);
    map_remove(&experiment->state->touched, ID_KEY(experiment->row.id));
}
