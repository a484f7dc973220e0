#include "server/views/objects.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/notify/hook.h"
#include "server/spec/stored_points.h"
#include "server/values/ranking.h"
#include "store/attempts.h"
#include "store/revisions.h"

static const char KATIB_VERSION[] = "kubeflow.org/v1beta1", EXPERIMENT_LABEL[] = "katib.kubeflow.org/experiment",
                  REVISION_LABEL[] = "trimpot/revision";

static const struct {
    const char *api_version, *kind, *plural;
} resources[] = {
    [RESOURCE_EXPERIMENT] = {KATIB_VERSION, "Experiment", "experiments.kubeflow.org"},
    [RESOURCE_TRIAL] = {KATIB_VERSION, "Trial", "trials.kubeflow.org"},
    [RESOURCE_SUGGESTION] = {KATIB_VERSION, "Suggestion", "suggestions.kubeflow.org"},
    [RESOURCE_CONFIG_MAP] = {"v1", "ConfigMap", "configmaps"},
    [RESOURCE_SECRET] = {"v1", "Secret", "secrets"},
};

static const struct {
    const char *name, *counter, *list, *reason, *message;
} states[TRIAL_STATES] = {
    {"Pending", "trialsPending", "pendingTrialList", "TrialCreated", "Trial is created"},
    {"Running", "trialsRunning", "runningTrialList", "TrialRunning", "Trial is running"},
    {"Succeeded", "trialsSucceeded", "succeededTrialList", "TrialSucceeded", "Trial has succeeded"},
    {"Failed", "trialsFailed", "failedTrialList", "TrialFailed", "Trial has failed"},
    {"Killed", "trialsKilled", "killedTrialList", "TrialKilled", "Trial is killed"},
    {"EarlyStopped", "trialsEarlyStopped", "earlyStoppedTrialList", "TrialEarlyStopped", "Trial is early stopped"},
    {"MetricsUnavailable", "trialMetricsUnavailable", "metricsUnavailableTrialList", "MetricsUnavailable",
     "Metrics are not available"},
};

const char *object_state_name(TrialState state) {
    return states[state].name;
}

bool object_not_found(Error *error, Resource resource, const char *namespace, const char *name) {
    return error_set(error, ERROR_NOT_FOUND, "%s \"%s\" not found in namespace \"%s\"", resources[resource].plural,
                     name, namespace);
}

bool object_exists(Error *error, Resource resource, const char *namespace, const char *name) {
    return error_set(error, ERROR_EXISTS, "%s \"%s\" already exists in namespace \"%s\"", resources[resource].plural,
                     name, namespace);
}

// As in Katib, what is zero or empty is left out.
static void set_time(json_t *object, const char *key, Micros time) {
    if (time)
        json_object_set_new(object, key, json_string(clock_text(time).text));
}

static void set_count(json_t *object, const char *key, int64_t count) {
    if (count)
        json_object_set_new(object, key, json_integer(count));
}

static void append_name(json_t *object, const char *key, const char *name) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), json_string(name));
}

static void share(json_t *object, const char *key, const json_t *manifest, const char *path) {
    json_t *value = doc_get(manifest, path);
    if (value)
        json_object_set(object, key, value);
}

static json_t *stamp(json_t *metadata, const char *uid, Micros created, int64_t version) {
    json_object_set_new(metadata, "uid", json_string(uid));
    if (version)
        json_object_set_new(metadata, "resourceVersion", json_string(number_integer_text(version).text));
    set_time(metadata, "creationTimestamp", created);
    return metadata;
}

// Takes its arguments.
static json_t *assemble(Resource resource, json_t *metadata, json_t *spec, json_t *status) {
    return json_pack("{s:s, s:s, s:o, s:o*, s:o*}", "apiVersion", resources[resource].api_version, "kind",
                     resources[resource].kind, "metadata", metadata, "spec", spec, "status", status);
}

