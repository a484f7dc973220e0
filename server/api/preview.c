// For those who write a manifest: what it would run, and an experiment's own manifest to start from.
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "server/api/admitting.h"
#include "server/api/rights.h"
#include "server/api/routes.h"
#include "server/spec/concise.h"
#include "server/spec/points.h"
#include "server/spec/trial.h"
#include "server/spec/variables.h"

#define DIRECTORY "metadata.annotations.trimpot/directory"

static bool keep_copy(void *slot, json_t *object, Change change, int64_t position) {
    *(json_t **)slot = json_deep_copy(object);
    return false;
}

// NULL if there is none.
static json_t *find(const Request *request, Resource resource, const char *namespace, const char *name) {
    json_t *found = NULL;
    if (name && caller_reaches(request->caller, namespace))
        views_list(request->api->views, &(ViewQuery){resource, namespace, name, .brief = true}, keep_copy, &found,
                   &(int64_t){0}, &(Error){0});
    return found;
}

static void warn_of_replaced_keys(const Request *request, const ResourceType *type, const json_t *admitted,
                                  Faults *faults) {
    json_auto_t *stored =
        find(request, type->stored_as, doc_text(admitted, "metadata.namespace"), doc_text(admitted, "metadata.name"));
    const char *key;
    json_t *value;
    json_object_foreach (doc_get(admitted, "data"), key, value) {
        const json_t *before = json_object_get(doc_get(stored, "data"), key);
        if (before && !json_equal(before, value))
            faults_warning(faults, "data", "replaces the key \"%.260s\" of the stored %s %s, for all who use it", key,
                           type->kind, doc_text(admitted, "metadata.name"));
    }
}

// Its faults' fields start with its kind, to tell them from the Experiment's.
static void admit_companion(Request *request, const ResourceType *type, const json_t *document, Faults *faults) {
    AUTO_FAULTS Faults found = {0};
    Admission admission = request_admission(request);
    json_auto_t *admitted = type->admit(document, &admission, &found);
    size_t located = found.list.count;
    warn_of_replaced_keys(request, type, admitted, &found);
    source_locate(request->source, document, &found, located);
    faults_merge(faults, type->kind, &found);
    if (admitted && type == &config_map_type)
        json_array_append(request->config_maps, admitted);
}

// Leaves the Experiment in request->body.
static bool read_documents(Request *request, Faults *faults, Error *error) {
    json_auto_t *documents = request_parse_documents(request, error);
    request->config_maps = json_array();
    size_t i;
    json_t *document;
    json_array_foreach (documents, i, document) {
        const char *kind = doc_text(document, "kind");
        if (text_equal(kind, config_map_type.kind) || text_equal(kind, secret_type.kind))
            admit_companion(request, text_equal(kind, secret_type.kind) ? &secret_type : &config_map_type, document,
                            faults);
        else if (request->body)
            return error_set(error, ERROR_MALFORMED, "only ConfigMaps and Secrets may stand beside one Experiment");
        else
            request->body = json_incref(document);
    }
    return documents && (request->body || error_set(error, ERROR_MALFORMED, "there is no Experiment"));
}

static void check_other_experiments(const Request *request, Faults *faults) {
    const char *namespace = request->namespace, *name = doc_text(request->body, "metadata.name");
    json_auto_t *namesake = find(request, RESOURCE_EXPERIMENT, namespace, name);
    if (namesake)
        faults_error(faults, "metadata.name", "an experiment \"%s\" already exists in namespace \"%s\"", name,
                     namespace);
    size_t i;
    json_t *entry;
    json_array_foreach (doc_get(request->submitted, "spec.warmStart.experiments"), i, entry) {
        json_auto_t *earlier = find(request, RESOURCE_EXPERIMENT, namespace, json_string_value(entry));
        AUTO_FREE char *field = text_format("spec.warmStart.experiments[%zu]", i);
        if (!earlier)
            faults_error(faults, field, "there is no experiment \"%s\" in namespace \"%s\"", json_string_value(entry),
                         namespace);
    }
}

static bool check_folder(const char *path, const char *field, Faults *faults) {
    struct stat status;
    bool exists = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!exists)
        faults_error(faults, field, "there is no folder %.300s on the service's host", path);
    return exists;
}

