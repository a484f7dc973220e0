#include "server/api/admitting.h"

#include "base/text.h"
#include "server/api/routes.h"

enum { MOST_BROKEN_USERS = 20 };

static const char *value_of(const json_t *map, const char *key) {
    return json_string_value(json_object_get(doc_get(map, "data"), key));
}

static bool is_named(const json_t *object, const char *namespace, const char *name) {
    return text_equal(doc_text(object, "metadata.namespace"), namespace) &&
           text_equal(doc_text(object, "metadata.name"), name);
}

static char *read_config_map(void *context, const char *namespace, const char *name, const char *key) {
    Request *request = context;
    if (!caller_reaches(request->caller, namespace)) {
        text_assign(&request->foreign_namespace, namespace);
        return NULL;
    }
    size_t i;
    json_t *given;
    json_array_foreach (request->config_maps, i, given)
        if (is_named(given, namespace, name) && value_of(given, key))
            return text_copy(value_of(given, key));
    json_auto_t *map = views_get(request->api->views, RESOURCE_CONFIG_MAP, namespace, name, &(Error){0});
    return text_copy(value_of(map, key));
}

static bool agrees_with_path(const json_t *document, const char *field, const char *in_path, Error *error) {
    const char *given = doc_text(document, field);
    return !in_path || !given || !*given || text_equal(given, in_path) ||
           error_set(error, ERROR_MALFORMED, "%s is \"%.300s\", but the request's path has \"%.300s\"", field, given,
                     in_path);
}

Admission request_admission(Request *request) {
    return (Admission){.config = request->api->config,
                       .namespace = request->namespace,
                       .source = request->source,
                       .read_config_map = request->ignores_config_maps ? NULL : read_config_map,
                       .context = request};
}

bool request_admit(Request *request, const json_t *document, bool is_edit, Error *error) {
    static const char *const validations[] = {"Strict", "Warn", "Ignore", NULL};
    int fields = FIELDS_STRICT;
    if (!query_choice(request, "fieldValidation", validations, &fields, error) ||
        !agrees_with_path(document, "metadata.namespace", request->namespace, error) ||
        !agrees_with_path(document, "metadata.name", request->name, error))
        return false;
    Admission admission = request_admission(request);
    admission.fields = fields;
    admission.offline = is_edit;
    faults_free(&request->faults);
    json_decref(request->submitted);
    request->submitted = request->route->type->admit(document, &admission, &request->faults);
    if (request->foreign_namespace && !is_edit) {
        faults_free(&request->faults);
        return access_check_namespace(request->caller, request->foreign_namespace, error);
    }
    return faults_pass(&request->faults, error) &&
           agrees_with_path(request->submitted, "metadata.name", request->name, error);
}

typedef struct {
    Request *request;
    const json_t *current;
} TemplateEdit;

static char *read_edited(void *map, const char *namespace, const char *name, const char *key) {
    return text_copy(value_of(map, key));
}

static bool check_user(void *context, json_t *experiment, Change change, int64_t position) {
    const TemplateEdit *edit = context;
    Request *request = edit->request;
    const json_t *source = doc_get(experiment, "spec.trialTemplate.configMap");
    const char *namespace = doc_text(experiment, "metadata.namespace"), *key = doc_text(source, "templatePath");
    if (!is_named(request->submitted, doc_text(source, "configMapNamespace"), doc_text(source, "configMapName")) ||
        text_equal(value_of(edit->current, key), value_of(request->submitted, key)) ||
        !caller_reaches(request->caller, namespace))
        return true;
    AUTO_FAULTS Faults faults = {0};
    Admission admission = {.config = request->api->config,
                           .namespace = namespace,
                           .read_config_map = read_edited,
                           .context = request->submitted};
    json_decref(admit_experiment(experiment, &admission, &faults));
    Error error;
    if (!faults_pass(&faults, &error))
        faults_warning(&request->faults, "", "the experiment %s/%s could start no trial with this %s: %s", namespace,
                       doc_text(experiment, "metadata.name"), key,
                       value_of(request->submitted, key) ? error.message : "it is removed");
    return request->faults.warnings < MOST_BROKEN_USERS;
}

void request_check_template_users(Request *request, const json_t *current) {
    views_list(request->api->views, &(ViewQuery){RESOURCE_EXPERIMENT, .brief = true}, check_user,
               &(TemplateEdit){request, current}, &(int64_t){0}, &(Error){0});
}