json_t *object_new_condition(const char *type, bool holds, const char *reason, const char *message, Micros time) {
    json_auto_t *when = json_string(clock_text(time).text);
    return json_pack("{s:s, s:s, s:o, s:o, s:O, s:O}", "type", type, "status", holds ? "True" : "False", "reason",
                     doc_string(reason), "message", doc_string(message), "lastUpdateTime", when, "lastTransitionTime",
                     when);
}

json_t *object_experiment_metadata(const Subject *subject) {
    const ExperimentRow *row = subject->row;
    json_t *metadata = json_copy(doc_get(row->manifest, "metadata"));
    set_count(metadata, "generation", row->generation);
    return stamp(metadata, row->uid, row->created_time, subject->progress->version);
}

static json_t *owned_metadata(const Subject *subject, const char *name, json_t *own_labels) {
    const ExperimentRow *row = subject->row;
    json_t *labels = json_object();
    json_object_update(labels, doc_get(row->manifest, "metadata.labels"));
    json_object_update(labels, own_labels);
    json_object_set_new(labels, EXPERIMENT_LABEL, json_string(row->name));
    return json_pack("{s:s, s:s, s:o, s:[{s:s, s:s, s:s, s:s, s:b, s:b}]}", "name", name, "namespace", row->namespace,
                     "labels", labels, "ownerReferences", "apiVersion", KATIB_VERSION, "kind", "Experiment", "name",
                     row->name, "uid", row->uid, "controller", true, "blockOwnerDeletion", true);
}

json_t *object_trial_metadata(const Subject *subject, const TrialRow *row) {
    json_t *metadata = owned_metadata(subject, row->name, row->labels);
    json_object_set_new(json_object_get(metadata, "labels"), REVISION_LABEL,
                        json_string(number_integer_text(row->revision).text));
    if (row->origin == ORIGIN_ADOPTED)
        json_object_set_new(json_object_get(metadata, "labels"), "trimpot/imported", json_string("true"));
    return stamp(metadata, row->uid, row->created_time, row->version);
}

// Returns the values to show.
static json_t *add_observation(json_t *holder, const ExperimentSpec *spec, const TrialRow *row) {
    Summary *summaries = summaries_load(spec, row->observation);
    json_object_set_new(holder, "observation", summaries_show(spec, summaries));
    json_t *values = summaries_show_values(spec, summaries);
    summaries_free(spec, summaries);
    return values;
}

static void add_optimum(json_t *status, Store *store, const Subject *subject) {
    AUTO_TRIAL TrialRow best = {0};
    if (!subject->progress->best_trial || doc_get(subject->progress->review, "elect") ||
        !store_get_trial(store, subject->progress->best_trial, &best))
        return;
    json_t *optimal = json_pack("{s:s, s:o}", "bestTrialName", best.name, "parameterAssignments",
                                stored_point_assignments(subject->spec, best.parameters));
    json_object_set_new(status, "currentOptimalTrial", optimal);
    json_object_set_new(status, "bestValues", add_observation(optimal, subject->spec, &best));
    set_count(status, "bestRevision", best.revision);
    json_object_set_new(status, "estimate", json_deep_copy(subject->progress->estimate));
}

static json_t *list_warnings(json_t *warnings) {
    json_t *list = warnings ? json_array() : NULL, *text;
    const char *topic;
    json_object_foreach (warnings, topic, text)
        json_array_append(list, text);
    return list;
}

static json_t *list_warm_start(const json_t *sources) {
    json_t *list = sources ? json_array() : NULL, *source, *count;
    size_t i;
    json_array_foreach (sources, i, source) {
        json_t *unused = json_array();
        const char *reason;
        json_object_foreach (doc_get(source, "unused"), reason, count)
            json_array_append_new(unused,
                                  json_pack("{s:I, s:s}", "trials", json_integer_value(count), "reason", reason));
        json_array_append_new(list, json_pack("{s:s, s:I, s:o}", "experiment", doc_text(source, "experiment"), "used",
                                              (json_int_t)doc_integer(source, "used", 0), "unused", unused));
    }
    return list;
}