// A create accepts these, since the folder may be made later. Until then no trial could start.
static void check_folders(const ExperimentSpec *spec, Faults *faults) {
    const char *base = doc_text(spec->manifest, DIRECTORY);
    const char *own = doc_text(spec->manifest, "spec.trialTemplate.workingDir");
    if (!spec->runner->on_this_host || (base && *base && !check_folder(base, DIRECTORY, faults)))
        return;
    // A placeholder makes it the trial's own, and an image may hold it.
    if (!own || strchr(own, '$') || doc_get(spec->manifest, "spec.trialTemplate.image"))
        return;
    AUTO_FREE char *path = base && *own != '/' ? text_format("%s/%s", base, own) : text_copy(own);
    check_folder(path, "spec.trialTemplate.workingDir", faults);
}

static void check_metric_name(const json_t *entry, const char *field, Faults *faults) {
    const char *name = json_is_object(entry) ? doc_text(entry, "name") : json_string_value(entry);
    if (name && *name && (strchr(" \t", *name) || strchr(" \t", name[strlen(name) - 1])))
        faults_error(faults, field, "\"%.100s\" has a space at an end, so no printed metric would match it", name);
}

static void check_metric_names(const json_t *manifest, Faults *faults) {
    for (const char *const *field = CHOICES("spec.objective.objectiveMetricName", "spec.objective.stepMetricName",
                                            "spec.objective.additionalMetricNames", "spec.objective.constraints",
                                            "spec.objective.additionalObjectives", "spec.cost.metricName");
         *field; field++) {
        const json_t *value = doc_get(manifest, *field);
        check_metric_name(value, *field, faults);
        for (size_t i = 0; i < json_array_size(value); i++) {
            AUTO_FREE char *entry = text_format("%s[%zu]", *field, i);
            check_metric_name(json_array_get(value, i), entry, faults);
        }
    }
}

// Each parameter at its least value.
static json_t *sample_assignments(const ExperimentSpec *spec) {
    AUTO_FREE double *point = point_at_end(spec, false);
    for (size_t i = 0; i < spec->space.count; i++)
        if (!space_is_active(&spec->space, point, i))
            point[i] = NAN;
    return point_assignments(spec, point);
}

static bool reply_sample(Request *request, const ExperimentSpec *spec, Error *error) {
    const json_t *source = doc_get(spec->manifest, "spec.trialTemplate.configMap");
    AUTO_FREE char *text = source ? request_admission(request).read_config_map(
                                        request, doc_text(source, "configMapNamespace"),
                                        doc_text(source, "configMapName"), doc_text(source, "templatePath"))
                                  : NULL;
    AUTO_FREE char *trial = text_format("%s" SAMPLE_TRIAL_SUFFIX, spec->name);
    json_auto_t *assignments = sample_assignments(spec), *job = NULL;
    if (doc_get(spec->manifest, "spec.trialTemplate") &&
        !(job = trial_render(spec, trial, trial_seed(spec, 0), assignments, text, error)))
        return false;
    return reply_result(request, json_pack("{sO sO sO* so}", "experiment", spec->manifest, "parameterAssignments",
                                           assignments, "job", job, "warnings", request_causes(request, true)));
}

bool handle_preview(Request *request, Error *error) {
    AUTO_FAULTS Faults beside = {0}, own = {0};
    if (!read_documents(request, &beside, error) ||
        (!request_admit(request, request->body, false, error) && !request->faults.errors))
        return false;
    AUTO_SPEC ExperimentSpec *spec = request->submitted ? spec_load(request->submitted, 0, error) : NULL;
    if (request->submitted && !(spec && rights_check_experiment(request, NULL, request->submitted, error)))
        return false;
    check_other_experiments(request, &own);
    check_metric_names(request->body, &own);
    if (spec)
        check_folders(spec, &own);
    source_locate(request->source, request->body, &own, 0);
    faults_merge(&request->faults, "", &own);
    faults_merge(&request->faults, "", &beside);
    return faults_pass(&request->faults, error) && spec && reply_sample(request, spec, error);
}

bool handle_manifest(Request *request, Error *error) {
    json_auto_t *stored = find(request, RESOURCE_EXPERIMENT, request->namespace, request->name);
    if (!stored &&
        !(stored = views_get(request->api->views, RESOURCE_EXPERIMENT, request->namespace, request->name, error)))
        return false;
    Admission admission = request_admission(request);
    admission.offline = true;
    return reply_result(request, experiment_without_defaults(stored, &admission));
}
