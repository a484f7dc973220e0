// Creating and deleting an experiment.
#include <math.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/commands/updates.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/loading.h"
#include "server/controller/experiments/removal.h"
#include "server/controller/experiments/warm_start.h"
#include "server/views/folders.h"
#include "server/views/objects.h"

static bool check_new(Call *call, const ExperimentSpec *spec, ProgressRow *progress) {
    Store *store = call->state->store;
    if (store_experiment_id(store, spec->namespace, spec->name))
        return object_exists(&call->error, RESOURCE_EXPERIMENT, spec->namespace, spec->name);
    state_save(call->state);
    progress->warm_start = warm_start_plan(store, spec);
    return warm_start_check(store, spec, NULL, &call->error);
}

static void create(Call *call, ExperimentRow *row, ProgressRow *progress) {
    State *state = call->state;
    row->created_version = row->edit_version = progress->version = ++state->version;
    store_add_experiment(state->store, row, progress);
    Experiment *experiment = experiment_get(state, row->id, &call->error);
    if (!experiment) {
        call_fail(call);
        return;
    }
    log_write(LOG_INFO, row->name, "Experiment is created in namespace %s", row->namespace);
    update_mark_submitted(experiment, call->command->caller);
    update_queue_initial_trials(experiment, NULL);
    conditions_describe(experiment);
    if (progress->warm_start)
        call_await(call, experiment_show(experiment), row->id);
    else
        call_succeed(call, experiment_show(experiment));
}

void command_create_experiment(Call *call) {
    json_t *manifest = call->command->body;
    AUTO_EXPERIMENT ExperimentRow row = {.uid = store_new_uid(),
                                         .namespace = text_copy(doc_text(manifest, "metadata.namespace")),
                                         .name = text_copy(doc_text(manifest, "metadata.name")),
                                         .created_time = clock_now(),
                                         .generation = 1,
                                         .revision = 1,
                                         .manifest = json_incref(manifest),
                                         .created_by = text_copy(call->command->caller->name)};
    AUTO_PROGRESS ProgressRow progress = {
        .changed_time = row.created_time, .best_loss = NAN, .conditions = conditions_new()};
    row.folder = folder_to_store(call->state->config, &row);
    if (getentropy(&row.seed, sizeof row.seed) != 0)
        abort();
    ExperimentSpec *spec = spec_load(manifest, row.seed, &call->error);
    if (!spec || !check_new(call, spec, &progress))
        call_fail(call);
    else if (call->command->dry_run)
        call_succeed(call, object_experiment(call->state->store, &(Subject){&row, &progress, spec}));
    else
        create(call, &row, &progress);
    if (spec)
        spec_release(spec);
}

void command_delete_experiment(Call *call, Experiment *experiment) {
    if (!call_check_version(call, experiment->row.edit_version))
        return;
    json_t *reply = experiment_show(experiment);
    if (call->command->dry_run) {
        call_succeed(call, reply);
        return;
    }
    removal_begin(experiment);
    call_await(call, reply, experiment->row.id);
}