json_t *object_experiment(Store *store, const Subject *subject) {
    const ProgressRow *progress = subject->progress;
    json_t *status = json_pack("{s:o, s:f}", "conditions", json_copy(progress->conditions), "cost", progress->cost);
    set_time(status, "startTime", subject->row->created_time);
    set_time(status, "completionTime", progress->completion_time);
    set_time(status, "lastReconcileTime", progress->changed_time);
    add_optimum(status, store, subject);
    set_count(status, "trials", progress_trial_total(progress));
    for (int state = 0; state < TRIAL_STATES; state++)
        set_count(status, states[state].counter, progress->counts[state]);
    set_count(status, "pointsQueued", progress->queued);
    set_count(status, "trialsImported", progress->imported);
    json_object_set_new(status, "createdBy", json_string(subject->row->created_by));
    json_object_set_new(status, "notifications",
                        hooks_status(doc_get(subject->row->manifest, "spec.notify"), progress->notifications));
    set_count(status, "trialsInvalidated", progress->invalidated);
    set_count(status, "revision", subject->row->revision);
    for (const char *const *key = (const char *const[]){"lastEdit", "revisions", NULL}; *key; key++)
        json_object_set_new(status, *key, json_deep_copy(doc_get(subject->row->edits, *key)));
    json_object_set_new(status, "warmStart", list_warm_start(progress->warm_start));
    json_object_set_new(status, "warnings", list_warnings(progress->warnings));
    return assemble(RESOURCE_EXPERIMENT, object_experiment_metadata(subject),
                    json_incref(doc_get(subject->row->manifest, "spec")), status);
}

json_t *object_add_trial_lists(json_t *experiment, Store *store, int64_t id, bool brief) {
    json_t *status = json_object_get(experiment, "status");
    if (brief) {
        json_object_del(status, "revisions");
    } else {
        AUTO_ROWS Rows trials = store_trial_outlines(store, id);
        for (TrialRow row = {0}; rows_next(&trials, &row);)
            append_name(status, states[row.state].list, row.name);
    }
    if (!doc_get(status, "currentOptimalTrial")) // as during a review
        return experiment;
    AUTO_ROWS Rows front = store_front(store, id);
    for (TrialRow row = {0}; rows_next(&front, &row);)
        append_name(status, "paretoTrialList", row.name);
    return experiment;
}

json_t *object_listed_experiment(Store *store, const Subject *subject, bool brief) {
    return object_add_trial_lists(object_experiment(store, subject), store, subject->row->id, brief);
}

static json_t *suggestion_conditions(const Subject *subject) {
    const ProgressRow *progress = subject->progress;
    Micros created = subject->row->created_time;
    bool over = progress->completion_time && subject->spec->resume_policy != RESUME_LONG_RUNNING;
    AUTO_FREE char *fell_back = progress->fallback ? text_format("Suggestion fell back: %s", progress->fallback) : NULL;
    return json_pack(
        "[o, o, o, o*]", object_new_condition("Created", true, "SuggestionCreated", "Suggestion is created", created),
        object_new_condition("DeploymentReady", !over, over ? "DeploymentNotReady" : "DeploymentReady",
                             "The algorithm runs inside the service", over ? progress->completion_time : created),
        object_new_condition("Running", !over, "SuggestionRunning",
                             fell_back ? fell_back
                             : over    ? "Suggestion has ended"
                                       : "Suggestion is running",
                             over ? progress->completion_time : created),
        over ? object_new_condition("Succeeded", true, "Experiment is succeeded", "Suggestion is succeeded",
                                    progress->completion_time)
             : NULL);
}

