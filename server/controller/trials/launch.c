#include "server/controller/trials/launch.h"

#include "base/base64.h"
#include "base/text.h"
#include "server/runners/katib_proxy.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"
#include "server/spec/variables.h"
#include "server/views/folders.h"
#include "server/views/objects.h"
#include "store/documents.h"

static json_t *decode_secret(const json_t *data) {
    json_t *values = json_object(), *encoded;
    const char *key;
    json_object_foreach ((json_t *)data, key, encoded) {
        AUTO_BUFFER Buffer plain = {0};
        base64_decode(json_string_value(encoded) ?: "", &plain);
        json_object_set_new(values, key, doc_string_of(buffer_text(&plain), plain.length));
    }
    return values;
}

json_t *launch_look_up(void *context, bool secret, const char *name) {
    const Experiment *experiment = context;
    AUTO_DOCUMENT DocumentRow row = {0};
    if (!store_find_document(experiment->state->store, secret ? RESOURCE_SECRET : RESOURCE_CONFIG_MAP,
                             experiment->row.namespace, name, &row))
        return NULL;
    json_t *data = doc_get(row.manifest, "data");
    return secret ? decode_secret(data) : data ? json_incref(data) : json_object();
}

void launch_forget(Trial *trial) {
    json_decref(TAKE(trial->job));
    trial->lowered = false;
}

static bool lower(const Trial *trial, const json_t *job, TrialLaunch *launch, Error *error) {
    const Experiment *experiment = trial->experiment;
    AUTO_FREE char *folder = folder_of_trial(experiment->folder, trial->row.name);
    trial_launch_free(launch);
    return trial_lower(launch, trial_job_spec(trial), experiment->state->config, job, folder, error) ||
           error_set(error, ERROR_INVALID, "The %s runner cannot run it: %s%s%s", experiment->spec->runner->name,
                     error->field, *error->field ? ": " : "", error->message);
}

static json_t *render(const Trial *trial, const json_t *assignments, const char *template_text, Error *error) {
    json_t *job =
        trial_render(trial_job_spec(trial), trial->row.name, trial->row.seed, assignments, template_text, error);
    if (!job)
        error_fill(error, ERROR_INVALID, "", "The template cannot be rendered: %s %s", error->field, error->message);
    return job;
}

// Admission has seen this point work, so if it fails now, the template or the configuration has changed.
static bool least_point_works(const Trial *trial, const char *template_text) {
    const ExperimentSpec *spec = trial_job_spec(trial);
    AUTO_FREE double *point = point_at_end(spec, false);
    Error error;
    json_auto_t *assignments = point_assignments(spec, point), *job = render(trial, assignments, template_text, &error);
    TrialLaunch launch = {0};
    bool works = job && lower(trial, job, &launch, &error);
    trial_launch_free(&launch);
    return works;
}

static bool render_and_lower(Trial *trial, Error *error) {
    Experiment *experiment = trial->experiment;
    AUTO_FREE char *template_text = NULL;
    launch_forget(trial);
    if (!experiment_read_template(experiment, trial_job_spec(trial), &template_text, error))
        return error_set(error, ERROR_UNAVAILABLE, "Waiting for its template: %s", error->message);
    json_auto_t *assignments = stored_point_assignments(trial_job_spec(trial), trial->row.parameters);
    if ((trial->job = render(trial, assignments, template_text, error))) {
        store_save_job(experiment->state->store, trial->row.id, trial->job);
        trial_changed(trial);
        if (lower(trial, trial->job, &trial->launch, error))
            return true;
    }
    launch_forget(trial);
    if (!least_point_works(trial, template_text))
        error_fill(error, ERROR_UNAVAILABLE, "", "Waiting for the template to be mended. %s", error->message);
    return false;
}

static bool resolve_references(Trial *trial, Error *error) {
    Experiment *experiment = trial->experiment;
    // A cluster has Secrets and ConfigMaps of its own.
    if (trial->launch.plan && !plan_resolve_references(trial->launch.plan, launch_look_up, experiment, error) &&
        experiment->spec->runner->needs_plan)
        return error_set(error, ERROR_UNAVAILABLE, "Waiting, because %s", error->message);
    return trial->lowered = true;
}

bool launch_prepare(Trial *trial, Error *error) {
    if (trial->lowered)
        return true;
    bool kept = trial->job && lower(trial, trial->job, &trial->launch, error);
    return (kept || render_and_lower(trial, error)) && resolve_references(trial, error);
}

