#include "server/cli/objects.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

enum { PAGE_SIZE = 1000 };
static const char EXPERIMENT_LABEL[] = "katib.kubeflow.org/experiment";

const Kind kind_experiment = {"Experiment", "experiment", "exp", "/apis/kubeflow.org/v1beta1"};
const Kind kind_trial = {"Trial", "trial", "trial", "/apis/kubeflow.org/v1beta1"};
const Kind kind_suggestion = {"Suggestion", "suggestion", "suggestion", "/apis/kubeflow.org/v1beta1"};
const Kind kind_config_map = {"ConfigMap", "configmap", "cm", "/api/v1"};
const Kind kind_secret = {"Secret", "secret", "secret", "/api/v1"};

const Kind *kind_named(const char *name) {
    static const Kind *const kinds[] = {&kind_experiment, &kind_trial, &kind_suggestion, &kind_config_map,
                                        &kind_secret};
    AUTO_FREE char *word = text_replace(name ? name : "", ".kubeflow.org", "");
    if (text_ends_with(word, "s"))
        word[strlen(word) - 1] = '\0';
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(word, kinds[i]->word) == 0 || text_equal(name, kinds[i]->brief))
            return kinds[i];
    return NULL;
}

Address object_address(const json_t *object) {
    const char *namespace = doc_text(object, "metadata.namespace");
    return (Address){kind_named(doc_text(object, "kind")), namespace && *namespace ? namespace : "default",
                     doc_text(object, "metadata.name")};
}

static void add_escaped(Buffer *path, const char *before, const char *text) {
    if (!text)
        return;
    AUTO_FREE char *escaped = request_escape(text);
    buffer_format(path, "%s%s", before, escaped);
}

char *address_path(Address address, const char *rest) {
    Buffer path = {0};
    buffer_add(&path, address.kind->group);
    add_escaped(&path, "/namespaces/", address.namespace);
    buffer_format(&path, "/%ss", address.kind->word);
    add_escaped(&path, "/", address.name);
    buffer_add(&path, rest);
    return buffer_detach(&path);
}

char *address_list_path(Address address, const char *selector, bool brief) {
    AUTO_BUFFER Buffer query = {0};
    buffer_format(&query, "?brief=%s", brief ? "true" : "false");
    add_escaped(&query, "&fieldSelector=metadata.name%3D", address.name);
    add_escaped(&query, "&labelSelector=", selector);
    return address_path((Address){address.kind, address.namespace}, query.data);
}

char *experiment_selector(const char *experiment) {
    return text_format("%s=%s", EXPERIMENT_LABEL, experiment);
}

json_t *object_request(Client *client, const char *method, Address address, const char *rest, const char *body,
                       Error *error) {
    AUTO_FREE char *path = address_path(address, rest);
    return request_json(client, &(Request){method, path, body}, error);
}

json_t *object_get(Client *client, Address address, Error *error) {
    return object_request(client, "GET", address, "", NULL, error);
}

static bool visit_pages(Client *client, const char *path, WatchHandler *visit, void *context, int64_t *version,
                        Error *error) {
    AUTO_FREE char *next = NULL;
    do {
        AUTO_BUFFER Buffer paged = {0};
        buffer_format(&paged, "%s&limit=%d", path, PAGE_SIZE);
        add_escaped(&paged, "&continue=", next);
        json_auto_t *page = request_json(client, &(Request){.path = paged.data}, error);
        if (!page)
            return false;
        size_t i;
        json_t *object, *items = doc_get(page, "items");
        json_array_foreach (items, i, object)
            visit(context, object, false);
        *version = object_version(page);
        text_assign(&next, doc_text(page, "metadata.continue"));
    } while (next && *next);
    return true;
}

bool objects_visit(Client *client, const char *path, WatchHandler *visit, void *context, Error *error) {
    return visit_pages(client, path, visit, context, &(int64_t){0}, error);
}

static void append(void *array, json_t *object, bool deleted) {
    json_array_append(array, object);
}

json_t *objects_list(Client *client, const char *path, Error *error) {
    json_auto_t *objects = json_array();
    return objects_visit(client, path, append, objects, error) ? TAKE(objects) : NULL;
}

bool objects_follow(Client *client, Watches *watches, const char *path, WatchHandler *handle, void *context,
                    Error *error) {
    int64_t version;
    if (!visit_pages(client, path, handle, context, &version, error))
        return false;
    watches_add(watches, path, version, handle, context);
    return true;
}

bool object_follow(Client *client, Watches *watches, json_t *object, bool brief, WatchHandler *handle, void *context,
                   Error *error) {
    AUTO_FREE char *path = address_list_path(object_address(object), NULL, brief);
    json_auto_t *found = json_array();
    int64_t version;
    if (!visit_pages(client, path, append, found, &version, error))
        return false;
    json_t *now = json_array_get(found, 0);
    handle(context, now ? now : object, !now);
    watches_add(watches, path, version, handle, context);
    return true;
}

int64_t object_version(const json_t *object) {
    int64_t version = 0;
    number_parse_integer(doc_text(object, "metadata.resourceVersion") ?: "", &version);
    return version;
}

json_t *object_condition(const json_t *object) {
    json_t *conditions = doc_get(object, "status.conditions");
    return json_array_get(conditions, json_array_size(conditions) - 1);
}

const char *object_state(const json_t *object) {
    const json_t *condition = object_condition(object);
    const char *type = doc_text(condition, "type");
    if (text_equal(doc_text(condition, "reason"), "ExperimentSuspended"))
        return "Suspended";
    return !type || text_equal(type, "Created") ? "Pending" : type;
}

bool object_is_finished(const json_t *object) {
    return text_index(object_state(object), (const char *[]){"Pending", "Running", "Suspended", "Restarting", NULL}) <
           0;
}

const char *experiment_best_trial(const json_t *experiment) {
    const char *name = doc_text(experiment, "status.currentOptimalTrial.bestTrialName");
    return name && *name ? name : NULL;
}

const char *trial_experiment(const json_t *trial) {
    return json_string_value(json_object_get(doc_get(trial, "metadata.labels"), EXPERIMENT_LABEL));
}

const char *named_entry_text(const json_t *list, const char *name, const char *member) {
    size_t i;
    json_t *entry;
    json_array_foreach (list, i, entry)
        if (text_equal(doc_text(entry, "name"), name))
            return doc_text(entry, member);
    return NULL;
}

char *metric_value(const json_t *object, const char *name) {
    const json_t *values = doc_get(object, "status.values") ?: doc_get(object, "status.bestValues");
    return doc_scalar_text(json_object_get(values, name));
}

json_t *objective_metrics(const json_t *objective) {
    static const char *const lists[] = {"additionalObjectives", "constraints", "additionalMetricNames"};
    json_t *names = json_object();
    json_object_set_new(names, doc_text(objective, "objectiveMetricName"), json_null());
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        size_t i;
        json_t *entry;
        json_array_foreach (doc_get(objective, lists[list]), i, entry)
            json_object_set_new(names, json_string_value(entry) ?: doc_text(entry, "name"), json_null());
    }
    if (json_string_length(doc_get(objective, "stepMetricName")))
        json_object_set_new(names, doc_text(objective, "stepMetricName"), json_null());
    return names;
}
