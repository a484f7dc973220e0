#include "server/controller/commands.h"

#include "base/text.h"
#include "server/controller/experiments.h"
#include "server/controller/objects.h"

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
        [COMMAND_INTERRUPT] = command_interrupt,
    };
    static void (*const on_trial[])(Call *, const Target *) = {
        [COMMAND_METRICS] = command_metrics,
        [COMMAND_TELL] = command_tell,
        [COMMAND_KILL] = command_kill,
        [COMMAND_RETRY] = command_retry,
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

bool call_check_version(Call *call, int64_t edit_version) {
    if (!call->command->version || call->command->version >= edit_version)
        return true;
    call_refuse(call, ERROR_CONFLICT,
                "\"%s\" has been modified since resourceVersion %lld; read it again and repeat the change",
                call->command->name, (long long)call->command->version);
    return false;
}

bool body_check_members(const json_t *value, const char *field, const char *const *known, Error *error) {
    if (!json_is_object(value))
        return error_invalid(error, *field ? field : "body", "must be a JSON object, not %s", doc_type_name(value));
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member) {
        if (text_index(key, known) >= 0)
            continue;
        AUTO_FREE char *path = text_format("%s%s%s", field, *field ? "." : "", key);
        AUTO_FREE char *names = text_join(known, ", ");
        return error_invalid(error, path, "unknown field; the fields are: %s", names);
    }
    return true;
}
