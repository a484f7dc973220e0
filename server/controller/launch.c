#include "server/controller/launch.h"

#include <libgen.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"
#include "server/controller/folders.h"
#include "server/controller/objects.h"
#include "server/spec/points.h"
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

static json_t *look_up(void *context, bool secret, const char *name) {
    const Experiment *experiment = context;
    AUTO_DOCUMENT DocumentRow row = {0};
    if (!store_find_document(experiment->state->store, secret ? RESOURCE_SECRET : RESOURCE_CONFIG_MAP,
                             experiment->row.namespace, name, &row))
        return NULL;
    json_t *data = doc_get(row.manifest, "data");
    return secret ? decode_secret(data) : data ? json_incref(data) : json_object();
}

bool launch_lower(Trial *trial, Error *error) {
    Experiment *experiment = trial->experiment;
    if (trial->lowered)
        return true;
    AUTO_FREE char *folder = folder_of_trial(experiment->folder, trial->row.name);
    trial_launch_free(&trial->launch);
    trial->launch = (TrialLaunch){0};
    if (!trial_lower(&trial->launch, experiment->spec, experiment->state->config, trial->job, folder, error)) {
        trial->launch = (TrialLaunch){0};
        return false;
    }
    // A cluster has Secrets and ConfigMaps of its own.
    if (trial->launch.plan && !plan_resolve_references(trial->launch.plan, look_up, experiment, error) &&
        experiment->spec->runner->needs_plan)
        return error_set(error, ERROR_UNAVAILABLE, "%s", error->message);
    return trial->lowered = true;
}

// These take their argument, and return what lasts as long as the dispatch.
static json_t *own(Dispatch *dispatch, json_t *value) {
    if (value)
        json_array_append_new(dispatch->owned, value);
    return value;
}

static const char *own_text(Dispatch *dispatch, char *text) {
    const char *kept = json_string_value(own(dispatch, json_string_nocheck(text)));
    free(text);
    return kept;
}

static json_t *build_environment(const Trial *trial, const char *folder, const char *parent_folder) {
    const Experiment *experiment = trial->experiment;
    const State *state = experiment->state;
    const char *name = trial->row.name, *public_url = state->config->public_url;
    bool here = experiment->spec->runner->on_this_host;
    json_auto_t *parameters = point_parameters(experiment->spec, trial->row.point.data);
    AUTO_FREE char *parameters_text = doc_to_json(parameters);
    AUTO_FREE char *token = tokens_for_trial(state->options->tokens, experiment->row.namespace, name);
    const char *const variables[][2] = {
        {"TRIMPOT_URL", here || !public_url ? state->options->url : public_url},
        {"TRIMPOT_TOKEN", token},
        {"TRIMPOT_NAMESPACE", experiment->row.namespace},
        {"TRIMPOT_TRIAL", name},
        {"KATIB_TRIAL_NAME", name},
        {"TRIMPOT_TRIAL_DIR", folder},
        {"TRIMPOT_PARENT_DIR", parent_folder},
        {"TRIMPOT_PARAMETERS", parameters_text},
        {"PYTHONUNBUFFERED", "1"},
    };
    json_t *environment = json_object();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i][1])
            json_object_set_new(environment, variables[i][0], doc_string(variables[i][1]));
    return environment;
}

void dispatch_build(Dispatch *dispatch, const Trial *trial, const AttemptRow *attempt, bool adopted) {
    const Experiment *experiment = trial->experiment;
    const TrialRow *row = &trial->row;
    const json_t *manifest = experiment->spec->manifest;
    *dispatch = (Dispatch){.launch = &trial->launch, .spec = spec_retain(experiment->spec), .owned = json_array()};
    const char *folder = own_text(dispatch, folder_of_trial(experiment->folder, row->name));

    AUTO_TRIAL TrialRow parent = {0};
    AUTO_FREE char *parent_folder = NULL;
    if (row->parent && store_get_trial(experiment->state->store, row->parent, &parent))
        parent_folder = folder_of_trial(experiment->folder, parent.name);
    if (parent_folder && trial->launch.checkpoint_folder)
        dispatch->parent_checkpoint =
            own_text(dispatch, text_format("%s%s", parent_folder, trial->launch.checkpoint_folder + strlen(folder)));

    json_t *metadata = own(dispatch, object_trial_metadata(&(Subject){&experiment->row, NULL, dispatch->spec}, row));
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
        .environment = own(dispatch, build_environment(trial, folder, parent_folder)),
        .devices = doc_get(attempt->gpus, "devices"),
        .memo = own(dispatch, json_incref(attempt->memo)),
        .trial_folder = folder,
        .attempt_folder = own_text(dispatch, folder_of_attempt(experiment->folder, row->name, attempt->number)),
        .cache_folder = own_text(dispatch, folder_of_cache(experiment->state->config)),
        .primary_log = attempt->primary_log,
        .first_start = row->job_start_time,
        .adopted = adopted,
        .metric_names = dispatch->spec->metric_names,
        .checkpoint_folder = trial->launch.checkpoint_folder,
        .lookup = look_up,
        .lookup_context = trial->experiment,
    };
}

void dispatch_free(Dispatch *dispatch) {
    json_decref(dispatch->owned);
    spec_release(dispatch->spec);
}

bool dispatch_prepare(const Dispatch *dispatch, Error *error) {
    const Run *run = &dispatch->run;
    const TrialLaunch *launch = dispatch->launch;
    AUTO_FREE char *metrics_path = text_copy(launch->metrics_path);
    AUTO_FREE char *logs = text_format("%s/logs", run->attempt_folder);
    AUTO_FREE char *all_attempts = text_copy(run->attempt_folder);
    if (!file_make_folders(run->trial_folder, error) ||
        (launch->checkpoint_folder && !file_make_folders(launch->checkpoint_folder, error)))
        return false;
    // A path outside the trial's folder is the user's, who may well make its folder in the job.
    bool is_folder = text_equal(doc_text(run->collector, "source.fileSystemPath.kind"), "Directory");
    if (metrics_path && !file_make_folders(is_folder ? metrics_path : dirname(metrics_path), error) &&
        !launch->exclusive)
        return false;
    // The attempts' folder is made last, so it tells that the copy is whole and that a job may have written on top.
    if (dispatch->parent_checkpoint && access(dirname(all_attempts), F_OK) != 0 &&
        access(dispatch->parent_checkpoint, F_OK) == 0 &&
        !file_copy_tree(dispatch->parent_checkpoint, launch->checkpoint_folder, error))
        return false;
    return file_make_folders(logs, error);
}
