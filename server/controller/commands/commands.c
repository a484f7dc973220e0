#include "server/controller/commands/commands.h"

#include "server/controller/commands/handlers.h"
#include "server/controller/experiments/loading.h"
#include "server/views/objects.h"

static void apply_to_experiment(Call *call, void (*apply)(Call *, Experiment *)) {
    const Command *command = call->command;
    int64_t id = store_experiment_id(call->state->store, command->namespace, command->name);
    Experiment *experiment = NULL;
    if (!id)
        object_not_found(&call->error, RESOURCE_EXPERIMENT, command->namespace, command->name);
    else
        experiment = experiment_get(call->state, id, &call->error);
    if (experiment)
        apply(call, experiment);
    else
        call_fail(call);
}

static void apply_to_trial(Call *call, void (*apply)(Call *, const Target *)) {
    State *state = call->state;
    int64_t id = store_trial_id(state->store, call->command->namespace, call->command->name);
    Trial *active = map_get(&state->trials, ID_KEY(id));
    AUTO_TRIAL TrialRow row = {0};
    Experiment *experiment = NULL;
    if (active)
        experiment = active->experiment;
    else if (store_get_trial(state->store, id, &row))
        experiment = experiment_get(state, row.experiment, &call->error);
    else
        object_not_found(&call->error, RESOURCE_TRIAL, call->command->namespace, call->command->name);
    if (experiment)
        apply(call, &(Target){experiment, active ? &active->row : &row, active});
    else
        call_fail(call);
}

void command_apply(Call *call) {
    static void (*const on_experiment[])(Call *, Experiment *) = {
        [COMMAND_UPDATE] = command_update_experiment,
        [COMMAND_DELETE] = command_delete_experiment,
        [COMMAND_ASK] = command_ask,
        [COMMAND_IMPORT] = command_import,
        [COMMAND_QUEUE] = command_queue,
        [COMMAND_DEQUEUE] = command_dequeue,
        [COMMAND_INTERRUPT] = command_interrupt,
        [COMMAND_INVALIDATE_MANY] = command_invalidate_many,
    };
    static void (*const on_trial[])(Call *, const Target *) = {
        [COMMAND_METRICS] = command_metrics, [COMMAND_ERASE_METRICS] = command_erase_metrics,
        [COMMAND_TELL] = command_tell,       [COMMAND_KILL] = command_kill,
        [COMMAND_RETRY] = command_retry,     [COMMAND_INVALIDATE] = command_invalidate,
    };
    CommandKind kind = call->command->kind;
    if (kind <= COMMAND_DELETE && call->command->resource != RESOURCE_EXPERIMENT)
        command_change_document(call);
    else if (kind == COMMAND_CREATE)
        command_create_experiment(call);
    else if (on_trial[kind])
        apply_to_trial(call, on_trial[kind]);
    else
        apply_to_experiment(call, on_experiment[kind]);
}