json_t *object_suggestion(Store *store, const Subject *subject, bool brief) {
    const ExperimentRow *row = subject->row;
    int64_t total = progress_trial_total(subject->progress);
    json_t *spec = json_object(), *status = json_pack("{s:o}", "conditions", suggestion_conditions(subject));
    share(spec, "algorithm", row->manifest, "spec.algorithm");
    share(spec, "earlyStopping", row->manifest, "spec.earlyStopping");
    share(spec, "resumePolicy", row->manifest, "spec.resumePolicy");
    set_count(spec, "requests", total);
    set_time(status, "startTime", row->created_time);
    set_time(status, "lastReconcileTime", subject->progress->changed_time);
    set_count(status, "suggestionCount", total);
    share(status, "algorithmSettings", row->manifest, "spec.algorithm.algorithmSettings");
    if (total && !brief) {
        json_t *suggestions = json_array();
        AUTO_ROWS Rows rows = store_trials_from(store, row->id, 0);
        for (TrialRow trial = {0}; rows_next(&rows, &trial);)
            if (trial.origin == ORIGIN_RUN)
                json_array_append_new(suggestions,
                                      json_pack("{s:s, s:o, s:O*}", "name", trial.name, "parameterAssignments",
                                                stored_point_assignments(subject->spec, trial.parameters), "labels",
                                                trial.labels));
        json_object_set_new(status, "suggestions", suggestions);
    }
    // It lives and dies with its experiment, so its uid is that one's with another last digit.
    AUTO_FREE char *uid = text_copy(row->uid);
    char *last = uid + strlen(uid) - 1;
    *last = *last == '0' ? '1' : '0';
    json_t *metadata =
        stamp(owned_metadata(subject, row->name, NULL), uid, row->created_time, subject->progress->version);
    return assemble(RESOURCE_SUGGESTION, metadata, spec, status);
}

static json_t *trial_conditions(const TrialRow *row) {
    const char *message = row->message ? row->message : states[row->state].message;
    bool pending = row->state == TRIAL_PENDING, running = row->state == TRIAL_RUNNING;
    json_t *conditions =
        json_pack("[o]", object_new_condition("Created", true, states[TRIAL_PENDING].reason,
                                              pending ? message : states[TRIAL_PENDING].message, row->created_time));
    if (pending)
        return conditions;
    json_array_append_new(conditions, object_new_condition("Running", running, states[TRIAL_RUNNING].reason,
                                                           running ? message : "Trial has ended",
                                                           running ? row->start_time : row->completion_time));
    if (running)
        return conditions;
    bool by_job = row->reason && (row->state == TRIAL_SUCCEEDED || row->state == TRIAL_FAILED);
    AUTO_FREE char *reason = by_job ? text_format("%s. Job reason: %s", states[row->state].reason, row->reason) : NULL;
    json_array_append_new(conditions, object_new_condition(states[row->state].name, true,
                                                           by_job ? reason : states[row->state].reason, message,
                                                           row->completion_time));
    return conditions;
}

static json_t *trial_attempts(Store *store, const TrialRow *trial) {
    static const char *const outcomes[] = {"Running", "Succeeded", "Failed", "Disrupted", "Stopped"};
    json_t *attempts = json_array();
    AUTO_ROWS Rows rows = store_attempts_of(store, trial->id);
    for (AttemptRow row = {0}; rows_next(&rows, &row);) {
        json_t *attempt = json_pack("{s:I, s:s, s:o*, s:o*, s:O*, s:s*}", "number", (json_int_t)row.number, "outcome",
                                    outcomes[row.outcome], "exitCode",
                                    isnan(row.exit_code) ? NULL : json_integer((json_int_t)row.exit_code), "message",
                                    doc_string(row.message ? row.message : row.problem), "gpus",
                                    doc_get(row.gpus, "devices"), "worker", row.worker);
        json_object_update(attempt, row.provenance);
        set_time(attempt, "startTime", row.start_time);
        set_time(attempt, "completionTime", row.completion_time);
        json_array_append_new(attempts, attempt);
    }
    return attempts;
}

