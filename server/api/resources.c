#include "server/api/resources.h"

#include <string.h>

#include "base/text.h"
#include "server/api/trial_objects.h"

const json_t *resource_condition(const json_t *object) {
    const json_t *conditions = doc_get(object, "status.conditions");
    return json_array_get(conditions, json_array_size(conditions) - 1);
}

static json_t *field_cell(const json_t *object, const char *path) {
    return json_incref(doc_get(object, path));
}

static json_t *condition_cell(const json_t *object, const char *path) {
    return field_cell(resource_condition(object), path);
}

static json_t *number_cell(const json_t *object, const char *path) {
    return json_integer(doc_integer(object, path, 0));
}

static json_t *size_cell(const json_t *object, const char *path) {
    return json_integer(json_object_size(doc_get(object, path)));
}

static json_t *age_cell(const json_t *object, const char *path) {
    Micros created, now = clock_now();
    if (!clock_parse(doc_text(object, path) ?: "", &created))
        return NULL;
    return json_string(clock_duration_text(created < now ? now - created : 0).text);
}

static json_t *assignments_cell(const json_t *object, const char *path) {
    AUTO_BUFFER Buffer text = {0};
    size_t i;
    json_t *entry;
    json_array_foreach (doc_get(object, path), i, entry)
        buffer_format(&text, "%s%s=%s", i ? "," : "", doc_text(entry, "name"), doc_text(entry, "value"));
    return doc_string(text.data);
}

// clang-format off
#define NAME_COLUMN {"Name", field_cell, "metadata.name"}
#define AGE_COLUMN {"Age", age_cell, "metadata.creationTimestamp"}
#define STATE_COLUMNS {"Type", condition_cell, "type"}, {"Status", condition_cell, "status"}
#define COLUMNS(...) .columns = (const Column[]){NAME_COLUMN, __VA_ARGS__, {0}}

const ResourceType experiment_type = {
    "Experiment", "experiments", NULL, KATIB_API, RESOURCE_EXPERIMENT, .admit = admit_experiment,
    COLUMNS(STATE_COLUMNS, AGE_COLUMN,
            {"Trials", number_cell, "status.trials", true},
            {"Best Trial", field_cell, "status.currentOptimalTrial.bestTrialName", true},
            {"Message", condition_cell, "message", true})};
const ResourceType trial_type = {
    "Trial", "trials", NULL, KATIB_API, RESOURCE_TRIAL,
    COLUMNS(STATE_COLUMNS, AGE_COLUMN, {"Parameters", assignments_cell, "spec.parameterAssignments", true})};
const ResourceType suggestion_type = {
    "Suggestion", "suggestions", NULL, KATIB_API, RESOURCE_SUGGESTION,
    COLUMNS(STATE_COLUMNS, {"Requested", number_cell, "spec.requests"},
            {"Assigned", number_cell, "status.suggestionCount"}, AGE_COLUMN)};
const ResourceType config_map_type = {
    "ConfigMap", "configmaps", "cm", "v1", RESOURCE_CONFIG_MAP, .admit = admit_config_map,
    COLUMNS({"Data", size_cell, "data"}, AGE_COLUMN)};
const ResourceType secret_type = {
    "Secret", "secrets", NULL, "v1", RESOURCE_SECRET, .admit = admit_secret,
    COLUMNS({"Data", size_cell, "data"}, AGE_COLUMN)};
const ResourceType pod_type = {
    "Pod", "pods", "po", "v1", RESOURCE_TRIAL, trial_as_pods, COLUMNS({"Status", field_cell, "status.phase"}, AGE_COLUMN)};
const ResourceType train_job_type = {
    "TrainJob", "trainjobs", NULL, TRAINER_API, RESOURCE_TRIAL, trial_as_train_jobs,
    COLUMNS({"State", condition_cell, "type"}, AGE_COLUMN)};
const ResourceType runtime_type = {
    "ClusterTrainingRuntime", "clustertrainingruntimes", NULL, TRAINER_API, .cluster_wide = true,
    COLUMNS({"Nodes", number_cell, "spec.mlPolicy.numNodes"})};
const ResourceType namespace_type = {
    "Namespace", "namespaces", "ns", "v1", .cluster_wide = true, COLUMNS({"Status", field_cell, "status.phase"})};
const ResourceType event_type = {"Event", "events", "ev", "v1", COLUMNS(AGE_COLUMN)};
// clang-format on

json_t *resource_show(const ResourceType *type, json_t *stored, const Config *config) {
    return type->derive ? type->derive(stored, config) : json_pack("[O]", stored);
}

json_t *resource_columns(const ResourceType *type) {
    json_t *definitions = json_array();
    for (const Column *column = type->columns; column->name; column++) {
        bool counts = column->cell == number_cell || column->cell == size_cell;
        json_array_append_new(definitions,
                              json_pack("{ss ss ss ss si}", "name", column->name, "type", counts ? "integer" : "string",
                                        "format", column == type->columns ? "name" : "", "description", "", "priority",
                                        column->wide));
    }
    return json_pack("{ss ss so}", "kind", "Table", "apiVersion", "meta.k8s.io/v1", "columnDefinitions", definitions);
}

json_t *resource_row(const ResourceType *type, json_t *object, bool whole) {
    json_t *cells = json_array();
    for (const Column *column = type->columns; column->name; column++)
        json_array_append_new(cells, column->cell(object, column->path) ?: json_null());
    json_t *included = whole ? json_incref(object)
                             : json_pack("{ss ss sO}", "kind", "PartialObjectMetadata", "apiVersion", "meta.k8s.io/v1",
                                         "metadata", doc_get(object, "metadata"));
    return json_pack("{so so}", "cells", cells, "object", included);
}

json_t *resource_table(const ResourceType *type, json_t *object, bool whole) {
    json_t *table = resource_columns(type);
    json_object_set(doc_ensure_object(table, "metadata"), "resourceVersion",
                    doc_get(object, "metadata.resourceVersion"));
    json_object_set_new(table, "rows", json_pack("[o]", resource_row(type, object, whole)));
    return table;
}