void launch_restore(Trial *trial, const AttemptRow *attempt) {
    Error error;
    // A Secret that has since been deleted does not matter to a job that is running.
    if (lower(trial, trial->job, &trial->launch, &error))
        resolve_references(trial, &error);
    else
        trial->launch.metrics_path = text_copy(attempt->metrics_path);
}

static json_t *build_environment(const Trial *trial, const char *folder, const char *parent_folder) {
    const Experiment *experiment = trial->experiment;
    const State *state = experiment->state;
    const TrialRow *row = &trial->row;
    const char *public_url = experiment->spec->runner->on_this_host ? NULL : state->config->public_url;
    AUTO_FREE char *token = tokens_for_trial(state->options->tokens, experiment->row.namespace, row->name);
    json_t *environment =
        json_pack("{s:o, s:s}", "TRIMPOT_URL", doc_string(public_url ?: state->options->url), "TRIMPOT_TOKEN", token);
    json_object_update_new(
        environment, trial_variables(trial_job_spec(trial), &(TrialFacts){row->name, row->attempt, row->seed,
                                                                          row->parameters, folder, parent_folder}));
    if (trial_sends_metrics(trial_job_spec(trial)))
        katib_proxy_add(environment, state->config);
    return environment;
}

void dispatch_build(Dispatch *dispatch, const Trial *trial, const AttemptRow *attempt, bool adopted) {
    const Experiment *experiment = trial->experiment;
    const TrialRow *row = &trial->row;
    const json_t *manifest = trial_job_spec(trial)->manifest;
    *dispatch = (Dispatch){.launch = &trial->launch, .spec = spec_retain(trial_job_spec(trial)), .owned = json_array()};
    const char *folder = doc_keep_text(dispatch->owned, folder_of_trial(experiment->folder, row->name));

    AUTO_TRIAL TrialRow parent = {0};
    AUTO_FREE char *parent_folder = NULL;
    if (row->parent && store_get_trial(experiment->state->store, row->parent, &parent))
        parent_folder = folder_of_trial(experiment->folder, parent.name);
    if (parent_folder && trial->launch.checkpoint_folder)
        dispatch->parent_checkpoint = doc_keep_text(
            dispatch->owned, text_format("%s%s", parent_folder, trial->launch.checkpoint_folder + strlen(folder)));

    json_t *metadata =
        doc_keep(dispatch->owned, object_trial_metadata(&(Subject){&experiment->row, NULL, dispatch->spec}, row));
    dispatch->run = (Run){
        .id = attempt->id,
        .attempt = attempt->number,
        .failures = row->failures,
        .namespace = experiment->row.namespace,
        .experiment = experiment->row.name,
        .experiment_uid = experiment->row.uid,
        .trial = row->name,
        .trial_uid = row->uid,
        .labels = doc_get(metadata, "labels"),
        .annotations = doc_get(manifest, "metadata.annotations"),
        .template = doc_get(manifest, "spec.trialTemplate"),
        .collector = doc_get(manifest, "spec.metricsCollectorSpec"),
        .job = trial->job,
        .plan = trial->launch.plan,
        .environment = doc_keep(dispatch->owned, build_environment(trial, folder, parent_folder)),
        .devices = doc_get(attempt->gpus, "devices"),
        .memo = doc_keep(dispatch->owned, json_incref(attempt->memo)),
        .experiment_memo = doc_keep(dispatch->owned, json_deep_copy(experiment->progress.runner_memo)),
        .trial_folder = folder,
        .attempt_folder =
            doc_keep_text(dispatch->owned, folder_of_attempt(experiment->folder, row->name, attempt->number)),
        .cache_folder = doc_keep_text(dispatch->owned, folder_of_cache(experiment->state->config)),
        .primary_log = attempt->primary_log,
        .first_start = row->job_start_time,
        .adopted = adopted,
        .has_run = adopted && attempt->run_time,
        .metric_names = dispatch->spec->metric_names,
        .step_metric = dispatch->spec->step_metric,
        .numeric_objective = !dispatch->spec->problem.layer_count,
        .checkpoint_folder = trial->launch.checkpoint_folder,
        .lookup = launch_look_up,
        .lookup_context = trial->experiment,
    };
}

void dispatch_free(Dispatch *dispatch) {
    json_decref(dispatch->owned);
    spec_release(dispatch->spec);
}
