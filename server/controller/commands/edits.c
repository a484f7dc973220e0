#include "server/controller/commands/edits.h"

#include <math.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/experiments/loading.h"
#include "server/controller/experiments/removal.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/experiments/warm_start.h"
#include "server/controller/trials/scheduler.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"
#include "server/views/folders.h"
#include "server/views/objects.h"

static char *canonical(const json_t *value) {
    return json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
}

// Queues the initial trials that `before`, an earlier manifest or NULL, did not have.
static void queue_initial_trials(Experiment *experiment, const json_t *before) {
    const ExperimentSpec *spec = experiment->spec;
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    json_auto_t *earlier = json_object(); // how often each point was there
    json_t *values;
    size_t i;
    json_array_foreach (doc_get(before, "spec.initialTrials"), i, values) {
        AUTO_FREE char *key = canonical(values);
        json_object_set_new(earlier, key, json_integer(json_integer_value(json_object_get(earlier, key)) + 1));
    }
    json_array_foreach (doc_get(spec->manifest, "spec.initialTrials"), i, values) {
        AUTO_FREE char *key = canonical(values);
        json_t *times = json_object_get(earlier, key);
        Error error;
        if (json_integer_value(times) > 0) {
            json_integer_set(times, json_integer_value(times) - 1);
        } else if (point_read(spec, values, point, &error)) { // admission has checked it
            json_auto_t *parameters = stored_point_make(spec, point);
            experiment_queue_point(experiment, parameters, NULL, 0);
        }
    }
}

static void mark_submitted(Experiment *experiment, const Caller *caller) {
    State *state = experiment->state;
    if (state->options->only_submitted)
        map_put(&state->submitted, ID_KEY(experiment->row.id), (void *)caller);
    scheduler_reconsider(experiment);
    deliveries_reconsider(experiment);
}

static bool check_new(Call *call, const ExperimentSpec *spec, ProgressRow *progress) {
    Store *store = call->state->store;
    if (store_experiment_id(store, spec->namespace, spec->name))
        return object_exists(&call->error, RESOURCE_EXPERIMENT, spec->namespace, spec->name);
    state_save(call->state);
    return warm_start_plan(store, spec, &progress->warm_start, &call->error);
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
    mark_submitted(experiment, call->command->caller);
    queue_initial_trials(experiment, NULL);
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

static bool changes_spec(const Experiment *experiment, const json_t *manifest) {
    return !json_equal(doc_get(experiment->row.manifest, "spec"), doc_get(manifest, "spec"));
}

static void hold_back_pending(Experiment *experiment) {
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (!trial->attempt && trial->row.state == TRIAL_PENDING)
            trial_set_state(trial, TRIAL_PENDING, "Waiting for the experiment to be resumed");
    }
}

void edit_replace_spec(Experiment *experiment, ExperimentSpec *spec) {
    ExperimentRow *row = &experiment->row;
    row->generation += changes_spec(experiment, spec->manifest);
    json_auto_t *before = row->manifest;
    row->manifest = json_incref(spec->manifest);
    if (spec->suspend && !experiment->spec->suspend)
        hold_back_pending(experiment);
    const SearchProblem *was = &experiment->spec->problem;
    if (spec->problem.max_cost != was->max_cost || spec->problem.parallel_trials != was->parallel_trials)
        searcher_rebuild(experiment);
    spec_release(experiment->spec);
    experiment->spec = spec;
    experiment_changed(experiment);
    row->edit_version = experiment->progress.version;
    store_update_experiment(experiment->state->store, row);
    queue_initial_trials(experiment, before);
    deliveries_forget_removed(experiment, before);
    endings_reconsider(experiment);
}

static bool check_resumable(const Experiment *experiment, const ExperimentSpec *edited, Error *error) {
    if (edited->resume_policy != RESUME_NEVER || !experiment->progress.completion_time ||
        ending_due(experiment, edited).type)
        return true;
    return error_invalid(error, "spec.resumePolicy",
                         "is Never, so the finished experiment cannot be restarted by raising its limit");
}

static json_t *show_unsaved(Experiment *experiment, ExperimentSpec *spec) {
    ExperimentRow row = experiment->row;
    row.generation += changes_spec(experiment, spec->manifest);
    row.manifest = spec->manifest;
    return object_experiment(experiment->state->store, &(Subject){&row, &experiment->progress, spec});
}

void command_update_experiment(Call *call, Experiment *experiment) {
    if (!call_check_version(call, experiment->row.edit_version))
        return;
    ExperimentSpec *spec = spec_load(call->command->body, experiment->row.seed, &call->error);
    if (!spec || !check_resumable(experiment, spec, &call->error)) {
        call_fail(call);
    } else if (call->command->dry_run) {
        call_succeed(call, show_unsaved(experiment, spec));
    } else {
        if (!json_equal(spec->manifest, experiment->row.manifest))
            edit_replace_spec(experiment, TAKE(spec));
        mark_submitted(experiment, call->command->caller);
        endings_check(experiment);
        conditions_describe(experiment);
        call_succeed(call, experiment_show(experiment));
    }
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