json_t *object_shared_trial_spec(const ExperimentSpec *spec) {
    static const char *const template_fields[] = {"primaryPodLabels", "primaryContainerName", "successCondition",
                                                  "failureCondition"};
    json_t *shared = json_object();
    if (spec->retain)
        json_object_set_new(shared, "retainRun", json_true());
    share(shared, "metricsCollector", spec->manifest, "spec.metricsCollectorSpec");
    for (size_t i = 0; i < COUNT_OF(template_fields); i++)
        share(shared, template_fields[i], doc_get(spec->manifest, "spec.trialTemplate"), template_fields[i]);
    return shared;
}

static json_t *trial_spec(Store *store, const Subject *subject, const TrialRow *row, bool brief) {
    json_t *spec = json_pack("{s:o}", "parameterAssignments", stored_point_assignments(subject->spec, row->parameters));
    if (row->origin == ORIGIN_RUN)
        json_object_set_new(spec, "seed", json_integer(row->seed));
    if (brief)
        return spec;
    share(spec, "objective", subject->row->manifest, "spec.objective");
    json_object_set_new(spec, "runSpec", store_get_job(store, row->id));
    if ((subject->spec->runner->hands_out && !json_object_get(spec, "runSpec")) || row->origin != ORIGIN_RUN)
        return spec;
    json_object_update_new(spec, row->revision < subject->row->revision
                                     ? store_revision_trial_spec(store, subject->row->id, row->revision)
                                     : object_shared_trial_spec(subject->spec));
    return spec;
}

json_t *object_trial(Store *store, const Subject *subject, const TrialRow *row, bool brief) {
    json_t *status = json_pack("{s:I, s:o}", "number", (json_int_t)row->position, "conditions", trial_conditions(row));
    set_time(status, "startTime", row->start_time ? row->start_time : row->created_time);
    set_time(status, "completionTime", row->completion_time);
    if (row->observation || row->state == TRIAL_METRICS_UNAVAILABLE)
        json_object_set_new(status, "values", add_observation(status, subject->spec, row));
    json_object_set_new(status, "rankKey", trial_rank_key(subject->spec, row));
    if (row->losses.data && !trial_is_feasible(subject->spec, row))
        json_object_set_new(status, "feasible", json_false());
    if (row->attempt) {
        json_object_set_new(status, "attempt", json_integer(row->attempt));
        json_object_set_new(status, "attempts", trial_attempts(store, row));
    }
    if (!isnan(row->cost))
        json_object_set_new(status, "cost", json_real(row->cost));
    json_object_set_new(status, "invalidated", json_deep_copy(row->invalidated));
    json_object_set_new(status, "importId", doc_string(row->import_id));
    if (row->attributes)
        json_object_set_new(status, "attributes", json_deep_copy(row->attributes));
    return assemble(RESOURCE_TRIAL, object_trial_metadata(subject, row), trial_spec(store, subject, row, brief),
                    status);
}

json_t *object_document(const DocumentRow *row) {
    json_t *object = json_deep_copy(row->manifest), *value;
    json_t *metadata = stamp(doc_get(object, "metadata"), row->uid, row->created_time, row->version);
    if (row->resource == RESOURCE_SECRET) {
        const char *key;
        json_object_foreach (doc_get(object, "data"), key, value)
            json_string_set(value, "");
        // kubectl keeps a copy of the whole manifest there.
        json_object_del(doc_get(metadata, "annotations"), "kubectl.kubernetes.io/last-applied-configuration");
    }
    return object;
}

json_t *object_deleted(const DeletionRow *row) {
    json_t *metadata = json_copy(row->metadata);
    json_object_set_new(metadata, "resourceVersion", json_sprintf("%lld", (long long)row->version));
    return assemble(row->resource, metadata, NULL, NULL);
}
